"""`hpp run` pays for no turn that cannot help: it parks the item, and says why."""

import shutil
import threading
from collections.abc import Callable
from contextlib import suppress

from hpp import app
from hpp.app import liveness, running
from hpp.app.driving import Budget, Driver, Stopped
from hpp.app.turns import Question, take_turn
from hpp.protocol.agents import Agent, agent_named, limits_in
from hpp.protocol.config import Config
from hpp.protocol.ledger import config_in
from hpp.protocol.turns import Turn
from hpp.store import locks

from .. import stages
from ..control import control, flagged, variants
from ..scratch import CHECK, CHECKER, MAKER, THIRD, WORK, Repo, expect, little_room

_RULES = f"""{CHECK}
[lanes]
copy = "report.xml"
[agents.builder]
run = "echo All tests passed"
model = "{MAKER}"
[agents.gpt]
run = ['echo', '{{"verdict": "pass"}}']
model = "{CHECKER}"
[agents.lost]
run = "no-such-agent"
model = "{THIRD}"
"""


class _Spends(Exception):
    """Ends a run as it announces a turn or a run of the checks."""


def _config(project: app.Project) -> Config:
    with project.log.read() as ledger:
        return config_in(ledger)


def _drive(
    project: app.Project,
    steps: int = 0,
    maker: str = "builder",
    checker: str = "gpt",
    before: tuple[Turn, ...] = (),
) -> None:
    """Drives A for so many steps. Being about to take one more is a pass."""
    config, allowed = _config(project), iter(range(steps))

    def tell(_: str) -> None:
        if next(allowed, None) is None:
            raise _Spends

    budget = Budget(limits_in(config), threading.Event(), "hpp run")
    budget.spend(before)
    with suppress(_Spends):
        Driver(project, "A", agent_named(config, maker), checker, budget, tell).drive()


@stages.stage(stages.planned)
def _crewed(repo: Repo) -> None:
    repo.adopt(_RULES)


@stages.stage(_crewed)
def _claimed(repo: Repo) -> None:
    _drive(repo.person)
    repo.lane().write(WORK, "price=2\n")


@stages.stage(_claimed)
def _made(repo: Repo) -> None:
    _drive(repo.person, 1)


@stages.stage(_made)
def _evidenced(repo: Repo) -> None:
    _drive(repo.person, 1)


def _check(repo: Repo, work: str) -> None:
    repo.lane().write(WORK, work)
    app.run_evidence(repo.lane().person, "A")


@control("no-checks", at=_crewed)
def run_with_no_check(repo: Repo, wrong: bool) -> None:
    """No run begins whose work could never be evidenced."""
    if wrong:
        repo.given(lambda: repo.adopt(_RULES.removeprefix(CHECK)))
    (at_once := threading.Event()).set()
    running.run(repo.person, "A", cancel=at_once)


@control("out-of-rounds", at=_evidenced)
def maker_that_only_says_done(repo: Repo, wrong: bool) -> None:
    """A maker's word is nothing: a run parks an item whose checks fail, and says so."""
    if wrong:
        repo.given(lambda: _check(repo, "exit 1"))

    def told(_: str, words: str) -> None:
        expect("round 2" not in words, "no second round begins")

    summary = running.run(repo.person, "A", checker="gpt", rounds=1, progress=told)
    flagged(["out-of-rounds"] * ("not done after 1 rounds" in summary["items"][0]["why"]))
    expect(summary["complete"], "the run is complete")


@control("already-running", at=_claimed)
def two_drivers(repo: Repo, wrong: bool) -> None:
    """One run at a time drives an item."""
    with locks.exclusive(liveness.drive_lock(repo.person, "A" if wrong else "B")):
        _drive(repo.person)


@control("setup-failed", at=_crewed)
def maker_in_an_unready_worktree(repo: Repo, wrong: bool) -> None:
    """No agent is started in a worktree whose set-up failed."""
    repo.write("report.xml", "x" * (300_000 if wrong else 1))
    with little_room():
        _drive(repo.person)


def _try_to_reach(project: app.Project, config: Config, agent: Agent) -> Turn:
    question = Question("Hello", "adviser", "ask", "ask", project.here, bound=False)
    return take_turn(project, config, agent, question)


@variants("missing", _evidenced, {"maker": ("lost", "gpt"), "checker": ("builder", "lost")})
def agent_out_of_reach(repo: Repo, wrong: bool, crew: tuple[str, str]) -> None:
    """An agent that could not be reached once is tried again. Twice, and the run stops."""
    config = _config(project := repo.person)
    turns = (_try_to_reach(project, config, agent_named(config, "lost")) for _ in range(1 + wrong))
    try:
        _drive(project, 0, *crew, before=tuple(turns))
    except Stopped as stopped:
        flagged(["missing"] * ("no such program" in str(stopped)))
        raise


@control("check-could-not-run", at=_claimed)
def missing_runner_costs_no_round(repo: Repo, wrong: bool) -> None:
    """A check that fails goes to the maker, and one whose program is missing does not."""
    repo.given(lambda: _check(repo, "exit 127" if wrong else "exit 1"))
    _drive(repo.person)


def _one_step(repo: Repo, meanwhile: Callable[[], object]) -> None:
    """A run's writes are its claim, the start of a step, and its end. This precedes the end."""
    _drive(repo.overtaken(meanwhile, write=3), 1)


_LOSSES: dict[str, Callable[[Repo], object]] = {
    "item-closed": lambda repo: app.cancel_work(repo.person, "A"),
    "bytes-gone": lambda repo: shutil.rmtree(repo.lane().top),
}


@variants("", _claimed, _LOSSES, one_positive=True)
def lost_during_a_round(repo: Repo, wrong: bool, lose: Callable[[Repo], object]) -> None:
    """A run does not go on with an item that was cancelled, or whose worktree was deleted."""
    _one_step(repo, lambda: wrong and lose(repo))


_UPSETS = {"run-changed-tree": "src/notes", "ignore-rules-changed": "../../repo/.git/info/exclude"}


@variants("", _made, _UPSETS, one_positive=True)
def checks_that_void_their_run(repo: Repo, wrong: bool, path: str) -> None:
    """What a check wrote is not taken for the maker's work, nor run on again and again."""
    (repo.top / ".git/info").mkdir(exist_ok=True)
    repo.lane().write(WORK, f"echo hidden > {path if wrong else 'report.xml'}\n")
    _drive(repo.person, 1)


@control("no-verdict", at=_evidenced)
def pass_void_at_once(repo: Repo, wrong: bool) -> None:
    """A checker whose pass does not count is not asked again and again."""
    _one_step(repo, lambda: app.edit_work(repo.person, "A" if wrong else "B", title="Other"))
