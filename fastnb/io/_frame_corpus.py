"""A former name, which goes once its caller uses `Corpus.from_frame`."""

from fastnb.io._corpus import Corpus

FrameCorpus = Corpus.from_frame
