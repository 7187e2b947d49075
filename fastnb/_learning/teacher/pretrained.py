"""Loads a pretrained sentence encoder with sentence-transformers."""

import os
from collections.abc import Callable
from functools import partial

MAX_TOKENS = 128


def load_pretrained_encoder(
    name: str | os.PathLike[str], n_jobs: int | None
) -> Callable[[list[str]], object]:
    """Load a model by its name on the Hugging Face hub or from its folder, and return its `encode`."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(os.fspath(name), trust_remote_code=False)
    model.max_seq_length = min(model.max_seq_length, MAX_TOKENS)
    return partial(model.encode, show_progress_bar=False)
