"""Fits the default model of text, and makes it learn more documents or forget some."""
