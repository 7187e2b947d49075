"""Former names, which go once their callers use `fastnb.io._reading`."""

from fastnb.io._corpus import Corpus
from fastnb.io._table_header import TableHeader, read_header
from fastnb.io._table_header import spool_pipes as repeatable

__all__ = ["TableCorpus", "TableHeader", "column_names", "read_header", "repeatable"]


class TableCorpus(Corpus):
    of = staticmethod(Corpus.as_table)


def column_names(corpus: Corpus) -> list[str]:
    return read_header(corpus).names
