"""`attrs.frozen`, applied when a class is first used.

attrs takes half a millisecond to build a class, and a command uses few of the many that it
imports. Building them all would be a third of the time of a write.
"""

from threading import RLock
from typing import TYPE_CHECKING, Any

__all__ = ["frozen"]

_building = RLock()


class _Unbuilt:
    """Stands in for something that attrs will put on a class. Looking it up builds the class."""

    def __init__(self, kind: type, name: str) -> None:
        self._kind, self._name = kind, name

    def __get__(self, instance: object, owner: type) -> Any:
        import attrs

        with _building:
            if vars(self._kind)[self._name] is self:
                # With slots, attrs would make a new class in place of changing this one.
                attrs.frozen(self._kind, slots=False, init=True)
        return getattr(owner if instance is None else instance, self._name)


if TYPE_CHECKING:
    from attrs import frozen
else:

    def frozen(kind):
        for name in ("__init__", "__attrs_attrs__"):
            setattr(kind, name, _Unbuilt(kind, name))
        return kind
