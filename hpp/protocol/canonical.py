"""The one encoding and the one digest. Stored data depends on their exact bytes."""

import hashlib
import json
from typing import Any, TypeVar

from cattrs import Converter

T = TypeVar("T")

# Defaults are left out, so a field added later changes no earlier digest. For the same reason
# the default of a stored field can never change.
_converter = Converter(omit_if_default=True, forbid_extra_keys=True, detailed_validation=False)
_encoder = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), allow_nan=False, default=_converter.unstructure
)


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
        return _converter.structure(value, kind)
    except Exception as error:
        raise ValueError(f"not a valid {kind.__name__}: {error!r}") from error
