"""Cancelling an item hides neither its fail nor its work from the next item's approver."""

from hpp import app

from .. import stages
from ..control import flagged, variants
from ..scratch import Repo


def _start_over(repo: Repo, code: str, wrong: bool) -> None:
    if code == "earlier-fail":
        repo.judge("fail" if wrong else "pass")
        app.cancel_work(repo.person, "A")
        repo.start("B")
        return
    repo.commit()
    repo.start("B")
    if wrong:
        app.cancel_work(repo.person, "A")


@variants("", stages.checked, {code: code for code in ("earlier-fail", "unchecked-base")})
def cancelled_item(repo: Repo, wrong: bool, code: str) -> None:
    """What became of the item before is shown with the one that follows it."""
    repo.given(lambda: _start_over(repo, code, wrong))
    flagged(
        each["code"]
        for each in app.show_review(repo.person, "B")["warnings"]
        if each["code"] == code
    )
