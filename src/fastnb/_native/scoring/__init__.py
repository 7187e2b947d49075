"""The compiled scorers, which turn a row into a score for each class."""
