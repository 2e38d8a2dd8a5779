"""The one encoding and the one digest. Stored data depends on their exact bytes."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

# Some commands only take a digest, and would spend a fifth of their time importing it.
if TYPE_CHECKING:
    from msgspec import Struct

T = TypeVar("T")


@cache
def _defaults(kind: "type[Struct]") -> list[tuple[str, object]]:
    names, given = kind.__struct_fields__, kind.__struct_defaults__
    values = [each.factory() if hasattr(each, "factory") else each for each in given]
    return list(zip(names, [object()] * (len(names) - len(given)) + values, strict=True))


def _fields(record: "Struct") -> dict[str, object]:
    """Defaults are left out, so a field added later changes no earlier digest.

    For the same reason the default of a stored field can never change.
    """
    return {
        name: value
        for name, default in _defaults(type(record))
        if (value := getattr(record, name)) != default
    }


# msgspec's own encoder writes other bytes, and refuses the lone surrogates that a path can hold.
_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False, default=_fields)


def encode(value: object) -> bytes:
    return _encoder.encode(value).encode("ascii")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(value: object) -> str:
    return sha256(encode(value))


def plain(value: object) -> Any:
    """A record as JSON values."""
    return json.loads(encode(value))


def structure(value: object, kind: type[T]) -> T:
    """JSON values as a record. Raises ValueError when they are not one."""
    import msgspec

    try:
        return msgspec.convert(value, kind, strict=False)
    except ValueError as error:
        raise ValueError(f"not a valid {kind.__name__}: {error}") from error


def coerce(value: object, kind: type[T]) -> T:
    """Like `structure`, but a text, number or flag may be of any type that converts to it.

    The Python API takes such values, as in `Finding(file=None)`, and 0.1.0 logged them as given.
    """
    try:
        return structure(value, kind)
    except ValueError:
        return structure(_converted(value, kind), kind)


def _converted(value: Any, kind: Any) -> Any:
    from msgspec import Struct, structs

    if kind in (str, int, float, bool):
        with suppress(TypeError, ValueError, OverflowError):
            return "" if value is None and kind is str else kind(value)
    elif isinstance(kind, UnionType):
        return None if value is None else _converted(value, get_args(kind)[0])
    elif get_origin(kind) is tuple and isinstance(value, list):
        return [_converted(each, get_args(kind)[0]) for each in value]
    elif isinstance(kind, type) and issubclass(kind, Struct) and isinstance(value, dict):
        kinds = {each.name: each.type for each in structs.fields(kind)}
        return {name: _converted(each, kinds.get(name)) for name, each in value.items()}
    return value


def decode(content: bytes, kind: type[T]) -> T:
    """The record that `encode` was given."""
    import msgspec

    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.DecodeError:
        # A lone surrogate. Going through `json` for every record would take three times as long.
        return structure(json.loads(content), kind)
