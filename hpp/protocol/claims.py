"""The scope gate, which decides who may start an item, and who may still write to it."""

from collections.abc import Iterable, Iterator

from hpp.errors import Unmet
from hpp.protocol import scope
from hpp.protocol.actors import Actor, share_a_session
from hpp.protocol.frozen import Frozen
from hpp.protocol.gates import commit_command
from hpp.protocol.manifest import reaches
from hpp.protocol.records import Item, clone_of
from hpp.protocol.standing import Standing


class Claim(Frozen):
    item: Item
    maker: Actor
    # Items whose lanes still hold their lease: this one, if it is held, and any other under way.
    held: tuple[Item, ...] = ()
    rivals: tuple[Item, ...] = ()
    # The item that has the worktree now, which this claim would pin.
    earlier: Standing | None = None
    dependencies: tuple[Standing, ...] = ()
    not_in_base: tuple[str, ...] = ()
    # The unfinished items that it depends on, directly or not.
    below: frozenset[str] = frozenset()


def scope_gate(claim: Claim) -> Iterator[Unmet]:
    item = claim.item
    yield from dependencies_checked(item, claim.dependencies)
    below = claim.earlier.facts.item.id if claim.earlier else ""
    for name in (each for each in claim.not_in_base if each != below):
        message = f"the work of {name} is not in the commit that {item.id} would start from"
        yield Unmet("dependency-not-in-base", message, f"hpp start {item.id} --worktree")
    for other in claim.held:
        yield from _clear_of(claim, other)
    yield from distinct_builders(item.id, claim.maker, claim.rivals)
    if claim.earlier and (now := claim.earlier.facts.bytes) and now.folder and not now.commit:
        earlier = claim.earlier.facts.item
        message = f"{earlier.id} has uncommitted work here. Commit it, or start with --worktree"
        yield Unmet(
            "earlier-item-uncommitted", message, commit_command(now.folder, earlier.spec.title)
        )


def dependencies_checked(item: Item, dependencies: Iterable[Standing]) -> Iterator[Unmet]:
    for standing in dependencies:
        need = standing.facts.item
        if need.ended:
            rest = " ".join(f"--after {name}" for name in item.spec.depends_on if name != need.id)
            yield Unmet(
                "dependency-ended",
                f"{item.id} depends on {need.id}, which is {need.ended}",
                f"hpp work edit {item.id} {rest or '--no-after'}",
            )
        elif not reaches(standing.state, "checked"):
            message = f"{item.id} depends on {need.id}, which is only {standing.state}"
            yield Unmet("dependency-unchecked", message, f"hpp resume {need.id}")


def _clear_of(claim: Claim, other: Item) -> Iterator[Unmet]:
    item = claim.item
    # Two clones may each have a lane of one name.
    elsewhere = " on another clone" if clone_of(other.worktree) else ""
    if not other.holder or (other.holder.lane == claim.maker.lane and not elsewhere):
        return
    if other.id == item.id:
        message = (
            f"{item.id} is held by the lane {other.holder}{elsewhere}. If that lane is gone,"
            f" `hpp lane release {other.holder.lane}` frees it"
        )
        yield Unmet("item-held", message, "hpp start --next")
    elif reserves(other, claim) and (globs := scope.overlap(item.spec.scope, other.spec.scope)):
        message = f"{globs[0]} meets {globs[1]}, which {other.holder} reserves for {other.id}"
        yield Unmet("scope-reserved", message, "hpp lane board")


def reserves(other: Item, claim: Claim) -> bool:
    """Building on an item, after it or against it is no collision with it."""
    earlier = claim.earlier
    stacked = earlier and earlier.facts.item.id == other.id and earlier.state != "active"
    rival = other.contest and other.contest == claim.item.contest
    # `hpp run` has left what it got checked, and builds on it where scopes meet.
    left = other.holder and other.holder.agent and reaches(other.recorded, "checked")
    return not (other.pinned or stacked or rival or left or other.id in claim.below)


def distinct_builders(item: str, builder: Actor, rivals: Iterable[Item]) -> Iterator[Unmet]:
    for rival in rivals:
        for maker in rival.makers:
            if maker.lane == builder.lane or any(
                not each.endswith(":") and each in maker.sessions for each in builder.sessions
            ):
                message = f"the lane {maker.lane} builds {rival.id}, which competes with {item}"
                yield Unmet("rival-builder", message, "hpp lane board")


def still_holds(item: Item, writer: Actor, had_it_here: bool = False) -> Iterator[Unmet]:
    """Refuse the late write of a lane that lost the item."""
    if not item.holder:
        return
    if had_it_here and clone_of(item.worktree):
        message = f"this worktree lost {item.id} to the lane {item.holder} on another clone"
        yield Unmet("lease-lost", message, "hpp start --next")
        return
    in_holders_session = share_a_session(writer, item.holder)
    for old in item.ousted:
        if writer.lane == old.lane or (share_a_session(writer, old) and not in_holders_session):
            message = f"the lane {old.lane} lost {item.id} to {item.holder} when its lease ended"
            yield Unmet("lease-lost", message, "hpp start --next")
