"""The checker's gate: a pass from someone unlike every maker, on these very bytes."""

from collections.abc import Callable

from hpp import app

from .. import stages
from ..control import control, variants
from ..scratch import CHECK, CHECKER, MAKER, OTHER_SESSION, THIRD, WORK, Repo

_CLAUDE = {"CLAUDECODE": "1"}


@control("same-family", at=stages.evidenced)
def sibling_model(repo: Repo, wrong: bool) -> None:
    """claude-sonnet cannot check claude-opus, even where the project declares it another family."""
    repo.given(lambda: repo.adopt(CHECK + '[families]\n"claude-sonnet-4" = "independent"\n'))
    repo.judge(model="claude-sonnet-4" if wrong else CHECKER)


@control("same-lane", at=stages.evidenced)
def makers_own_lane(repo: Repo, wrong: bool) -> None:
    """A lane cannot check its own work under another model's name."""
    repo.judge(lane="one" if wrong else "two")


@variants("same-session", stages.evidenced, {"same-id": "one", "no-id": ""}, one_positive=True)
def makers_own_session(repo: Repo, wrong: bool, session: str) -> None:
    """A verdict from the maker's session, or one that could be it, is refused whatever it says."""
    caller = repo.caller({**_CLAUDE, "CLAUDE_CODE_SESSION_ID": session if wrong else "another"})
    app.review(caller, "A", "pass", lane="checker", model=CHECKER)


@variants("unknown-model", stages.evidenced, {"banana": "banana", "none": None}, one_positive=True)
def unknown_checker(repo: Repo, wrong: bool, model: str | None) -> None:
    """A model that hpp does not know is not a new family."""
    app.review(repo.person, "A", "pass", lane="checker", model=model if wrong else CHECKER)


@control("maker-undeclared", at=stages.checked)
def unnamed_maker(repo: Repo, wrong: bool) -> None:
    """No model is known to differ from a maker that named none."""
    app.release_lane(repo.person, "one")
    repo.require("checked", app.start(repo.person, "A", lane="two", model=None if wrong else MAKER))


@control("same-family", at=stages.checked)
def later_maker(repo: Repo, wrong: bool) -> None:
    """A pass lapses when a session of the checker's family joins the makers."""
    repo.require(
        "checked", app.start(repo.person, "A", lane="one", model=CHECKER if wrong else THIRD)
    )


@control("same-session", at=stages.evidenced)
def helping_session(repo: Repo, wrong: bool) -> None:
    """A session that saved the item's work is one of its makers."""
    if wrong:
        app.save_checkpoint(repo.caller(OTHER_SESSION), "A")
    app.review(repo.caller(OTHER_SESSION), "A", "pass", lane="checker", model=CHECKER)


@control("no-evidence", at=stages.evidenced)
def pass_before_evidence(repo: Repo, wrong: bool) -> None:
    """A pass needs evidence on the bytes that it is for."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    repo.judge()


@control("no-verdict", at=stages.evidenced)
def approval_before_verdict(repo: Repo, wrong: bool) -> None:
    """Nothing is approved unchecked, unless the person says that they are the checker."""
    repo.approve(review=not wrong)


@control("no-verdict", at=stages.checked)
def verdict_on_another_spec(repo: Repo, wrong: bool) -> None:
    """A pass does not outlive the spec that it was given under."""
    app.edit_work(repo.person, "A", title="Drop the price" if wrong else "Raise the price")
    repo.require("checked")


@control("review-deferred", at=stages.evidenced)
def unreachable_checker(repo: Repo, wrong: bool) -> None:
    """A checker that could not be reached gave no pass."""
    repo.require("checked", app.defer_review(repo.person, "A") if wrong else repo.judge())


@stages.stage(stages.approved)
def reworked(repo: Repo) -> None:
    """The checks passed on `price=2` and `price=3`; only the first was shown, passed and signed."""
    repo.write(WORK, "price=3\n")
    repo.run_checks()


@control("no-verdict", at=reworked)
def verdict_on_other_bytes(repo: Repo, wrong: bool) -> None:
    """A pass is for one change, and holds again when an edit is undone."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    repo.require("checked")


