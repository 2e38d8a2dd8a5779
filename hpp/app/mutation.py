"""Whether the checks notice faults that are put into a copy of the code."""

import os
import posixpath
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypedDict

from hpp import text
from hpp.app import measures, workspaces
from hpp.app.assessor import Assessor, changed_paths
from hpp.app.project import Project
from hpp.app.workspaces import Live
from hpp.errors import Refusal, refuse, require
from hpp.evidence import generator
from hpp.evidence.process import cancel_on_signals
from hpp.evidence.trials import Fate, Trials, compile_error
from hpp.formats import documents, mutants_file
from hpp.protocol import gates
from hpp.protocol.config import Config
from hpp.protocol.frozen import Struct, evolve, field
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import config_in, item_named
from hpp.protocol.mutants import Mutant
from hpp.protocol.work import Change
from hpp.repo import contents, objects
from hpp.repo.locate import Worktree
from hpp.repo.replica import Replica
from hpp.repo.snapshot import snapshot
from hpp.secrets import scrub

_UNREADABLE = b"\0)]} hpp spoilt this file to see whether any check reads it\n"


class Tried(TypedDict):
    id: str
    file: str
    line: int | None
    find: str
    replace: str
    fate: Fate
    detail: str


class MutationReport(TypedDict):
    verdict: str
    # Whether this would meet a project's requirement.
    held: bool
    summary: str
    counts: dict[str, int]
    mutants: list[Tried]
    notes: list[str]


class Mutated(MutationReport):
    # None for mutants of the caller's choosing, whose result is not recorded.
    id: str | None
    required: bool
    next: str


class _Plan(Struct):
    mutants: list[Mutant] = field(default_factory=list)
    # Files from which no mutant could be made, because they do not compile.
    unusable: list[Tried] = field(default_factory=list)
    excused: int = 0

    def generate(self, path: str, content: bytes, lines: set[int] | None = None) -> None:
        try:
            mutants, excused = generator.generate(path, content, lines)
        except ValueError as error:
            why = f"the Python that runs hpp cannot compile this file: {error}"
            self.unusable.append(_tried(Mutant(path, path, "", ""), None, "invalid", why))
        else:
            self.mutants += mutants
            self.excused += excused


def mutate(
    project: Project,
    item: str | None = None,
    *,
    lane: str = "",
    live: Live = None,
    cancel: threading.Event | None = None,
) -> Mutated:
    """Try the project's declared mutants, or else ones made from the item's change, and record it.

    `sensitive` shows that the tests notice these faults, and nothing about any other.
    """
    assessor = Assessor(project)
    facts, actor = measures.subject(assessor, item, lane)
    assert facts.bytes
    found, now = facts.item, facts.bytes
    own = assessor.own_worktree(found)
    with workspaces.effort(project, found.id):
        objects.keep(own or project.here, now.change.base, now.change.tree)
        with workspaces.files_of(assessor, facts, live, cancel) as worktree:
            report = of_item(facts, worktree, live, cancel)
        measure = measures.measure_of(project, facts, "mutation", report)
        measures.record(project, found.id, measure, actor)
    required = "mutation" in facts.config.require.measurements
    step = measures.next_step(project, found.id)
    return {**report, "id": found.id, "required": required, "next": step}


def try_mutants(
    project: Project,
    item: str | None = None,
    *,
    mutants: str | None = None,
    generate: Sequence[str] = (),
    live: Live = None,
    cancel: threading.Event | None = None,
) -> Mutated:
    """Try mutants of the caller's choosing on this worktree. They count towards no gate."""
    with project.log.read() as ledger:
        config = config_in(ledger)
        if item is not None and item_named(ledger, item).worktree != project.here.name:
            message = f"chosen mutants are tried on this worktree, and {item} is in another"
            raise refuse("work-elsewhere", message, f"hpp status {item}")
    require(gates.checks_declared(config))
    plan, top = _Plan(mutants_file.load(mutants) if mutants else []), project.here.top
    for given in generate:
        path = os.path.relpath(os.path.realpath(given), top)
        if path.startswith("../") or not path.endswith(".py") or not os.path.isfile(given):
            raise refuse("bad-file", f"{given} is not a Python file in {top}", "ls")
        with open(given, "rb") as file:
            plan.generate(path, file.read())
    report = _try(config, project.here, snapshot(project.here).tree, plan, live, cancel)
    return {**report, "id": None, "required": False, "next": "hpp status"}


def of_item(
    facts: Facts, worktree: Worktree, live: Live, cancel: threading.Event | None
) -> MutationReport:
    """The worktree holds the item's bytes, and its change has been kept."""
    assert facts.bytes
    change, declared = facts.bytes.change, facts.config.require.mutants
    plan = _Plan(_declared(worktree, change, posixpath.normpath(declared)) if declared else [])
    if not declared:
        for path, lines in contents.changed_lines(worktree, change.base, change.tree).items():
            if generator.is_product_code(path):
                plan.generate(path, objects.read(worktree, change.tree, path) or b"", lines)
    report = _try(facts.config, worktree, change.tree, plan, live, cancel)
    if report["verdict"] == "no-mutants" and not declared:
        report["held"] = True
        report["summary"] = "the change has no Python outside its tests that can be mutated"
    return report


