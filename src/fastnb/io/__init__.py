"""Streams documents from files, in bounded memory."""

from fastnb.io._corpus import Batch, Corpus, read_corpus

__all__ = ["Batch", "Corpus", "read_corpus"]
