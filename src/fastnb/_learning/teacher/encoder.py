"""Turns texts into embeddings with the sentence encoder that a user names as the teacher."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from fastnb._base.threads import split_evenly
from fastnb._learning.training import Observer, ReportShare

MAX_CHARACTERS = 2_000  # of a text that the teacher is given
TEXTS_PER_CALL = 256  # progress is reported between calls


class Encoder(Protocol):
    """Any object that turns a list of texts into a matrix with a row for each."""

    def encode(self, texts: list[str], /) -> object: ...


TeacherLike = str | os.PathLike[str] | Encoder
ShowProgress = Callable[[], AbstractContextManager[ReportShare]]


class Teacher:
    """Embeds texts with an encoder, and remembers the embeddings so that no text is encoded twice."""

    def __init__(
        self, encode: Callable[[list[str]], object], show_progress: ShowProgress | None = None
    ) -> None:
        """`show_progress` draws a bar for an observer that draws none."""
        self._encode, self._show_progress = encode, show_progress
        self._embeddings: dict[str, np.ndarray] = {}
        self._width = 0  # of an embedding, once there is one

    def embed(self, texts: Sequence[str], observer: Observer) -> np.ndarray:
        """Return a float32 row of unit length for each text. A row of zeros from the encoder stays zero."""
        texts = [text[:MAX_CHARACTERS] for text in texts]
        # A transformer pads a batch to its longest text, so texts of like length go together.
        unread = sorted((text for text in dict.fromkeys(texts) if text not in self._embeddings), key=len)
        if unread:
            characters = np.cumsum([len(text) + 1 for text in unread])
            own_bar = None if observer.shows_progress else self._show_progress
            with (own_bar or observer.encoding)() as report_share:
                for part in split_evenly(len(unread), TEXTS_PER_CALL):
                    self._embeddings.update(zip(unread[part], self._embed_batch(unread[part]), strict=True))
                    report_share(float(characters[part.stop - 1] / characters[-1]))
        rows = np.array([self._embeddings[text] for text in texts], np.float32)
        return rows.reshape(len(texts), self._width)

    def _embed_batch(self, texts: list[str]) -> np.ndarray:
        """Encode some texts, check the result, and return its rows scaled to unit length."""
        rows = _as_matrix(self._encode(list(texts)))
        if rows.ndim != 2 or len(rows) != len(texts) or rows.size == 0:
            raise ValueError(
                f"The teacher's encode() must return a row of numbers for each text, but for {len(texts)} "
                f"it returned an array of shape {rows.shape}."
            )
        if self._width not in (0, rows.shape[1]):
            raise ValueError(
                f"The teacher's encode() must return rows of one length, but it returned {self._width} "
                f"numbers for one text and {rows.shape[1]} for another."
            )
        for row in np.flatnonzero(~np.isfinite(rows).all(axis=1)):
            raise ValueError(f"The teacher's encode() returned NaN or infinity for {texts[row][:60]!r}.")
        self._width = rows.shape[1]
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def load_teacher(teacher: object, n_jobs: int | None = None) -> Teacher:
    """Return the teacher for a model's name, its folder or an object with `encode(texts)`."""
    if isinstance(teacher, str | os.PathLike):  # first, since a str has an `encode` of its own
        from fastnb._learning.teacher.pretrained import PretrainedEncoder, show_encoding_progress

        return Teacher(PretrainedEncoder(teacher, n_jobs).encode, show_encoding_progress)
    encode = getattr(teacher, "encode", None)
    if not callable(encode) or isinstance(teacher, type):
        kind = f"the class {teacher.__name__}" if isinstance(teacher, type) else type(teacher).__name__
        raise TypeError(
            f"`teacher` must be a model's name, its folder or an object with encode(texts), not {kind}."
        )
    return Teacher(encode)


def _as_matrix(encoded: object) -> np.ndarray:
    """Return an encoder's array, tensor, sparse matrix or list of rows as a dense array of floats."""
    rows = [*map(_densify, encoded)] if isinstance(encoded, list | tuple) else _densify(encoded)
    try:
        return np.asarray(rows, np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            "The teacher's encode() must return a row of numbers for each text, all of one length, "
            f"but it returned another kind of {type(encoded).__name__}."
        ) from None


def _densify(values: object) -> object:
    """Return a PyTorch tensor or a SciPy sparse matrix as a NumPy array, and anything else unchanged."""
    if hasattr(values, "detach"):  # it may be on a GPU, sparse, or of a type that NumPy lacks
        return values.detach().cpu().to_dense().float().numpy()
    return values.toarray() if hasattr(values, "toarray") else values
