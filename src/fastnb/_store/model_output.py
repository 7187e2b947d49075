"""Decides what a new model file may replace, and makes the writers of one path take turns."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fastnb._store.archive import is_model_file, write_archive
from fastnb._store.model_file import SavedModel, encode_model, read_model
from fastnb.io._outputs import Location, check_output_path, hold_lock, replacement_error
from fastnb.io._urls import require_local


class ModelTarget:
    """A path that `claim_model_file` has checked. It prints as that path."""

    def __init__(self, path: Path, overwrite: bool, is_update: bool, locks: ExitStack) -> None:
        self.path, self._overwrite, self._is_update, self._locks = path, overwrite, is_update, locks
        self._is_locked = False

    def __str__(self) -> str:
        return str(self.path)

    def write(self, saved: SavedModel) -> None:
        """Write the model to the path under its lock, unless that would replace something that must stay."""
        encoded = encode_model(saved)
        if self.lock_old_model() and not (self._overwrite or self._is_update):  # it may have just appeared
            self._check_successor(saved)
        write_archive(*encoded, self.path)

    def lock_old_model(self) -> bool:
        """Take the lock if a model is at the path, and tell whether one is.

        Other contents are refused, unless `overwrite` was given.
        """
        if not (self.path.is_file() and self.path.stat().st_size):
            return False
        if not is_model_file(self.path):
            if self._overwrite:
                return False
            raise replacement_error(f"The output {self} exists, and is not a model file")
        if not self._is_locked:
            # The model file itself cannot carry the lock, because each writer replaces it.
            real = self.path.resolve()
            self._locks.enter_context(hold_lock(str(real.with_name(f".{real.name}.lock")), str(real)))
            self._is_locked = True
        return True

    def _check_successor(self, saved: SavedModel) -> None:
        """Refuse a model that could not do the work of the one that it would replace."""
        classes, is_compact = saved.model.classes.tolist(), saved.model.is_compact
        if len(classes) > 1 and not is_compact:
            return
        try:
            old = read_model(self.path).model
        except ValueError:
            raise replacement_error(f"The output {self} holds a model that this fastnb cannot read") from None
        if is_compact and not old.is_compact:
            raise replacement_error(f"The output {self} holds a full model, whose counts a compact one lacks")
        if len(classes) == 1 and old.classes.tolist() != classes:
            raise replacement_error(
                f"The new model has only the class {classes[0]!r:.60}, and the output {self} holds a model "
                "with other classes",
                "Add to that model with --update or partial_fit",
            )


@contextmanager
def claim_model_file(
    path: Path, inputs: Iterable[Location], overwrite: bool, updated: Iterable[Path] = ()
) -> Iterator[ModelTarget]:
    """Check the path before the work starts, and keep other writers waiting until the block ends.

    `inputs` are the files that the job reads and must not replace. `updated` are the models that it
    starts from, which it may replace, and must read inside the block.
    """
    check_output_path(path, inputs)
    with ExitStack() as locks:
        target = ModelTarget(path, overwrite, any(path.resolve() == old.resolve() for old in updated), locks)
        target.lock_old_model()
        yield target


def save_model(saved: SavedModel, path: Location, overwrite: bool = False) -> None:
    """Write a trained model to a local path, under the same rules and lock as `claim_model_file`."""
    with ExitStack() as locks:
        ModelTarget(Path(require_local(path)), overwrite, False, locks).write(saved)
