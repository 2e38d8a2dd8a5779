"""The base of every record, and the ways to copy one."""

from typing import TYPE_CHECKING, dataclass_transform

from hpp.startup import without

# It would add a tenth to a command, for names that `typing` has had since Python 3.11.
with without("typing_extensions"):
    from msgspec import Struct, field
    from msgspec import to_builtins as asdict

if TYPE_CHECKING:
    # mypy checks the names and types that this one is given.
    from dataclasses import replace as evolve
else:
    from msgspec.structs import replace as evolve

__all__ = ["Frozen", "Struct", "asdict", "evolve", "field"]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Frozen(Struct, frozen=True, forbid_unknown_fields=True):
    pass
