"""Adds up model files."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from fastnb._store.model_file import SavedModel, merge_saved, read_model, unrefined
from fastnb.io._label_checks import check_merged_classes


def merge_files(
    paths: Sequence[Path], drop_refinements: bool = False, exact_labels: bool = False
) -> SavedModel:
    """The sum of the files' statistics, with the first file's settings."""
    classes = {}

    def read(path: Path) -> SavedModel:
        saved = read_model(path)
        classes[path] = saved.model.classes.tolist()
        return unrefined(saved) if drop_refinements else saved

    total = _add_models(paths, read)
    if not exact_labels:
        check_merged_classes(classes.values())
    return total


def _add_models(paths: Sequence[Path], read: Callable[[Path], SavedModel]) -> SavedModel:
    # A half is checked against its own first file's settings, so only going in order tells what is wrong.
    with suppress(ValueError, TypeError):
        return _by_halves(paths, read)
    total = read(paths[0])
    for path in paths[1:]:
        addend = read(path)
        try:
            total = merge_saved(total, addend)
        except (ValueError, TypeError) as error:
            raise ValueError(f"Cannot merge {paths[0]} with {path}: {error}") from None
    return total


def _by_halves(paths: Sequence[Path], read: Callable[[Path], SavedModel]) -> SavedModel:
    """So that a count is copied only log2(files) times."""
    if len(paths) == 1:
        return read(paths[0])
    half = (len(paths) + 1) // 2
    return merge_saved(_by_halves(paths[:half], read), _by_halves(paths[half:], read))
