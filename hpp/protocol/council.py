"""A council's result: a pure function of the run's turns, so anyone with the log can check it."""

from typing import Any

from hpp.protocol import canonical, tally
from hpp.protocol.replies import Reply
from hpp.protocol.schedule import Course, Schedule

SCHEMA = "hpp.council/v1"


def result_of(schedule: Schedule, tree: str) -> dict[str, Any]:
    """Dissent is worked out from the votes. The judge has no way to leave any out."""
    flow, run = schedule.flow, schedule.run
    course = schedule.courses[flow.votes]
    final = [_vote(reply, course) for reply in course.answers()]
    judge = next(iter(schedule.courses[flow.ruling].answers()), None) if flow.ruling else None
    if judge:
        choice = tally.position_of(judge.value["choice"])
    else:
        # Where verdicts are the votes there is no judge: the stricter one wins.
        choice = course.facet("verdict") if course.status == "done" and not flow.ruling else ""
    result = {
        "schema": SCHEMA,
        "run": run.id,
        "protocol": flow.name,
        "flow_sha256": run.flow_blob,
        "inputs": schedule.inputs,
        "tree": tree,
        "rounds": [
            [_vote(reply, course) for reply in replies if reply.status == "done"]
            for replies in course.rounds()
        ],
        "absent": [reply.slot.key for reply in schedule.replies() if reply.status != "done"],
        "stop": course.stop,
        "choice": choice,
        "ruling": judge and {**_author(judge), "answer": judge.value},
        "dissent": [vote for vote in final if choice and vote["position"] != choice],
        "escalate": len({vote["position"] for vote in final if vote["sources"]}) > 1,
        "answers": {r.slot.key: r.turn.answer_sha256 for r in schedule.replies() if r.turn},
    }
    return {**result, "seal": canonical.digest(result)}


def _vote(reply: Reply, course: Course) -> dict[str, Any]:
    vote = tally.vote_in(reply, course.known)
    said = {"position": vote.position, "sources": sorted(vote.sources), "answer": reply.value}
    return _author(reply) | said


def _author(reply: Reply) -> dict[str, Any]:
    assert reply.turn and reply.slot.seated
    turn, seat = reply.turn, reply.slot.seated.seat
    return {
        "seat": seat.name,
        "role": seat.role,
        "agent": turn.actor.agent,
        "model": turn.model_served or turn.actor.model,
        "family": turn.actor.family,
        "origin": turn.shown_origin,
        "round": reply.slot.round,
        "saw": list(turn.saw),
        "answer_sha256": turn.answer_sha256,
    }
