"""A small encoder, and a stand-in for sentence-transformers and the libraries under it."""

import re
import sys
import zlib
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace

import numpy as np

from fastnb._learning.teacher import pretrained

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS = [
    "account password log login logging profile email username settings sign",
    "billing charge charged charges invoice invoices refund refunds payment card price subscription",
    "bug crash crashes error freezes screen button app blank",
    "delivery parcel package courier arrived shipping tracking order delivered",
]
TOPIC_OF_WORD = {word: number for number, words in enumerate(TOPICS) for word in words.split()}


class TopicEncoder:
    """Knows the topics of some words of the example tickets, and records the texts that it reads."""

    def __init__(self):
        self.texts = []

    def encode(self, texts):
        self.texts += texts
        rows = np.zeros((len(texts), 32))
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                if word in TOPIC_OF_WORD:
                    row[TOPIC_OF_WORD[word]] += 1
                else:
                    row[4 + zlib.crc32(word.encode()) % 28] += 0.1
        return rows


class HubError(OSError):
    def __init__(self, status):
        self.response = SimpleNamespace(status_code=status)


def install_library(monkeypatch):
    """Put the stand-in in place of the libraries, and return its state, which a test may change."""
    state = SimpleNamespace(
        versions={"sentence-transformers": "6.10.0", "transformers": "5.27.1", "torch": "2.13.0+cpu"},
        cached=set(),
        outage=None,  # an error for any request to the hub
        failure=None,  # an error for loading a model
        requests=[],
        models=[],
        threads=8,
        has_bars=True,
    )

    class SentenceTransformer(TopicEncoder):
        def __init__(self, name, **options):
            super().__init__()
            if state.failure:
                raise state.failure
            self.name, self.options, self.max_seq_length = name, options, 256
            state.models.append(self)

        def encode(self, texts, show_progress_bar):
            self.threads = state.threads
            return super().encode(texts)

    def version(package):
        if package not in state.versions:
            raise pretrained.PackageNotFoundError(package)
        return state.versions[package]

    def model_info(repository, timeout):
        state.requests.append(repository)
        if state.outage or repository != NAME:
            raise state.outage or HubError(401)

    def hf_hub_download(*arguments, **options):
        raise FileNotFoundError

    modules = {
        "sentence_transformers": {"SentenceTransformer": SentenceTransformer},
        "huggingface_hub": {
            "model_info": model_info,
            "hf_hub_download": hf_hub_download,
            "try_to_load_from_cache": lambda repository, *_: repository in state.cached,
        },
        "huggingface_hub.errors": {"EntryNotFoundError": FileNotFoundError},
        "huggingface_hub.utils": {"disable_progress_bars": nullcontext},
        "transformers.utils": {
            "logging": SimpleNamespace(
                is_progress_bar_enabled=lambda: state.has_bars,
                enable_progress_bar=lambda: setattr(state, "has_bars", True),
                disable_progress_bar=lambda: setattr(state, "has_bars", False),
            )
        },
        "torch": {
            "Tensor": type("Tensor", (), {}),  # SciPy looks for it in any module of this name
            "get_num_threads": lambda: state.threads,
            "set_num_threads": lambda n: setattr(state, "threads", n),
        },
    }
    for name, members in modules.items():
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        vars(sys.modules[name]).update(members)
    monkeypatch.setattr(pretrained, "version", version)
    return state
