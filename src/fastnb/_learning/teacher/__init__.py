"""Guesses the labels of unlabelled documents with a sentence encoder, the teacher."""
