"""Merges model files by adding up their statistics."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fastnb._models.capabilities import is_updatable_text
from fastnb._store.model_file import SavedModel, merge_saved, read_model, remove_refinement
from fastnb.io._label_checks import check_merged_classes


class MergeOutcome(NamedTuple):
    """The sum of some model files."""

    saved: SavedModel
    has_lost_svm: bool  # whether some file had an SVM that could not be averaged with the others


def merge_files(
    paths: Sequence[Path], drop_refinements: bool = False, exact_labels: bool = False
) -> MergeOutcome:
    """Return a model with the sum of the files' statistics, and the first file's settings."""
    classes, has_svm = {}, {}

    def load_model(path: Path) -> SavedModel:
        """Read one model file, note its classes, and drop its refinement if that was asked for."""
        saved = read_model(path)
        classes[path] = saved.model.classes.tolist()
        saved = remove_refinement(saved) if drop_refinements else saved
        has_svm[path] = _is_refined(saved)
        return saved

    total = _merge_models(paths, load_model)
    if not exact_labels:
        check_merged_classes(classes.values())
    return MergeOutcome(total, any(has_svm.values()) and not _is_refined(total))


def _is_refined(saved: SavedModel) -> bool:
    return is_updatable_text(saved.model) and bool(saved.model.options()["refine"])


def _merge_models(paths: Sequence[Path], load_model: Callable[[Path], SavedModel]) -> SavedModel:
    """Merge the files' models, or raise an error that names the file which does not match."""
    # A half is checked against its own first file's settings, so only going in order tells what is wrong.
    with suppress(ValueError, TypeError):
        return _merge_pairwise(paths, load_model)
    total = load_model(paths[0])
    for path in paths[1:]:
        other = load_model(path)
        try:
            total = merge_saved(total, other)
        except (ValueError, TypeError) as error:
            raise ValueError(f"Cannot merge {paths[0]} with {path}: {error}") from None
    return total


def _merge_pairwise(paths: Sequence[Path], load_model: Callable[[Path], SavedModel]) -> SavedModel:
    """Merge the files' models as a balanced tree, so that a count is copied only log2(files) times."""
    if len(paths) == 1:
        return load_model(paths[0])
    half = (len(paths) + 1) // 2
    return merge_saved(_merge_pairwise(paths[:half], load_model), _merge_pairwise(paths[half:], load_model))
