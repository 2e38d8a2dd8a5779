"""Answers remembered for as long as everything that they were computed from stays the same.

This is the whole of a repeated `hpp status`, so it imports next to nothing and holds no rule.
"""

from hpp.repo import memo, refs
from hpp.repo.fingerprint import fingerprint_of
from hpp.repo.locate import Worktree, branch, worktree_named
from hpp.repo.survey import Survey
from hpp.store import files, team

# A survey takes half a kilobyte a file, so those of many lanes are not all kept.
_MOST_SURVEYS = 4


class Witness:
    """What one computation looked at, each thing noted before it was used."""

    def __init__(self, here: Worktree) -> None:
        self.here = here
        self.log = _stamp(here)
        self.targets: dict[str, dict[str, str]] = {}
        self.tops: dict[str, str] = {}
        self.heads: dict[str, str] = {}
        self.steady = True
        # Whether a worktree changed between two looks. Nothing may be remembered under the first.
        self.outdated = False
        self._signs: dict[str, str | None] = {}
        self._surveys: dict[str, Survey] = {}

    def survey(self, worktree: Worktree) -> Survey:
        name = worktree.name
        if name not in self._surveys:
            if len(self._surveys) == _MOST_SURVEYS:
                del self._surveys[next(iter(self._surveys))]
            survey = self._surveys[name] = Survey(worktree)
            self.tops.setdefault(name, worktree.top)
            self.heads.setdefault(name, survey.head.decode())
            mark = fingerprint_of(survey)
            sign = mark and f"{mark} {branch(worktree)}"
            self.outdated |= self._signs.setdefault(name, sign) != sign
        return self._surveys[name]

    def sign(self, worktree: Worktree) -> str | None:
        """Differs whenever a worktree's bytes or base could. None when that cannot be told."""
        if worktree.name not in self._signs:
            self.survey(worktree)
        return self._signs[worktree.name]

    def remember(self, question: str, answer: object) -> None:
        if self.steady and not self.outdated and None not in self._signs.values():
            seen = self.log, self.targets, self.tops, self._signs
            memo.save(self.here, _key(self.here, question), (seen, answer))

    def recall(self, question: str) -> object:
        """The remembered answer, or None. Then what it looked at need not be looked at again."""
        here = self.here
        if not (found := memo.recall(here, _key(here, question))):
            return None
        (log, targets, tops, signs), answer = found
        if log != self.log:
            return None
        for name, top in tops.items():
            worktree = worktree_named(here, name)
            if top != (worktree.top if worktree else ""):
                return None
            if worktree and name in signs and self.sign(worktree) != signs[name]:
                return None
        same = all(refs.targets(here, target) == tips for target, tips in targets.items())
        return answer if same else None


def _key(here: Worktree, question: str) -> str:
    return f"answer {here.top} {question}"


def _stamp(here: Worktree) -> str:
    return f"{files.log_stamp(here.store)} {team.stamp(here.store)}"
