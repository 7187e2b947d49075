"""A count model with a vocabulary, over raw text."""
