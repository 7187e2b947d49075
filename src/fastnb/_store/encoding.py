"""Turns a model into JSON and arrays, and back. Only the schema's types can ever be built from a file.

Each JSON object has a `type`: `array` (with its zip `entry` and the `dtype` to widen it to); `bytes` (with
`hex`); `objects`, `tuple`, `set`, `frozenset` or `dict` (with `items`); or the name of a stored type (with
`fields`, which that type's class describes).
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from fastnb._store.archive import Json
from fastnb._store.schema import BY_NAME, StoredType, find_stored_type, import_name

COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


@cache
def _argument_names(stored: StoredType) -> dict[str, str]:
    """Return the name of the constructor's argument for each of a stored type's field names."""
    parameters = inspect.signature(import_name(stored.unpack or stored.path)).parameters
    return dict(zip(stored.fields.split(), parameters, strict=True))


class Encoder:
    """Encodes values as JSON, and collects the NumPy arrays within them in `arrays`."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def encode(self, value: object, name: str) -> Json:
        """Return the JSON form of a value, and store its arrays under names that start with `name`."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, bytes):
            return {"type": "bytes", "hex": value.hex()}
        if stored := find_stored_type(value):
            return self._encode_object(stored, value, name)
        if isinstance(value, Mapping):
            pairs: list[Json] = [
                [self.encode(key, name), self.encode(item, f"{name}.{key if _is_identifier(key) else n}")]
                for n, (key, item) in enumerate(value.items())
            ]
            return {"type": "dict", "items": pairs}
        if hasattr(value, "__array__"):
            array = np.asarray(value)
            if array.dtype.kind in "OT":
                return {"type": "objects", "items": self.encode(array.tolist(), name)}
            self.arrays[name] = _downcast_losslessly(array)
            return {"type": "array", "entry": name, "dtype": array.dtype.str}
        if isinstance(value, Collection):
            members = sorted(value) if isinstance(value, set | frozenset) else value
            listed = [self.encode(item, f"{name}.{n}") for n, item in enumerate(members)]
            kind = type(value).__name__
            return {"type": kind, "items": listed} if kind in COLLECTIONS else listed
        raise ValueError(
            f"Cannot save {name.rpartition('.')[2]}={value!r:.60}: a model file holds data, never a callable "
            "or other code. Use a built-in option in its place, or store this model with pickle or joblib."
        )

    def _encode_object(self, stored: StoredType, value: object, name: str) -> Json:
        """Return the JSON form of an instance of a stored type, with all of its fields."""
        arguments = _argument_names(stored)
        items = (
            import_name(stored.pack)(value)
            if stored.pack
            else [getattr(value, own) for own in arguments.values()]
        )
        fields = {
            field: self.encode(item, f"{name}.{field}") for field, item in zip(arguments, items, strict=True)
        }
        return {"type": stored.name, "fields": fields}


def _is_identifier(key: object) -> bool:
    """Tell whether a dictionary key is a short ASCII identifier, which can be part of an entry's name."""
    return isinstance(key, str) and key.isascii() and key.isidentifier() and len(key) < 100


def _downcast_losslessly(array: np.ndarray) -> np.ndarray:
    """Return the array in the smallest unsigned integer type that holds it exactly, or else as it is.

    Counts are mostly small whole numbers, which need far fewer than eight bytes.
    """
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind in "iuf" and array.size and array.min() >= 0 and float(array.max()) < 2**32:
        narrow = array.astype(np.min_scalar_type(int(array.max())))
        if np.array_equal(narrow, array):
            return narrow
    return array


def decode(value: Any, read_array: Callable[[str], np.ndarray]) -> Any:
    """Rebuild a value from its JSON form, with `read_array` to fetch the arrays that it names."""
    if isinstance(value, list):
        return [decode(item, read_array) for item in value]
    if not isinstance(value, dict):
        return value
    kind = value["type"]
    if kind == "bytes":
        return bytes.fromhex(value["hex"])
    if kind == "array":
        stored, dtype = read_array(value["entry"]), np.dtype(value["dtype"])
        if stored.dtype != dtype and not (stored.dtype.kind == "u" and dtype.kind in "iuf"):
            raise ValueError(f"entry {value['entry']!r} has the wrong type")
        return stored.astype(dtype)
    if kind == "objects":
        return np.fromiter(decode(value["items"], read_array), object)
    if kind == "dict" or kind in COLLECTIONS:
        return COLLECTIONS.get(kind, dict)(decode(value["items"], read_array))
    return _decode_object(BY_NAME[kind], value["fields"], read_array)


def _decode_object(
    stored: StoredType, fields: Mapping[str, Json], read_array: Callable[[str], np.ndarray]
) -> object:
    """Build and validate an instance of a stored type from the JSON form of its fields."""
    arguments = _argument_names(stored)
    if wrong := fields.keys() ^ arguments.keys():
        raise ValueError(f"the field {min(wrong)!r} of {stored.name} is missing or unknown")
    values = {arguments[name]: decode(item, read_array) for name, item in fields.items()}
    if stored.unpack:
        return import_name(stored.unpack)(**values)
    built = stored.kind(**values)
    if hasattr(built, "check_stored"):
        built.check_stored()
    return built
