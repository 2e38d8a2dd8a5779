"""Best of N: several lanes build the same thing, and an independent lane picks one."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

from hpp.app.assessor import Assessor
from hpp.app.project import Project
from hpp.app.reviews import declared_checker
from hpp.errors import Unmet, refuse, require
from hpp.protocol import events, gates
from hpp.protocol.claims import distinct_builders
from hpp.protocol.ledger import Ledger, item_named
from hpp.protocol.records import Contest, Item
from hpp.protocol.standing import still_open, unmet_up_to
from hpp.protocol.work import checked_name
from hpp.secrets import scrub
from hpp.store.races import decides


class ContestStatus(TypedDict):
    name: str
    candidates: list[str]
    winner: str | None
    next: str


@decides
def compete(project: Project, name: str, items: Sequence[str]) -> ContestStatus:
    """Make these items rivals. They may share a scope, and none is verified before one wins."""
    checked_name(name, "a contest's name")
    with project.log.write() as writer:
        ledger = writer.ledger
        rivals = [item_named(ledger, each) for each in dict.fromkeys(items)]
        require(_may_compete(ledger, name, rivals))
        event = events.ContestOpened(name, tuple(each.id for each in rivals))
        writer.add(event, actor=project.caller())
    return {
        "name": name,
        "candidates": list(event.candidates),
        "winner": None,
        "next": "hpp lane board",
    }


@decides
def select(
    project: Project, winner: str, *, lane: str = "", model: str | None = None, reason: str = ""
) -> ContestStatus:
    """Choosing is no verdict: the winner still has to pass every gate."""
    assessor = Assessor(project)
    with project.log.write() as writer:
        ledger = writer.ledger
        contest, running = _contest_of(ledger, winner)
        selector = declared_checker(project, ledger, lane, model)
        everyone = [item_named(ledger, name) for name in contest.candidates]
        unmet = [u for item in everyone for u in gates.independence(selector, item.makers, item.id)]
        for item in running:
            if first := next(unmet_up_to(assessor.facts(ledger, item), "evidenced"), None):
                message = f"{item.id} is not ready to be compared ({first.message}), or withdraw it"
                unmet.append(Unmet("candidate-unready", message, first.fix))
        require(unmet)
        writer.add(events.WinnerSelected(scrub(reason)), winner, selector)
        for loser in (item for item in running if item.id != winner):
            writer.add(events.WorkEnded("not-selected", f"{winner} won"), loser.id, selector)
    names = list(contest.candidates)
    return {
        "name": contest.name,
        "candidates": names,
        "winner": winner,
        "next": f"hpp resume {winner}",
    }


@decides
def withdraw(project: Project, item: str, *, lane: str = "", reason: str = "") -> ContestStatus:
    with project.log.write() as writer:
        contest, running = _contest_of(writer.ledger, item)
        actor = project.worker_on(writer.ledger, item_named(writer.ledger, item), lane)
        rivals = [each for each in running if each.id != item]
        if not rivals:
            message = f"{item} is the last candidate in {contest.name}"
            raise refuse("last-candidate", message, "hpp lane select --help")
        require(project.not_a_rival(writer.ledger, item_named(writer.ledger, item), lane))
        writer.add(events.WorkEnded("withdrawn", scrub(reason)), item, actor)
    names = [each.id for each in rivals]
    return {"name": contest.name, "candidates": names, "winner": None, "next": "hpp lane board"}


def _contest_of(ledger: Ledger, name: str) -> tuple[Contest, list[Item]]:
    """The undecided contest that an item is in, and the candidates that are still running."""
    item = item_named(ledger, name)
    require(still_open(item))
    if not item.contest or not (contest := ledger.get(Contest, item.contest)):
        raise refuse("no-contest", f"{name} is in no undecided contest", "hpp lane board")
    candidates = (item_named(ledger, each) for each in contest.candidates)
    return contest, [each for each in candidates if not each.ended]


def _may_compete(ledger: Ledger, name: str, rivals: list[Item]) -> Iterator[Unmet]:
    if ledger.get(Contest, name):
        yield Unmet("contest-exists", f"there is already a contest {name}", "hpp lane board")
    if len(rivals) < 2:
        yield Unmet("too-few-candidates", "a contest needs two items", "hpp lane compete --help")
    for place, item in enumerate(rivals):
        yield from still_open(item)
        if item.contest:
            yield Unmet("contest-exists", f"{item.id} is in {item.contest}", "hpp lane board")
        for maker in item.makers:
            yield from distinct_builders(item.id, maker, rivals[:place])
