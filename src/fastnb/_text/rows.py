"""Presents a batch of documents to the kernels as sparse rows."""

from collections.abc import Callable

from fastnb._base.threads import split_by_cost
from fastnb._native.text.documents import Documents
from fastnb._native.text.reader import TextReader

MAX_IDLE_READERS = 16
MAX_REUSED_BYTES = 1 << 26  # a reader's scratch memory grows with the longest document


class TextRows:
    """A batch of documents that the kernels read as rows of term counts.

    It borrows readers from the pool `idle`, because setting one up costs more than scoring a short document.
    """

    def __init__(
        self,
        documents: Documents,
        idle: list[TextReader],
        new_reader: Callable[[], TextReader],
        relative_cost: int = 1,
    ) -> None:
        """`relative_cost` is how many times longer a document takes than one that is read as words."""
        self.n_rows, self.total_length = documents.size, documents.total_length
        self._documents = documents
        self._idle, self._relative_cost = idle, relative_cost
        self._new_reader = new_reader
        self._borrowed: list[TextReader] = []

    def reader(self) -> TextReader:
        """Return a reader of these documents, from the pool of idle readers if it has one."""
        try:
            reader = self._idle.pop()
        except IndexError:
            reader = self._new_reader()
        self._borrowed.append(reader)
        return reader.open(self._documents)

    def chunks(self, chunk_cost: int) -> list[slice]:
        """Split the documents into slices that each cost about `chunk_cost` to tokenize."""
        chunk_cost = chunk_cost // self._relative_cost or 1
        if self._documents.effort <= 2 * chunk_cost:  # too little to pay for a thread
            return [slice(0, self.n_rows)]
        return split_by_cost(self._documents.efforts(), chunk_cost)

    def release_readers(self) -> None:
        """Return the borrowed readers to the pool of idle ones.

        Call it only after success, since a reader that has raised an error cannot be used again.
        """
        for reader in self._borrowed:
            if len(self._idle) < MAX_IDLE_READERS and self._documents.total_length < MAX_REUSED_BYTES:
                self._idle.append(reader.open(None))
