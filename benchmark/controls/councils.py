"""A council without its quorum decides nothing."""

import json
from collections.abc import Callable
from contextlib import suppress

from hpp import app
from hpp.app import checking, councils, flow_injections
from hpp.app.flow_views import flow_status
from hpp.app.flowing import run_flow

from .. import stages
from ..control import Killed, control, kill, variants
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


@control("no-quorum", at=deliberated)
def record_without_quorum(repo: Repo, wrong: bool) -> None:
    """A council that did not decide has no record that verifies."""
    councils.verify_record(repo.person, "fan-out-2" if wrong else "fan-out-1")


@control("seal-broken", at=deliberated)
def ruling_never_sealed(repo: Repo, wrong: bool) -> None:
    """A ruling that reached the log, and was killed before its seal, does not verify."""

    @repo.given
    def _() -> None:
        answer = json.dumps(_RULING | {"choice": "no", "plan": _PLAN})
        ruling = flow_injections.Brought("ruling", answer, "a chat", CHECKER)
        with suppress(Killed):
            flow_injections.bring(
                repo.overtaken(kill, 2) if wrong else repo.person, "fan-out-1", [ruling]
            )

    councils.verify_record(repo.person, "fan-out-1")


@stages.stage(stages.evidenced)
def _with_checkers(repo: Repo) -> None:
    seats = (
        f"[agents.a{n}]\ntransport = 'manual'\nmodel = '{m}'\n"
        for n, m in enumerate((CHECKER, THIRD))
    )
    repo.adopt(CHECK + "".join(seats))


def _hand_to_nobody(repo: Repo) -> None:
    app.release_lane(repo.person, "one")
    app.start(repo.person, "A", lane="two")


_UNREADY: dict[str, Callable[[Repo], object]] = {
    "no-evidence": lambda repo: repo.write(WORK, "price=3\n"),
    "maker-undeclared": _hand_to_nobody,
}


@variants("", _with_checkers, _UNREADY, one_positive=True)
def council_as_checker(repo: Repo, wrong: bool, spoil: Callable[[Repo], object]) -> None:
    """No council sits on bytes that the checks have not passed, or that no model may check."""
    if wrong:
        repo.given(lambda: spoil(repo))
    checking.review_with_agent(repo.person, "A", "council")
