"""Defines dicts from terms to columns that detect changes, which a native index would otherwise miss."""

from collections.abc import Callable


def _notify_before(change: Callable[..., object]) -> Callable[..., object]:
    """Wrap a mutating dict method so that it first calls the vocabulary's `notice_change`."""

    def notify_and_change(self: "WatchedVocabulary", /, *arguments: object, **keywords: object) -> object:
        self.notice_change()
        return change(self, *arguments, **keywords)

    return notify_and_change


class WatchedVocabulary(dict[str, int]):
    """A dict that counts its changes. Its copies and pickles are plain dicts."""

    n_changes = 0

    def notice_change(self) -> None:
        """Record that the dict is about to change."""
        self.n_changes += 1

    def __reduce__(self) -> tuple[type, tuple[dict[str, int]]]:
        return dict, (dict(self),)


for _name in ("__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault", "update"):
    setattr(WatchedVocabulary, _name, _notify_before(getattr(dict, _name)))


class ReadOnlyVocabulary(WatchedVocabulary):
    """A dict that refuses changes, because they would not reach the model."""

    def notice_change(self) -> None:
        """Raise TypeError, since this vocabulary must not change."""
        raise TypeError("A classifier's vocabulary_ cannot be changed. To edit a copy, call dict() on it.")
