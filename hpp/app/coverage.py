"""Which acceptance criteria are cited by a test that ran and passed.

A citation is the word of the test's author. It does not show that the test checks the criterion.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from hpp import text
from hpp.app import measures
from hpp.app.assessor import Assessor
from hpp.app.project import Project
from hpp.errors import refuse
from hpp.evidence import citations, junit
from hpp.evidence.citations import Citation, Definition
from hpp.formats import spec_file
from hpp.formats.documents import bad_file
from hpp.protocol.gates import Facts
from hpp.protocol.work import Spec
from hpp.repo import contents, objects
from hpp.secrets import scrub


class Cited(TypedDict):
    id: str
    text: str
    # passed, failed, not-run or uncited; with no report to go by, cited or uncited.
    status: str
    tests: list[str]


class CoverageReport(TypedDict):
    held: bool
    summary: str
    criteria: list[Cited]
    covered: list[str]
    orphans: list[str]
    unknown: list[str]
    executed: list[str]
    failed: list[str]
    cited_not_run: list[str]
    stale_sources: list[str]


class Covered(CoverageReport):
    id: str | None
    next: str | None


def item_coverage(project: Project, item: str | None = None, *, lane: str = "") -> Covered:
    """Judge the run that is recorded for the item's present bytes, and record the result."""
    facts, actor = measures.subject(Assessor(project), item, lane)
    name = facts.item.id
    report = of_item(project, facts)
    measures.record(project, name, measures.measure_of(project, facts, "coverage", report), actor)
    return {**report, "id": name, "next": measures.next_step(project, name)}


def of_item(project: Project, facts: Facts) -> CoverageReport:
    spec = facts.item.spec
    if not facts.evidence:
        message = "the checks have not run on these bytes"
        raise refuse("no-evidence", message, f"hpp evidence run {spec.id}")
    run = facts.evidence.run
    blobs = [project.log.blobs.get(each.cases_blob) for each in run.results if each.cases_blob]
    cases = [case for blob in blobs for case in json.loads(blob).items()]
    defined = list(_defined_in_tree(project, run.change.tree, spec.id))
    found = [each for each in citations.citations(defined, cases, "") if each.item == spec.id]
    report = _report([spec], found, ran=True)
    if spec.acceptance and not blobs:
        report["summary"] = "no check gave a test report to find citations in: set `junit` on one"
    return report


def _defined_in_tree(project: Project, tree: str, item: str) -> Iterator[Definition]:
    here = project.here
    citing = set(map(os.path.basename, contents.paths_with(here, tree, "*.py", "[spec", item)))
    # Namesakes are read too, or a test of theirs could pass for one that never ran.
    for path in contents.paths(here, tree) if citing else ():
        if os.path.basename(path) in citing:
            with suppress(ValueError):  # Such a file cites nothing, which passes no gate.
                yield from citations.definitions(path, objects.read(here, tree, path) or b"")


def spec_coverage(spec: str, *, tests: Sequence[str] = (), reports: Sequence[str] = ()) -> Covered:
    """The same question for files of the caller's choosing. It counts towards no gate."""
    specs, defined, cases = spec_file.load(spec), [], []
    path = Path()
    try:
        for path in dict.fromkeys(file for each in tests for file in _python_files(each)):
            defined += citations.definitions(os.path.abspath(path), path.read_bytes())
        for path in map(Path, reports):
            cases += junit.parse(path.read_bytes())
    except (OSError, ValueError) as error:
        raise bad_file(str(path), str(getattr(error, "strerror", error))) from error
    written = min(map(os.path.getmtime, reports), default=float("inf"))
    citing = {each.path for each in defined if each.cited}
    stale = sorted(os.path.relpath(each) for each in citing if os.path.getmtime(each) > written)
    found = citations.citations(defined, cases, os.getcwd())
    return {**_report(specs, found, ran=bool(reports), stale=stale), "id": None, "next": None}


def _python_files(given: str) -> Iterator[Path]:
    if not os.path.isdir(given):
        yield Path(given)
    for folder, folders, files in os.walk(given):
        folders[:] = sorted(each for each in folders if each[0] != "." and each != "site-packages")
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".py"))


def _report(
    specs: Sequence[Spec], found: list[Citation], *, ran: bool, stale: Sequence[str] = ()
) -> CoverageReport:
    # An id outranks a position, so the ids come second.
    places = [(spec, n, each) for spec in specs for n, each in enumerate(spec.acceptance, 1)]
    known = {(spec.id, str(n)): (spec.id, n) for spec, n, _ in places}
    known |= {(spec.id, each.id): (spec.id, n) for spec, n, each in places if each.id}
    citing: dict[tuple[str, int] | None, list[Citation]] = {}
    for each in found:
        citing.setdefault(known.get((each.item, each.criterion)), []).append(each)
    criteria = [
        _cited(f"{spec.id}/{each.id or n}", each.text, citing.get((spec.id, n), []), ran)
        for spec, n, each in places
    ]

    def those(*statuses: str) -> list[str]:
        return [each["id"] for each in criteria if each["status"] in statuses]

    unknown = sorted({scrub(f"{each.item}/{each.criterion}") for each in citing.get(None, [])})
    gaps = {
        "no test cites": [f"[spec: {each}]" for each in those("uncited")],
        "a failing test cites": those("failed"),
        "no test that ran cites": those("not-run"),
        "cited, but no criterion:": unknown,
        "edited since the report:": list(stale),
    }
    faults = [f"{words} {text.listed(names, 5)}" for words, names in gaps.items() if names]
    if not criteria:
        faults.append("there is no acceptance criterion to cite: add one with `hpp work edit`")
    whole = f"{'a passing' if ran else 'a'} test cites each of the {len(criteria)} criteria"
    return {
        "held": not faults,
        "summary": "; ".join(faults) or whole,
        "criteria": criteria,
        "covered": those("cited", "passed", "failed", "not-run"),
        "orphans": those("uncited"),
        "unknown": unknown,
        "executed": those("passed"),
        "failed": those("failed"),
        "cited_not_run": those("not-run"),
        "stale_sources": list(stale),
    }


def _cited(name: str, words: str, citing: list[Citation], ran: bool) -> Cited:
    statuses = {each.status for each in citing}
    status = next((each for each in ("failed", "passed") if each in statuses), "not-run")
    status = "uncited" if not citing else status if ran else "cited"
    return {"id": name, "text": words, "status": status, "tests": [each.test for each in citing]}