@control("not-shown", at=reworked)
def verdict_on_unseen_bytes(repo: Repo, wrong: bool) -> None:
    """A checker can judge only the bytes that it was shown."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    repo.judge()


@control("fail-stands", at=stages.evidenced)
def pass_with_grave_finding(repo: Repo, wrong: bool) -> None:
    """A pass that comes with a high-severity finding is a fail."""
    finding = app.Finding("Charges twice", severity="high" if wrong else "low")
    judged = app.review(repo.person, "A", "pass", model=CHECKER, findings=[finding])
    repo.require("checked", judged)


@stages.stage(stages.evidenced)
def _failed(repo: Repo) -> None:
    repo.judge("fail")


@control("fail-stands", at=_failed)
def shopping_for_a_pass(repo: Repo, wrong: bool) -> None:
    """Only its own checker lifts a fail: not a second checker, and not a reworded spec."""
    app.edit_work(repo.person, "A", title="Raise the price a little")
    repo.require("checked", repo.judge(lane="second" if wrong else "checker"))


@control("fail-stands", at=_failed)
def approving_past_a_fail(repo: Repo, wrong: bool) -> None:
    """A person has to overrule a fail in so many words."""
    reason = None if wrong else "A false alarm"
    app.approve(repo.person, ["A"], key=repo.key(), review=True, overrule=reason)


@control("no-own-verdict", at=_failed)
def withdrawing_anothers_fail(repo: Repo, wrong: bool) -> None:
    """A checker withdraws only its own verdict."""
    app.withdraw_review(repo.person, "A", lane="second" if wrong else "checker", model=CHECKER)


@control("same-session", at=_failed)
def maker_withdraws_the_fail(repo: Repo, wrong: bool) -> None:
    """A maker cannot withdraw a fail in the checker's name."""
    app.withdraw_review(repo.maker if wrong else repo.person, "A", lane="checker", model=CHECKER)


@control("origin-not-run", at=stages.checked)
def typed_verdict(repo: Repo, wrong: bool) -> None:
    """Where the project demands a checker that hpp started, a typed pass does not count."""
    repo.given(lambda: repo.adopt(CHECK + '[require]\norigin = "run"\n' * wrong))
    repo.require("checked")


@control("origin-not-run", at=stages.evidenced)
def persons_verdict(repo: Repo, wrong: bool) -> None:
    """Where a project demands a checker that hpp started, an approver's review does not count."""
    repo.given(lambda: repo.adopt(CHECK + '[require]\norigin = "run"\n' * wrong))
    repo.approve(review=True)


@control("unknown-model", at=stages.planned)
def unknown_maker(repo: Repo, wrong: bool) -> None:
    """A maker cannot pass for a family that every checker differs from."""
    app.start(repo.person, "A", model="auto" if wrong else MAKER)


@stages.stage(stages.evidenced)
def _maker_unnamed(repo: Repo) -> None:
    app.release_lane(repo.person, "one")
    app.start(repo.person, "A", lane="two")


@control("no-verdict", at=_maker_unnamed)
def only_a_person_can_check(repo: Repo, wrong: bool) -> None:
    """Work that no model may check still needs a check."""
    repo.approve(review=not wrong)


@control("not-shown", at=stages.checked)
def verdict_on_an_unseen_spec(repo: Repo, wrong: bool) -> None:
    """A checker can judge only under the spec that it was shown."""
    app.edit_work(repo.person, "A" if wrong else "B", title="Drop the price")
    repo.judge()


@control("no-verdict", at=stages.checked)
def withdrawn_pass(repo: Repo, wrong: bool) -> None:
    """A pass that its checker took back does not count."""
    if wrong:
        repo.given(lambda: app.withdraw_review(repo.person, "A", lane="checker", model=CHECKER))
    repo.require("checked")


@control("same-family", at=stages.approved)
def approval_is_no_verdict(repo: Repo, wrong: bool) -> None:
    """A signature that relied on a checker does not stand in for its pass when that lapses."""
    if wrong:
        repo.given(lambda: app.start(repo.person, "A", lane="one", model=CHECKER))
    repo.require("checked")


@control("same-family", at=_failed)
def overruling_ones_own_fail(repo: Repo, wrong: bool) -> None:
    """A person who overrules the only verdict is the checker, so not of a person's work."""
    repo.given(lambda: app.start(repo.person, "A", lane="one", model="human" if wrong else THIRD))
    app.approve(repo.person, ["A"], key=repo.key(), overrule="A false alarm")


@stages.stage(_failed)
def _overruled(repo: Repo) -> None:
    app.approve(repo.person, ["A"], key=repo.key(), overrule="A false alarm")


_LAPSES: dict[str, Callable[[Repo], object]] = {
    "fail-stands": lambda repo: repo.adopt(approvers=("bob",)),
    "no-verdict": lambda repo: repo.adopt(CHECK + '[require]\norigin = "run"\n'),
}


@variants("", _overruled, _LAPSES, one_positive=True)
def overruling_lapses(repo: Repo, wrong: bool, lapse: Callable[[Repo], object]) -> None:
    """A person's own verdict goes with their key, and with the rules that let a person check."""
    if wrong:
        repo.given(lambda: lapse(repo))
    repo.require("checked")
