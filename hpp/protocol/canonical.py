"""The one encoding and the one digest. Stored data depends on their exact bytes."""

import hashlib
import json
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, structs

T = TypeVar("T")


@cache
def _defaults(kind: type[Struct]) -> list[object]:
    given = [
        each.factory() if hasattr(each, "factory") else each for each in kind.__struct_defaults__
    ]
    return [msgspec.NODEFAULT] * (len(kind.__struct_fields__) - len(given)) + given


def _fields(record: Struct) -> dict[str, object]:
    """Defaults are left out, so a field added later changes no earlier digest.

    For the same reason the default of a stored field can never change.
    """
    values = zip(
        record.__struct_fields__, structs.astuple(record), _defaults(type(record)), strict=True
    )
    return {name: value for name, value, default in values if value != default}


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
    try:
        return msgspec.convert(value, kind, strict=False)
    except ValueError as error:
        raise ValueError(f"not a valid {kind.__name__}: {error}") from error


def decode(content: bytes, kind: type[T]) -> T:
    """The record that `encode` was given."""
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.DecodeError:
        # A lone surrogate. Going through `json` for every record would take three times as long.
        return structure(json.loads(content), kind)
