"""Loads a pretrained sentence encoder with sentence-transformers, and runs no code that comes with it."""

import json
import logging
import math
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sized
from contextlib import ExitStack, contextmanager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from fastnb._base.threads import thread_count
from fastnb._learning.teacher.hub import MODULES_FILE, Place, fetch_module_list, find_on_hub
from fastnb._learning.training import ReportShare

MAX_TOKENS = 128
INSTALL_ADVICE = "pip install 'fastnb[teacher]'"
# These are the bounds of the extra, which a user who has the library may never have installed. Before 6.0,
# sentence-transformers imports the classes that a local folder names, and before 2.6, PyTorch can be made
# to run a pickle's code despite `weights_only`.
OLDEST_VERSIONS = {"sentence-transformers": (6, 3), "transformers": (5, 27), "torch": (2, 6)}
# A model's own files may set any argument of `from_pretrained` that the caller leaves unset. These would
# let it unpickle any object, or fetch a kernel from the hub and import it, despite `trust_remote_code`.
SAFE_MODEL_ARGUMENTS = {
    "weights_only": True,
    "adapter_kwargs": None,
    "allow_all_kernels": False,
    "use_kernels": False,
    "kernel_config": None,
    "attn_implementation": None,
}
SAFE_CONFIG_ARGUMENTS = {"base_model_name_or_path": None}  # or the library may offer to run that model's code
# The library's other modules are left out, since a Router may load its parts without those arguments.
SAFE_MODULES = re.compile(
    r"sentence_transformers\.[\w.]+\.(Transformer|Pooling|WeightedLayerPooling|Dense|Normalize|LayerNorm"
    r"|Dropout|StaticEmbedding|WordEmbeddings|WordWeights|BoW|CNN|LSTM)"
)
LIBRARY_LOGGERS = ("sentence_transformers", "transformers", "huggingface_hub")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class PretrainedEncoder:
    """Encodes texts with a model from a folder or the Hugging Face hub, on a GPU if there is one."""

    def __init__(self, name: str | os.PathLike[str], n_jobs: int | None) -> None:
        self._name, self._n_jobs = os.fspath(name), n_jobs
        folder = _find_folder(name)
        _check_library_versions()
        # The library takes seconds to import and retries a dead connection, so the hub is asked first.
        with _silence_library():
            place = Place(folder, is_cached=True, is_online=False) if folder else find_on_hub(self._name)
            with self._explain_failure("loaded"):
                _check_modules(Path(folder, MODULES_FILE) if folder else fetch_module_list(place))
        with warnings.catch_warnings(action="ignore"):
            from sentence_transformers import SentenceTransformer
        with _silence_library(), _hide_library_bars(place.is_cached), self._explain_failure("loaded"):
            self._model = SentenceTransformer(
                place.name,
                trust_remote_code=False,
                local_files_only=not place.is_online,
                model_kwargs=dict(SAFE_MODEL_ARGUMENTS),
                config_kwargs=dict(SAFE_CONFIG_ARGUMENTS),
            )
            if MAX_TOKENS < (self._model.max_seq_length or 0) < math.inf:  # static word vectors have no limit
                self._model.max_seq_length = MAX_TOKENS
            _check_vocabulary(getattr(self._model, "tokenizer", ()))

    def encode(self, texts: list[str]) -> object:
        """Return a matrix with the embedding of each text."""
        with _silence_library(), _limit_threads(self._n_jobs), self._explain_failure("run"):
            return self._model.encode(texts, show_progress_bar=False)

    @contextmanager
    def _explain_failure(self, action: str) -> Iterator[None]:
        """Turn any error of the library into a ValueError of one line."""
        try:
            yield
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            if "trust_remote_code" in str(error) or "weights_only" in str(error):
                cause = "it needs code of its own or has pickled objects, and fastnb runs neither"
            raise ValueError(f"The teacher {self._name!r} cannot be {action}: {cause}.") from None


