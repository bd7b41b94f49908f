"""DistilBERT embeddings of posts and users."""
