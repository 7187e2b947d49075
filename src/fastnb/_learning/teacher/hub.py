"""Finds a teacher on the Hugging Face hub or in its cache, without the slow import of PyTorch."""

import os
from pathlib import Path
from typing import NamedTuple

HUB_TIMEOUT = 5  # seconds
MODULES_FILE = "modules.json"  # lists the classes that sentence-transformers builds a model from
CACHE_VARIABLE = "SENTENCE_TRANSFORMERS_HOME"


class Place(NamedTuple):
    """Where a model is loaded from."""

    name: str  # of its repository or its folder
    is_cached: bool  # whether it has been fetched before
    is_online: bool  # whether the hub can serve it now


def find_on_hub(name: str) -> Place:
    """Return the repository that a name means, or raise an error if it is neither cached nor on the hub."""
    from huggingface_hub import model_info, try_to_load_from_cache

    outage = None
    # The library's own models need no owner.
    for repository in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
        is_cached = False
        try:
            # The cache also records that a model has no such file.
            is_cached = bool(try_to_load_from_cache(repository, MODULES_FILE, os.environ.get(CACHE_VARIABLE)))
            if outage is None:
                model_info(repository, timeout=HUB_TIMEOUT)
                return Place(repository, is_cached, is_online=True)
        except Exception as error:  # the hub's client passes on those of whichever HTTP library it uses
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status not in (401, 403, 404) and type(error).__name__ != "HFValidationError":
                outage = f"HTTP {status}" if status else type(error).__name__
        if is_cached:
            return Place(repository, is_cached, is_online=False)
    if outage is not None:
        raise ConnectionError(
            f"The teacher {name!r} has not been downloaded, and the Hugging Face hub cannot be reached "
            f"({outage}). Connect, or give a model's folder."
        )
    raise ValueError(
        f"The teacher {name!r} is neither a folder nor a model that the Hugging Face hub offers. "
        "Check its spelling or, for a private model, set HF_TOKEN."
    )


def fetch_module_list(place: Place) -> Path | None:
    """Return the file in which a model on the hub lists its modules, or None if it has none."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError
    from huggingface_hub.utils import disable_progress_bars

    cache, is_offline = os.environ.get(CACHE_VARIABLE), not place.is_online
    try:
        with disable_progress_bars():
            return Path(
                hf_hub_download(place.name, MODULES_FILE, cache_dir=cache, local_files_only=is_offline)
            )
    except EntryNotFoundError:
        return None
