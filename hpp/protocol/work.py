"""What is asked for, and what was made, measured and judged."""

import re
from collections.abc import Iterable
from typing import Literal

from hpp.errors import refuse
from hpp.protocol import scope
from hpp.protocol.actors import Actor
from hpp.protocol.canonical import digest
from hpp.protocol.frozen import Frozen
from hpp.protocol.runs import CheckResult, Tests

Severity = Literal["high", "medium", "low"]
Origin = Literal["run", "session", "declared"]

LONGEST_NAME = 60
TIERS = ("economy", "balanced", "frontier")
EMPTY_CHANGE = digest([])


def checked_name(name: str, what: str) -> str:
    """Names go into refs, folder names and printed commands, so they must be safe in all three."""
    plain = re.fullmatch(r"\w[\w.-]*", name) and not re.search(r"\.\.|\.$|\.lock$", name)
    if not plain or len(name) > LONGEST_NAME:
        raise refuse(
            "bad-name",
            f"{name!r} cannot be {what}: use up to {LONGEST_NAME} letters, digits, '_', '-' and"
            " single dots, starting with a letter or digit",
            "hpp --help",
        )
    return name


class Criterion(Frozen):
    text: str
    id: str = ""


class Spec(Frozen):
    id: str
    title: str
    acceptance: tuple[Criterion, ...] = ()
    scope: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    tier: str = ""

    @property
    def digest(self) -> str:
        """The tier only routes work, and the order of globs and dependencies means nothing."""
        criteria = [[each.id, each.text] for each in self.acceptance]
        return digest([self.id, self.title, criteria, sorted(self.scope), sorted(self.depends_on)])


def spec_of(
    name: str,
    title: str,
    acceptance: Iterable[Criterion] = (),
    globs: Iterable[str] = (),
    depends_on: Iterable[str] = (),
    tier: str = "",
) -> Spec:
    """A spec from what a user gave, in the one form that its digest is taken from."""
    if not title.strip():
        raise refuse("bad-title", f"the title of {name} is empty", "hpp work add --help")
    if tier and tier not in TIERS:
        message = f"the tier {tier!r} is not one of {', '.join(TIERS)}"
        raise refuse("bad-tier", message, "hpp work add --help")
    return Spec(
        checked_name(name, "an item's id"),
        title.strip(),
        tuple(each for each in acceptance if each.text.strip()),
        tuple(dict.fromkeys(map(scope.normal, globs))),
        tuple(dict.fromkeys(depends_on)),
        tier,
    )


class Change(Frozen):
    """From a base commit ("" before the first commit) to a tree."""

    base: str
    tree: str
    digest: str


class Run(Frozen):
    """Evidence: one run of the declared checks."""

    change: Change
    checks_digest: str
    ignore_rules: str
    results: tuple[CheckResult, ...]
    tree_after: str
    touched: tuple[str, ...] = ()

    @property
    def tests(self) -> Tests | None:
        counts = [result.tests for result in self.results if result.tests]
        if not counts:
            return None
        return Tests(
            sum(each.passed for each in counts),
            sum(each.failed for each in counts),
            sum(each.skipped for each in counts),
        )


class Finding(Frozen):
    claim: str
    severity: Severity = "medium"
    file: str = ""
    line: int | None = None
    code: str = ""
    evidence: tuple[str, ...] = ()
    fix: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"[{self.severity}] {place}{': ' if place else ''}{self.claim}"


def passes(verdict: str, findings: Iterable[Finding]) -> bool:
    return verdict == "pass" and not any(each.severity == "high" for each in findings)


class Review(Frozen):
    """A checker's answer about one change."""

    change: Change
    spec: str
    origin: Origin
    shown: bool = False
    note: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def all_findings(self) -> list[Finding]:
        return [*([Finding(self.note)] if self.note else []), *self.findings]

    @property
    def remarks(self) -> list[str]:
        return [*filter(None, [self.note]), *map(str, self.findings)]

    def reasons(self, most: int | None = None) -> str:
        return "; ".join(self.remarks[:most]) or "no reason given"


class Verdict(Frozen):
    seq: int
    passed: bool
    checker: Actor
    review: Review
    withdrawn: bool = False
