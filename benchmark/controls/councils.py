"""A council needs two families and a quorum, and cannot lose its dissent."""

import json
import threading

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
        ("witness", THIRD, _vote("no", WORK)),
        ("mute", THIRD, "no vote"),
        ("judge", CHECKER, _RULING | {"plan": _PLAN}),
    )
)


def _hold(repo: Repo, second: str, cancel: threading.Event | None = None) -> None:
    seats = {"neutral": "backer", "neutral-2": second, "judge": "judge"}
    run_flow(repo.person, "fan-out", {"question": "Shall we?"}, seats=seats, size=2, cancel=cancel)


@stages.stage(stages.planned)
def deliberated(repo: Repo) -> None:
    """fan-out-1 has dissent, fan-out-2 dissent with evidence, and fan-out-3 a silent seat."""
    repo.adopt(CHECK + _AGENTS)
    for second in ("doubter", "witness", "mute"):
        _hold(repo, second)


@control("too-few-families", at=deliberated)
def council_of_one_family(repo: Repo, wrong: bool) -> None:
    """One family in every seat is no council."""
    (once_seated := threading.Event()).set()
    _hold(repo, "backer" if wrong else "doubter", cancel=once_seated)


@control("no-quorum", at=deliberated)
def council_without_quorum(repo: Repo, wrong: bool) -> None:
    """One answer from two seats decides nothing."""
    flow_status(repo.person, "fan-out-3" if wrong else "fan-out-1", gate="decided")


@control("seal-broken", at=deliberated)
def dissent_left_out(repo: Repo, wrong: bool) -> None:
    """A record without its dissent is not what the log gives."""
    record = councils.council_record(repo.person, "fan-out-1")
    if wrong:
        record["dissent"].clear()
    (path := repo.folder / "record.json").write_text(json.dumps(record))
    councils.verify_record(repo.person, str(path))


@control("no-quorum", at=deliberated)
def plan_without_quorum(repo: Repo, wrong: bool) -> None:
    """A council that did not decide hands no plan on."""
    councils.agreed_plan(repo.person, "fan-out-3" if wrong else "fan-out-1")


@control("grounded-split", at=deliberated)
def plan_over_grounded_dissent(repo: Repo, wrong: bool) -> None:
    """A judge alone cannot overrule dissent that cites evidence."""
    councils.agreed_plan(repo.person, "fan-out-2" if wrong else "fan-out-1")