@contextmanager
def show_encoding_progress() -> Iterator[ReportShare]:
    """Show a progress bar if stderr is a terminal or a notebook, and give a function that moves it."""
    if not _is_interactive():
        yield lambda share: None
        return
    from tqdm import tqdm  # which comes with the extra, and needs no widgets in a notebook

    with tqdm(desc="Encoding", total=1, leave=False, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda share: bar.update(share - bar.n)


def _is_interactive() -> bool:
    """Tell whether stderr is a terminal or a notebook."""
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__)


def _find_folder(name: str | os.PathLike[str]) -> str | None:
    """Return the folder that holds the model, or None for a name on the hub. A path is never such a name."""
    text = os.fspath(name)
    if not text.strip():
        raise ValueError("`teacher` is empty. Give a model's name on the Hugging Face hub, or its folder.")
    path = os.path.expanduser(text)
    if os.path.isdir(path):
        if not any(Path(path, file).is_file() for file in (MODULES_FILE, "config.json")):
            raise ValueError(f"The folder {text!r} holds no teacher: it has no modules.json or config.json.")
        return os.path.abspath(path)
    if os.path.exists(path):
        raise NotADirectoryError(f"The teacher {text!r} is a file. Give the folder that holds the model.")
    if not isinstance(name, str) or not _HUB_NAME.fullmatch(text) or os.path.isdir(os.path.dirname(text)):
        raise FileNotFoundError(f"The teacher's folder {text!r} does not exist.")
    return None


def _check_library_versions() -> None:
    """Raise ImportError unless the extra's packages are installed, in versions that load a model safely."""
    for package, oldest in OLDEST_VERSIONS.items():
        try:
            installed = version(package)
        except PackageNotFoundError:
            raise ImportError(f"A teacher needs {package}: {INSTALL_ADVICE}") from None
        if tuple(map(int, re.findall(r"\d+", installed)[:2])) < oldest:
            raise ImportError(
                f"To run no code that comes with a teacher, fastnb needs {package} {oldest[0]}.{oldest[1]} "
                f"or later, not {installed}: {INSTALL_ADVICE}"
            )


def _check_modules(module_list: Path | None) -> None:
    """Refuse a model whose list of modules, if it has one, names any but the library's plain ones."""
    for module in json.loads(module_list.read_bytes()) if module_list and module_list.exists() else ():
        if not SAFE_MODULES.fullmatch(module["type"]):
            raise ValueError(f"its module {module['type']!r:.80} could run code that comes with the model")


def _check_vocabulary(tokenizer: Sized) -> None:
    """Refuse a tokenizer that was loaded without its files, and so reads every word as unknown."""
    special = getattr(tokenizer, "all_special_tokens", None)
    if special and len(tokenizer) <= len(special):
        raise ValueError("its tokenizer's files are missing")


@contextmanager
def _silence_library() -> Iterator[None]:
    """Hold back the log messages and warnings of sentence-transformers and of the libraries under it."""
    with warnings.catch_warnings(action="ignore"), ExitStack() as restore:
        for logger in map(logging.getLogger, LIBRARY_LOGGERS):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextmanager
def _hide_library_bars(is_cached: bool) -> Iterator[None]:
    """Hide the library's progress bars, unless they show a download to a user who is watching."""
    from transformers.utils import logging as library_logging

    with ExitStack() as restore:
        if library_logging.is_progress_bar_enabled() and (is_cached or not _is_interactive()):
            restore.callback(library_logging.enable_progress_bar)
            library_logging.disable_progress_bar()
        yield


@contextmanager
def _limit_threads(n_jobs: int | None) -> Iterator[None]:
    """Give PyTorch the number of threads that `n_jobs` asks for, if it asks, and then its own again."""
    import torch

    with ExitStack() as restore:
        if n_jobs is not None:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(thread_count(n_jobs))
        yield
