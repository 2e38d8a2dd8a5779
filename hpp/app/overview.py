"""The lane board and the review queue: views of the log, with no state of their own."""

import time
from collections.abc import Iterator
from shlex import quote
from typing import TypedDict

from hpp.app import liveness
from hpp.app.assessor import Assessor
from hpp.app.collisions import Collision, collisions
from hpp.app.progress import ItemStatus, describe
from hpp.app.project import Project
from hpp.app.reviews import declared_checker
from hpp.protocol import gates
from hpp.protocol.actors import Actor
from hpp.protocol.ledger import Ledger, item_named
from hpp.protocol.records import STARTED, VERIFIED, Checkout, Contest, Item, Lane, Message
from hpp.protocol.standing import Standing


class BoardItem(ItemStatus):
    # The lanes that were shown these bytes and have not answered.
    under_review: list[str]
    contest: str | None


class BoardLane(TypedDict):
    lane: str
    model: str | None
    family: str | None
    liveness: str
    seconds_since_seen: int
    items: list[BoardItem]
    unread: int
    unseen_verdicts: list[str]
    may_review: list[str]


class OpenContest(TypedDict):
    name: str
    candidates: list[str]


class Board(TypedDict):
    lanes: list[BoardLane]
    collisions: list[Collision]
    contests: list[OpenContest]


class Queue(TypedDict):
    lane: str
    items: list[BoardItem]
    next: str


def board(
    project: Project,
    *,
    now: float | None = None,
    brief: bool = False,
    assessor: Assessor | None = None,
) -> Board:
    """`now`, in seconds since the epoch, fixes the clock that liveness is judged by.

    `brief` leaves out what piles up with the years: unread messages and older verified items.
    """
    assessor = assessor or Assessor(project)
    with project.log.read() as ledger:
        started = [assessor.standing(ledger, item) for item in ledger.scan(Item, STARTED)]
        by_lane: dict[str, dict[str, Item]] = {}
        verified = () if brief else ledger.scan(Item, VERIFIED)
        for item in [*(each.facts.item for each in started), *verified]:
            by_lane.setdefault(item.holder.lane if item.holder else "", {})[item.id] = item
        lanes = [
            _lane(assessor, ledger, lane, by_lane.get(lane.key, {}), started, now, brief)
            for lane in ledger.scan(Lane)
            if not lane.closed or lane.key in by_lane
        ]
        live = [each for each in started if liveness.holds(project, ledger, each.facts.item, now)]
        contests: list[OpenContest] = [
            {"name": contest.name, "candidates": running}
            for contest in ledger.scan(Contest)
            if not contest.winner
            and (running := [n for n in contest.candidates if not item_named(ledger, n).ended])
        ]
    return {"lanes": lanes, "collisions": list(collisions(live)), "contests": contests}


def queue(project: Project, *, lane: str = "", model: str | None = None) -> Queue:
    """The items that wait for a verdict and that this lane may check."""
    assessor = Assessor(project)
    with project.log.read(fresh=True) as ledger:
        checker = declared_checker(project, ledger, lane, model)
        evidenced = assessor.all_at(ledger, "evidenced")
        rows = [_row(assessor, ledger, item) for item in _reviewable(checker, evidenced)]
    flags = f"--lane {checker.lane} --model {quote(checker.model)}"
    command = f"hpp review {rows[0]['id']} {flags}" if rows else "hpp lane board"
    return {"lane": checker.lane, "items": rows, "next": command}


def _reviewable(checker: Actor, started: list[Standing]) -> Iterator[Item]:
    for standing in started:
        item = standing.facts.item
        waits = standing.state == "evidenced" and not gates.standing_fails(standing.facts)
        makers = gates.makers_of(standing.facts)
        if waits and checker.family and not any(gates.independence(checker, makers, item.id)):
            yield item


def _lane(
    assessor: Assessor,
    ledger: Ledger,
    lane: Lane,
    held: dict[str, Item],
    started: list[Standing],
    now: float | None,
    brief: bool,
) -> BoardLane:
    project = assessor.project
    # What the lane did last stays in view, merged or not selected, until the lane is closed.
    last = (item_named(ledger, each.item) for each in ledger.scan(Checkout, lane.key))
    items = {item.id: item for item in last if item.holder and item.holder.lane == lane.key} | held
    unread = [] if brief else list(ledger.scan(Message, lane.key, after=lane.read_up_to))
    age = (time.time() if now is None else now) - liveness.last_seen(project, lane)
    busy = now is None and any(liveness.at_work(project, item) for item in held.values())
    return {
        "lane": lane.key,
        "model": lane.actor.model or None,
        "family": lane.actor.family or None,
        "liveness": "alive" if busy else liveness.of_lane(project, ledger, lane, now),
        "seconds_since_seen": round(age),
        "items": [_row(assessor, ledger, item) for item in items.values()],
        "unread": len(unread),
        "unseen_verdicts": list(dict.fromkeys(each.item for each in unread if each.verdict)),
        "may_review": [item.id for item in _reviewable(lane.actor, started)],
    }


def _row(assessor: Assessor, ledger: Ledger, item: Item) -> BoardItem:
    facts = assessor.facts(ledger, item)
    answered = {verdict.checker.lane for verdict in gates.verdicts_on(facts)}
    shown = (each.lane for each in item.viewings if each.change.digest in facts.same_change)
    return {
        **describe(assessor, ledger, item),
        "under_review": [lane for lane in shown if lane not in answered],
        "contest": item.contest or None,
    }