def _declared(worktree: Worktree, change: Change, path: str) -> list[Mutant]:
    """The item may edit the file, but one that it drops still counts for as long as it applies."""
    content = objects.read(worktree, change.tree, path)
    if content is None:
        raise documents.bad_file(path, "[require] names this file, but it is missing or ignored")
    mutants = mutants_file.parse(content, path)
    before = objects.read(worktree, change.base, path)
    earlier: list[Mutant] = []
    with suppress(Refusal):  # The item may be the one that mends the file.
        earlier = mutants_file.parse(before, path) if before and before != content else []
    for each in earlier:
        if each not in mutants:
            with suppress(ValueError):
                each.applied_to(objects.read(worktree, change.tree, each.file) or b"")
                mutants.append(evolve(each, id=f"{each.id} (as in the base)"))
    return mutants


def _try(
    config: Config,
    worktree: Worktree,
    tree: str,
    plan: _Plan,
    live: Live,
    cancel: threading.Event | None,
) -> MutationReport:
    def show(output: bytes) -> None:
        with suppress(OSError):
            if live:
                live(output)

    def say(words: str) -> None:
        show(f"{text.line(words)}\n".encode(errors="replace"))

    tried = list(plan.unusable)
    notes = [f"excused by `pragma: no mutate`: {plan.excused}"] if plan.excused else []
    if not plan.mutants:
        return _report(tried, "", notes)
    with cancel_on_signals(cancel or threading.Event()) as stop, _replica(worktree) as replica:
        trials = Trials(config.checks, replica.original, replica.top, stop)
        say(f"mutation: a clean run in a copy, then {len(plan.mutants)} with a mutant each")
        no_control = trials.control(show)
        for number, mutant in enumerate([] if no_control else plan.mutants, 1):
            if not stop.is_set():
                tried.append(_try_one(trials, replica, mutant))
                say(f"[{number}/{len(plan.mutants)}] {tried[-1]['fate']}: {mutant.id}")
        notes += _unread_files(trials, replica, tried, stop.is_set)
    if stop.is_set():
        raise refuse("check-interrupted", "the mutants were not all tried", "hpp resume")
    if (after := snapshot(worktree).tree) != tree:
        moved = text.listed(changed_paths(worktree, tree, after))
        raise refuse("tree-moved", f"changed while the mutants ran: {moved}", "hpp resume")
    return _report(tried, no_control, notes)


@contextmanager
def _replica(worktree: Worktree) -> Iterator[Replica]:
    try:
        with tempfile.TemporaryDirectory(prefix="hpp-mutants-", ignore_cleanup_errors=True) as path:
            yield Replica(worktree, os.path.realpath(path))
    except OSError as error:
        message = f"cannot work in a copy of {worktree.top}: {error}. TMPDIR says where it is made"
        raise refuse("copy-failed", message, "df -h") from error


def _try_one(trials: Trials, replica: Replica, mutant: Mutant) -> Tried:
    replica.reset()
    try:
        clean = replica.read(mutant.file)
        content, line = mutant.applied_to(clean)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        return _tried(mutant, None, "invalid", f"it does not apply to {mutant.file}: {why}")
    known = mutant.file.endswith(".py") and not compile_error(mutant.file, clean)
    if known and (fault := compile_error(mutant.file, content)):
        return _tried(mutant, line, "invalid", f"it does not compile: {fault}")
    replica.write(mutant.file, content)
    return _tried(mutant, line, *trials.judge(compiles=known))


def _unread_files(
    trials: Trials, replica: Replica, tried: list[Tried], stopped: Callable[[], bool]
) -> Iterator[str]:
    """Tells weak tests from checks that never load the copy's file at all."""
    survived = {each["file"] for each in tried if each["fate"] == "survived"}
    for path in sorted(survived - {each["file"] for each in tried if each["fate"] == "killed"}):
        if stopped():
            return
        replica.reset()
        replica.write(path, _UNREADABLE)
        if trials.judge(compiles=False)[0] == "survived":
            yield f"no check loads {path}: no test uses it, or they use an installed copy of it"


def _tried(mutant: Mutant, line: int | None, fate: Fate, detail: str) -> Tried:
    return {
        "id": scrub(mutant.id),
        "file": mutant.file,
        "line": line,
        "find": scrub(mutant.find)[:200],
        "replace": scrub(mutant.replace)[:200],
        "fate": fate,
        "detail": scrub(detail),
    }


def _report(tried: list[Tried], no_control: str, notes: list[str]) -> MutationReport:
    survivors = [each["id"] for each in tried if each["fate"] == "survived"]
    undecided = [each for each in tried if each["fate"] in ("invalid", "not-run")]
    of = f"of {len(tried)} mutants"
    if no_control:
        verdict, summary = "no-control", f"in a copy with no mutant, {no_control}"
    elif survivors:
        verdict = "blind-spots"
        summary = f"the tests miss {len(survivors)} {of}: {text.listed(survivors, 5)}"
    elif undecided:
        verdict, first = "incomplete", undecided[0]
        summary = f"{len(undecided)} {of} could not be tried; {first['id']}: {first['detail']}"
    elif tried:
        verdict, summary = "sensitive", f"the tests notice {len(tried)} {of}"
    else:
        verdict, summary = "no-mutants", "there is no mutant to try"
    return {
        "verdict": verdict,
        "held": verdict == "sensitive",
        "summary": summary,
        "counts": dict(Counter(each["fate"] for each in tried)),
        "mutants": tried,
        "notes": notes,
    }
