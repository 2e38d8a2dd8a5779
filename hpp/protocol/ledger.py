"""The projected records, as the rules see them."""

from collections.abc import Iterator
from typing import Protocol, TypeVar

from hpp import text
from hpp.errors import refuse
from hpp.protocol.config import Config
from hpp.protocol.records import Contest, Evidence, Item, Record, Rules

R = TypeVar("R", bound=Record)


class Ledger(Protocol):
    def get(self, kind: type[R], key: str = "") -> R | None: ...

    def put(self, record: Record) -> None: ...

    def scan(self, kind: type[R], group: str | None = None, after: int = -1) -> Iterator[R]:
        """Records in order of place, past `after`; those of every group when none is given."""

    def count(self, kind: type[Record], group: str | None = None) -> int: ...

    def keys_near(self, kind: type[Record], key: str) -> list[str]:
        """A bounded sample of keys to draw a suggestion from."""


def suggestion(ledger: Ledger, kind: type[Record], key: str) -> str:
    """For a key that no record of that kind has."""
    return text.suggestion(key, ledger.keys_near(kind, key))


def item_named(ledger: Ledger, name: str) -> Item:
    if item := ledger.get(Item, name):
        return item
    hint = suggestion(ledger, Item, name)
    raise refuse("unknown-item", f"there is no item {name!r}{hint}", "hpp work list")


def successor(ledger: Ledger, name: str) -> Item:
    """The item, or the one that took over its work when it could not land."""
    item = item_named(ledger, name)
    return successor(ledger, item.replaced_by) if item.replaced_by else item


def unverified_below(ledger: Ledger, item: Item) -> frozenset[str]:
    found: set[str] = set()
    pending = list(item.spec.depends_on)
    while pending:
        need = successor(ledger, pending.pop())
        if need.id not in found and not need.verified:
            found.add(need.id)
            pending += need.spec.depends_on
    return frozenset(found)


def rivals_of(ledger: Ledger, item: Item) -> tuple[Item, ...]:
    contest = ledger.get(Contest, item.contest) if item.contest else None
    names = contest.candidates if contest else ()
    return tuple(item_named(ledger, name) for name in names if name != item.id)


def config_in(ledger: Ledger) -> Config:
    rules = ledger.get(Rules)
    return rules.config if rules else Config()


def evidence_on(ledger: Ledger, item: str, tree: str) -> Evidence | None:
    return ledger.get(Evidence, Evidence.key_of(item, tree))
