"""Best of N: separate builders, an independent judge, and no closure before the choice."""

from collections.abc import Callable

from hpp import app

from .. import stages
from ..control import control, variants
from ..scratch import CHECKER, MAKER, Repo


@control("contest-undecided", at=stages.committed)
def closing_before_the_choice(repo: Repo, wrong: bool) -> None:
    """No candidate is verified before one is chosen."""
    app.compete(repo.person, "best", ["A" if wrong else "C", "B"])
    repo.verify()


@control("rival-builder", at=stages.lane_started)
def building_both(repo: Repo, wrong: bool) -> None:
    """A lane cannot start the rival of its own item."""
    app.compete(repo.person, "best", ["A", "B"])
    repo.start("B", "one" if wrong else "two")


@control("rival-builder", at=stages.lane_started)
def contest_of_one_builder(repo: Repo, wrong: bool) -> None:
    """Two items of one lane cannot be made rivals later."""
    repo.given(lambda: repo.start("B", "one" if wrong else "two"))
    app.compete(repo.person, "best", ["A", "B"])


@control("too-few-candidates", at=stages.planned)
def contest_of_one_item(repo: Repo, wrong: bool) -> None:
    """An item does not compete with itself."""
    app.compete(repo.person, "best", ["A", "A" if wrong else "B"])


@stages.stage(stages.lane_checked)
def _rivals(repo: Repo) -> None:
    app.compete(repo.person, "best", ["A", "B"])
    app.add_work(repo.person, "D", "Another")
    repo.start("B")
    repo.write("lib/new", "")
    repo.run_checks("B")


@variants(
    "contest-exists", _rivals, {"name": ("best", "C"), "item": ("other", "A")}, one_positive=True
)
def second_contest(repo: Repo, wrong: bool, taken: tuple[str, str]) -> None:
    """A contest cannot be replaced, or a candidate moved to an easier one."""
    name, item = taken if wrong else ("other", "C")
    app.compete(repo.person, name, [item, "D"])


@control("same-family", at=_rivals)
def partial_judge(repo: Repo, wrong: bool) -> None:
    """The judge is unlike the maker of every candidate, the losers too."""
    app.select(repo.person, "B", lane="judge", model=MAKER if wrong else CHECKER)


@control("candidate-unready", at=_rivals)
def choosing_too_early(repo: Repo, wrong: bool) -> None:
    """Every candidate has evidence before one is chosen."""
    repo.write("lib/new", "edited" if wrong else "")
    app.select(repo.person, "A", lane="judge", model=CHECKER)


@variants("", _rivals, {"no-contest": "C", "item-closed": "B"}, one_positive=True)
def choosing_an_outsider(repo: Repo, wrong: bool, outsider: str) -> None:
    """The winner is a candidate that is still running."""
    app.withdraw(repo.person, "B")
    app.select(repo.person, outsider if wrong else "A", lane="judge", model=CHECKER)


_ENDINGS: dict[str, Callable[[app.Project, str], object]] = {
    "withdraw": app.withdraw,
    "cancel": app.cancel_work,
}


@variants("rival-builder", _rivals, _ENDINGS)
def ending_a_rival(repo: Repo, wrong: bool, end: Callable[[app.Project, str], object]) -> None:
    """A builder can end its own candidate, and not its rival's."""
    end(repo.lane().person, "B" if wrong else "A")


@control("last-candidate", at=_rivals)
def withdrawing_the_last(repo: Repo, wrong: bool) -> None:
    """A contest keeps one candidate."""
    for item in ("A", "B") if wrong else ("B",):
        app.withdraw(repo.person, item)
