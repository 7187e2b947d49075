"""Dicts from terms to columns that notice changes, which a native index of the terms would otherwise miss."""

from collections.abc import Callable


def _noticing(change: Callable[..., object]) -> Callable[..., object]:
    def method(self: "WatchedVocabulary", /, *arguments: object, **keywords: object) -> object:
        self.notice_change()
        return change(self, *arguments, **keywords)

    return method


class WatchedVocabulary(dict[str, int]):
    """A dict that counts its changes. Its copies and pickles are plain dicts."""

    n_changes = 0

    def notice_change(self) -> None:
        self.n_changes += 1

    def __reduce__(self) -> tuple[type, tuple[dict[str, int]]]:
        return dict, (dict(self),)


for _name in ("__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault", "update"):
    setattr(WatchedVocabulary, _name, _noticing(getattr(dict, _name)))


class ReadOnlyVocabulary(WatchedVocabulary):
    """A dict that refuses changes, because they would not reach the model."""

    def notice_change(self) -> None:
        raise TypeError("A classifier's vocabulary_ cannot be changed. To edit a copy, call dict() on it.")
