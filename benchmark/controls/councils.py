"""A council without its quorum decides nothing."""

import json

from hpp.app import councils
from hpp.app.flow_views import flow_status
from hpp.app.flowing import run_flow

from .. import stages
from ..control import control
from ..scratch import CHECK, CHECKER, MAKER, THIRD, WORK, Repo

_RULING = {"choice": "yes", "rationale": "a", "steelman": "b", "would_change_if": "c"}
_PLAN = [{"id": "work", "title": "Do it", "acceptance": ["it is done"]}]


def _vote(position: str, *refs: str) -> object:
    return {"position": position, "claims": [{"kind": "fact", "text": "see", "refs": refs}]}


_AGENTS = "".join(
    f"[agents.{name}]\nrun = ['echo', '{json.dumps(answer)}']\nmodel = '{model}'\n"
    for name, model, answer in (
        ("backer", MAKER, _vote("yes", WORK)),
        ("doubter", THIRD, _vote("no")),
        ("mute", THIRD, "no vote"),
        ("judge", CHECKER, _RULING | {"plan": _PLAN}),
    )
)


def _hold(repo: Repo, second: str) -> None:
    seats = {"neutral": "backer", "neutral-2": second, "judge": "judge"}
    run_flow(repo.person, "fan-out", {"question": "Shall we?"}, seats=seats, size=2)


@stages.stage(stages.planned)
def deliberated(repo: Repo) -> None:
    """Both seats of fan-out-1 vote, and one of fan-out-2 does not."""
    repo.adopt(CHECK + _AGENTS)
    for second in ("doubter", "mute"):
        _hold(repo, second)


@control("no-quorum", at=deliberated)
def council_without_quorum(repo: Repo, wrong: bool) -> None:
    """One answer from two seats decides nothing."""
    flow_status(repo.person, "fan-out-2" if wrong else "fan-out-1", gate="decided")


@control("no-quorum", at=deliberated)
def plan_without_quorum(repo: Repo, wrong: bool) -> None:
    """A council that did not decide hands no plan on."""
    councils.agreed_plan(repo.person, "fan-out-2" if wrong else "fan-out-1")
