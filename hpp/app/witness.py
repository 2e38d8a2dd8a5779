"""Answers remembered for as long as everything that they were computed from stays the same.

This is the whole of a repeated `hpp status`, so it imports next to nothing and holds no rule.
"""

from hpp.repo import memo, refs
from hpp.repo.fingerprint import fingerprint_of
from hpp.repo.locate import Worktree, branch, worktree_named
from hpp.repo.survey import Survey
from hpp.store import files, team


def sign_of(survey: Survey) -> str | None:
    """Differs whenever a worktree's bytes or base could. None when that cannot be told."""
    mark = fingerprint_of(survey)
    return mark and f"{mark} {branch(survey.worktree)}"


class Witness:
    """What one computation looked at, each thing noted before it was used."""

    def __init__(self, here: Worktree) -> None:
        self.here = here
        self.log = _stamp(here)
        self.targets: dict[str, dict[str, str]] = {}
        self.tops: dict[str, str] = {}
        self.signs: dict[str, str | None] = {}
        self.steady = True

    def remember(self, question: str, answer: object) -> None:
        if self.steady and None not in self.signs.values():
            seen = self.log, self.targets, self.tops, self.signs
            memo.save(self.here, _key(self.here, question), (seen, answer))


def recall(here: Worktree, question: str) -> object:
    """The remembered answer, or None."""
    if not (found := memo.recall(here, _key(here, question))):
        return None
    (log, targets, tops, signs), answer = found
    if log != _stamp(here):
        return None
    for name, top in tops.items():
        worktree = worktree_named(here, name)
        if top != (worktree.top if worktree else ""):
            return None
        if worktree and name in signs and sign_of(Survey(worktree)) != signs[name]:
            return None
    same = all(refs.targets(here, target) == tips for target, tips in targets.items())
    return answer if same else None


def _key(here: Worktree, question: str) -> str:
    return f"answer {here.top} {question}"


def _stamp(here: Worktree) -> str:
    return f"{files.log_stamp(here.store)} {team.stamp(here.store)}"
