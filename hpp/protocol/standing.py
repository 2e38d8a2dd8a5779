"""An item's state: the highest one whose gates all hold for its bytes."""

from collections.abc import Iterator

from hpp.errors import Unmet
from hpp.protocol import gates
from hpp.protocol.frozen import Frozen
from hpp.protocol.gates import Facts
from hpp.protocol.manifest import TRANSITIONS, reaches
from hpp.protocol.records import Item, clone_of


class Standing(Frozen):
    facts: Facts
    state: str
    # What the next gate still needs.
    unmet: tuple[Unmet, ...] = ()

    @property
    def recorded(self) -> str:
        """Widening a scope can raise a state with no event."""
        recorded = self.facts.item.recorded
        return recorded if reaches(recorded, self.state) else self.state

    @property
    def stale(self) -> bool:
        item = self.facts.item
        gone = self.state == "active" and self.facts.bytes is None and not clone_of(item.worktree)
        return not item.ended and (gone or self.state != self.recorded)


def standing_of(facts: Facts) -> Standing:
    item = facts.item
    if item.verified:
        return Standing(facts, "verified")
    if item.ended or not item.holder:
        return Standing(facts, "planned")
    # The scope gate is passed once, at the start.
    for step in TRANSITIONS[1:]:
        if unmet := tuple(dict.fromkeys(gates.BY_NAME[step["gate"]](facts))):
            return Standing(facts, step["from"], unmet)
    # Only `hpp verify` takes the last step, because it is final.
    return Standing(facts, "approved")


def may_be(item: Item, state: str) -> bool:
    """False where the log alone rules the state out, whatever the item's bytes are."""
    needs = {
        "evidenced": item.last_run_tree,
        "checked": item.verdicts or item.approvals,
        "approved": item.approvals,
    }
    return bool(needs.get(state, True))


def still_open(item: Item) -> Iterator[Unmet]:
    if item.verified or item.ended:
        message = f"{item.id} is {item.ended or 'verified'}, which is final"
        yield Unmet("item-closed", message, f"hpp status {item.id}")


def under_way(item: Item) -> Iterator[Unmet]:
    yield from still_open(item)
    if not item.holder and not item.ended:
        yield Unmet("not-started", f"{item.id} has not been started", f"hpp start {item.id}")


def unmet_up_to(facts: Facts, state: str) -> Iterator[Unmet]:
    """Everything that keeps an item under way from a state, over all the gates before it."""
    if closed := list(under_way(facts.item)):
        yield from closed
        return
    for step in TRANSITIONS[1:]:
        if reaches(state, step["to"]):
            yield from gates.BY_NAME[step["gate"]](facts)
