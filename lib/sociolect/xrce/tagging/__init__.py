"""A linear-chain tagger for parts of speech and entities: reading treebanks, training, decoding."""
