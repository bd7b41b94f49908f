"""Which words, phrases or dictionary categories go with a target, given some controls."""
