"""The one encoding and the one digest. Stored data depends on their exact bytes."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")


@cache
def _defaults(kind: type) -> list[tuple[str, object]]:
    import attrs

    return [
        (
            field.name,
            field.default.factory() if hasattr(field.default, "factory") else field.default,
        )
        for field in attrs.fields(kind)
    ]


def _fields(record: object) -> dict[str, object]:
    """Defaults are left out, so a field added later changes no earlier digest.

    For the same reason the default of a stored field can never change.
    """
    kind: type = type(record)
    values = ((name, getattr(record, name), default) for name, default in _defaults(kind))
    return {name: value for name, value, default in values if value != default}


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
    """JSON values from outside as a record. Raises ValueError when they are not one."""
    try:
        return _converter().structure(value, kind)
    except Exception as error:
        raise ValueError(f"not a valid {kind.__name__}: {error!r}") from error


def revive(value: object, kind: type[T]) -> T:
    """A record from what `plain` made of it in this version of hpp, with no checking.

    Importing cattrs and having it build its parsers would be a third of the time of most commands.
    """
    reviver = _reviver(kind)  # type: ignore[arg-type]
    return reviver(value) if reviver else value  # type: ignore[return-value]


@cache
def _converter() -> "Converter":
    from cattrs import Converter

    return Converter(forbid_extra_keys=True, detailed_validation=False)


@cache
def _reviver(kind: Any) -> Callable[[Any], Any] | None:
    """None for a type whose JSON form is already the value."""
    import attrs

    if attrs.has(kind):
        inner = {field.name: _reviver(field.type) for field in attrs.fields(kind)}
        return lambda row: kind(
            **{name: revived(v) if (revived := inner[name]) else v for name, v in row.items()}
        )
    each = next(filter(None, map(_reviver, get_args(kind))), None)
    if get_origin(kind) is tuple:
        return (lambda values: tuple(map(each, values))) if each else tuple
    if each and get_origin(kind) is dict:
        return lambda table: {name: each(value) for name, value in table.items()}
    if each and get_origin(kind) is list:
        return lambda values: list(map(each, values))
    return each and (lambda value: None if value is None else each(value))
