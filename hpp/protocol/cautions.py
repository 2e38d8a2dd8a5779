"""What a checker and an approver are told, beyond what the gates demand."""

import re
from collections.abc import Iterable, Iterator

from hpp import text
from hpp.protocol import config, gates
from hpp.protocol.actors import usual_families
from hpp.protocol.frozen import Frozen
from hpp.protocol.gates import Facts

_TESTS = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[._](test|spec)\.\w+$|Tests?\.\w+$"
)
_CHECK_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py"
    r"|(GNU)?[Mm]akefile|[Jj]ustfile|package\.json|(jest|vitest)\.config\.\w+|Cargo\.toml|pom\.xml"
    r"|build\.gradle(\.kts)?|sitecustomize\.py|pytest\.py|\.gitignore|\.gitattributes)$"
)
_CACHES = re.compile(r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis)/")


class Caution(Frozen):
    code: str
    message: str


def cautions(facts: Facts, newly_ignored: Iterable[str], conflicted: list[str]) -> list[Caution]:
    found = [*_history(facts), *_counts(facts), *_paths(facts), *dict.fromkeys(_checkers(facts))]
    if hidden := [path for path in newly_ignored if not _CACHES.search(path)]:
        message = f"ignored by git and new since the start: {text.listed(hidden)}"
        found.append(Caution("new-ignored-paths", message))
    if conflicted:
        message = f"adds conflict markers: {text.listed(conflicted)}"
        found.append(Caution("conflict-markers", message))
    return found


def _history(facts: Facts) -> Iterator[Caution]:
    for verdict in facts.item.verdicts:
        if not verdict.passed:
            remarks = verdict.review.reasons()
            yield Caution("earlier-fail", f"{verdict.checker} failed this item: {remarks}")
    for each in facts.item.meddlings:
        message = f"changed while {each.checker} was checking: {text.listed(each.paths)}"
        yield Caution("checker-edited", message)
    if skipped := [commit[:12] for commit in facts.item.skipped]:
        message = f"--base left these commits out of the change: {text.listed(skipped)}"
        yield Caution("skipped-commits", message)


def _counts(facts: Facts) -> Iterator[Caution]:
    if not facts.evidence:
        return
    run, before = facts.evidence.run, facts.item.baseline
    if facts.evidence.failed_before:
        yield Caution("passed-after-failing", "the checks failed on these very bytes before")
    for result in run.results:
        if result.tests is None:
            message = f"the check {result.name} gave no test report, so only its exit code counts"
            yield Caution("no-test-report", message)
    executed, skipped = (run.tests.executed, run.tests.skipped) if run.tests else (0, 0)
    if before and executed < before.executed:
        message = f"fewer tests ran than before the work: {executed}, down from {before.executed}"
        yield Caution("fewer-tests", message)
    if skipped > (before.skipped if before else 0):
        was = f"up from {before.skipped}" if before else "with no earlier run to compare"
        yield Caution("newly-skipped", f"skipped tests: {skipped}, {was}")


def _paths(facts: Facts) -> Iterator[Caution]:
    paths, added = (facts.bytes.paths, set(facts.bytes.added)) if facts.bytes else ((), set())
    words = {
        word.removeprefix("./")
        for check in facts.config.checks.values()
        for argument in check.run
        for word in (argument, *argument.split())
    }
    if tests := [path for path in paths if path not in added and _TESTS.search(path)]:
        yield Caution("tests-edited", f"edits or deletes tests: {text.listed(tests)}")
    if scripts := [path for path in paths if path in words or _CHECK_SETTINGS.search(path)]:
        yield Caution("checks-edited", f"changes how the checks run: {text.listed(scripts)}")
    if config.FILE in paths:
        message = f"changes {config.FILE}: all of it but approvers takes effect once verified"
        yield Caution("rules-edited", message)


def _checkers(facts: Facts) -> Iterator[Caution]:
    passes = gates.valid_passes(facts)
    for verdict in passes:
        if not verdict.review.shown:
            message = f"{verdict.checker} passed this change without having hpp show it"
            yield Caution("verdict-unseen", message)
    for actor in [*facts.item.makers, *(verdict.checker for verdict in passes)]:
        if actor.scripted:
            yield Caution("scripted-agent", f"{actor} is a script that stands in for a model")
        usual = usual_families(actor.sessions)
        if usual and actor.family not in usual:
            message = f"{actor} worked from a host that usually runs {usual[0]} models"
            yield Caution("unusual-host", message)
