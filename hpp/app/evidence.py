"""Running the declared checks on an item's bytes, and looking at what they showed."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypedDict

from hpp.app import measures, rules, workspaces
from hpp.app.assessor import Assessor, changed_paths
from hpp.app.progress import ItemStatus, item_status
from hpp.app.project import Project
from hpp.app.workspaces import Live
from hpp.errors import Refusal, Unmet, listing, refuse, require
from hpp.evidence.check import hash_file, run_check
from hpp.protocol import canonical, events, gates
from hpp.protocol.actors import Actor
from hpp.protocol.config import Config, Measurement
from hpp.protocol.frozen import asdict, evolve
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import Ledger, evidence_on, item_named
from hpp.protocol.records import Evidence, Item, Measure, clone_of
from hpp.protocol.runs import CheckResult
from hpp.protocol.standing import under_way
from hpp.protocol.work import Change, Run
from hpp.repo import objects
from hpp.repo.locate import Worktree, worktree_named
from hpp.repo.snapshot import Snapshot, snapshot
from hpp.store.races import decides
from hpp.store.writer import Writer

_MOST_TOUCHED = 200


class Ran(ItemStatus):
    passed: bool
    checks: list[dict[str, Any]]
    notes: list[str]


class Shown(TypedDict):
    id: str
    tree: str
    time: str
    # Whether the run was on the bytes that the item has now.
    current: bool
    checks: list[dict[str, Any]]


class Verification(TypedDict):
    id: str
    valid: bool
    tree: str


def run_evidence(
    project: Project,
    item: str | None = None,
    *,
    lane: str = "",
    live: Live = None,
    cancel: threading.Event | None = None,
) -> Ran:
    """Run every check and record the run, whatever it shows. `passed`: the gate now holds.

    Once the checks pass, it also takes the measurements that the project requires.
    """
    assessor = Assessor(project)
    facts, actor = measures.subject(assessor, item, lane)
    assert facts.bytes
    found, now, config = facts.item, facts.bytes, facts.config
    own = assessor.own_worktree(found)
    with workspaces.effort(project, found.id):
        objects.keep(own or project.here, now.change.base, now.change.tree)
        unshared = _begin(assessor, facts, actor)
        with workspaces.files_of(assessor, facts, live, cancel) as worktree:
            # Another clone has no say in the ignore rules under which the maker's tree was taken.
            theirs = facts.evidence if clone_of(found.worktree) else None
            ignore_rules = now.ignore_rules or (theirs.run.ignore_rules if theirs else "")
            later = Assessor(project)
            run = measure(
                project, config, worktree, now.change, ignore_rules, live, cancel, later.snapshot
            )
            facts = evolve(facts, evidence=Evidence(found.id, "", run), interrupted=False)
            taken, notes = _required_measures(project, facts, worktree, live, cancel)
        unmet = _record(project, facts, taken, actor)
    # Mutants take long enough for the files to have moved on.
    after = item_status(project, found.id, assessor=Assessor(project) if taken else later)
    if unmet:
        after.update({"unmet": listing(unmet), "why": unmet[0].message, "next": unmet[0].fix})
    notes += filter(None, [rules.drift(config, own.top) if own else None, unshared])
    return {**after, "passed": not unmet, "checks": checks_of(run), "notes": notes}


@decides
def _begin(assessor: Assessor, facts: Facts, actor: Actor) -> str | None:
    """In a team the bytes go to the other clones too. If they cannot, this says why."""
    assert facts.bytes
    name = facts.item.id
    with assessor.project.log.write() as writer:
        item = item_named(writer.ledger, name)
        assessor.project.worker_on(writer.ledger, item, actor.lane)
        _close_interrupted(writer, item, facts.config)
        writer.add(events.EffortBegun("evidence", facts.bytes.change), name, actor)
        if not writer.member.remote or not facts.bytes.folder:
            return None
        with suppress(Refusal):
            workspaces.save(assessor, writer, item, actor, "")
        saved = item_named(writer.ledger, name).checkpoint
    shared = saved and saved.shared and saved.tree == facts.bytes.change.tree
    return None if shared else workspaces.unshared_note(item)


def _required_measures(
    project: Project, facts: Facts, worktree: Worktree, live: Live, cancel: threading.Event | None
) -> tuple[list[Measure], list[str]]:
    """The new measures, and what to tell the user of them."""
    required = facts.config.require.measurements
    if not required or any(gates.fresh_evidence(_requiring(facts))):
        return [], []
    from hpp.app import coverage, mutation

    taken, notes = [], []
    # Coverage is read from this very run. Mutants are slow, so they come last and are tried once.
    if "coverage" in required:
        taken.append(
            measures.measure_of(project, facts, "coverage", coverage.of_item(project, facts))
        )
    untried = "mutation" in required and any(gates.fresh_evidence(_requiring(facts, "mutation")))
    if untried and all(each.held for each in taken):
        try:
            report = mutation.of_item(facts, worktree, live, cancel)
        except Refusal as refusal:
            notes.append(f"mutation: {refusal}")
        else:
            taken.append(measures.measure_of(project, facts, "mutation", report))
            notes += report["notes"]
    return taken, [*(f"{each.kind}: {each.summary}" for each in taken if each.held), *notes]


def _requiring(facts: Facts, *kinds: Measurement) -> Facts:
    requirements = evolve(facts.config.require, measurements=kinds)
    return evolve(facts, config=evolve(facts.config, require=requirements))


@decides
def _record(project: Project, facts: Facts, taken: list[Measure], actor: Actor) -> list[Unmet]:
    """Log the run as what the gate makes of it, and return what the gate still needs."""
    assert facts.evidence
    name = facts.item.id
    with project.log.write() as writer:
        require(under_way(item_named(writer.ledger, name)))
        for each in taken:
            writer.add(events.Measured(each), name, actor)
        item = evolve(facts.item, measures=item_named(writer.ledger, name).measures)
        unmet = list(gates.fresh_evidence(evolve(facts, item=item)))
        kind = events.EvidenceFailed if unmet else events.EvidenceRecorded
        writer.add(kind(facts.evidence.run), name, actor)
    return unmet


def measure(
    project: Project,
    config: Config,
    worktree: Worktree,
    change: Change,
    ignore_rules: str,
    live: Live,
    cancel: threading.Event | None = None,
    look: Callable[[Worktree], Snapshot] = snapshot,
) -> Run:
    """Run the checks in a worktree that should hold `change.tree` before and after."""
    results: list[CheckResult] = []
    for name, check in config.checks.items():
        if results and results[-1].outcome == "interrupted":
            results.append(CheckResult(name, check.run, "interrupted"))
            continue
        with project.log.writable():
            keep = project.log.blobs.put
            results.append(
                run_check(name, check, worktree.top, keep=keep, live=live, cancel=cancel)
            )
    after = look(worktree).tree
    touched = changed_paths(worktree, change.tree, after) if after != change.tree else []
    digest = canonical.digest(config.checks)
    return Run(change, digest, ignore_rules, tuple(results), after, tuple(touched[:_MOST_TOUCHED]))


def checks_of(run: Run) -> list[dict[str, Any]]:
    return [asdict(result) for result in run.results]


def show_evidence(
    project: Project, item: str | None = None, *, assessor: Assessor | None = None
) -> Shown:
    """The run on the item's bytes or, if there is none, its last run, with the kept output."""
    with project.log.read() as ledger:
        found = project.item(ledger, item)
        evidence, current = _latest(assessor or Assessor(project), ledger, found)
    checks = checks_of(evidence.run)
    for check in checks:
        check["output"] = project.log.blobs.shown(check["output_blob"]).decode(errors="replace")
    tree = evidence.run.change.tree
    return {
        "id": found.id,
        "tree": tree,
        "time": evidence.time,
        "current": current,
        "checks": checks,
    }


def verify_evidence(project: Project, item: str | None = None) -> Verification:
    """Refuses unless the evidence gate holds and the kept output and the artifacts are as recorded.

    It runs nothing, so it does not show that the checks would pass again.
    """
    assessor = Assessor(project)
    with project.log.read() as ledger:
        found = project.item(ledger, item)
        unmet: list[Unmet] = []
        if not found.verified:
            require(under_way(found))
            unmet += gates.fresh_evidence(assessor.facts(ledger, found))
        try:
            evidence, current = _latest(assessor, ledger, found)
        except Refusal as refusal:
            raise Refusal(*unmet or refusal.unmet) from None
    for result in evidence.run.results:
        for blob in filter(None, (result.output_blob, result.cases_blob)):
            try:
                project.log.blobs.get(blob)
            except Refusal as refusal:
                unmet += refusal.unmet
    if current and not found.pinned and (worktree := worktree_named(project.here, found.worktree)):
        unmet += _changed_artifacts(evidence, worktree)
    require(unmet)
    return {"id": found.id, "valid": True, "tree": evidence.run.change.tree}


def _changed_artifacts(evidence: Evidence, worktree: Worktree) -> list[Unmet]:
    unmet = []
    for artifact in (each for result in evidence.run.results for each in result.artifacts):
        try:
            same = hash_file(f"{worktree.top}/{artifact.path}") == (artifact.size, artifact.sha256)
        except OSError:
            same = False
        if not same:
            message = f"{artifact.path} is missing or is not the file that the checks made"
            unmet.append(Unmet("artifact-changed", message, f"hpp evidence run {evidence.item}"))
    return unmet


def _latest(assessor: Assessor, ledger: Ledger, item: Item) -> tuple[Evidence, bool]:
    pinned = item.pinned and evidence_on(ledger, item.id, item.pinned.tree)
    if current := pinned or assessor.facts(ledger, item).evidence:
        return current, True
    if last := evidence_on(ledger, item.id, item.last_run_tree):
        return last, False
    message = f"the checks have never run for {item.id}"
    raise refuse("no-evidence", message, f"hpp evidence run {item.id}")


def _close_interrupted(writer: Writer, item: Item, config: Config) -> None:
    """We hold the item's lock, so a run that is still open in the log was killed."""
    require(under_way(item))
    ours = item.intent if item.intent and not item.intent.clone else None
    if ours and ours.effort == "evidence" and (change := ours.change):
        results = (
            CheckResult(name, check.run, "interrupted") for name, check in config.checks.items()
        )
        run = Run(change, canonical.digest(config.checks), "", tuple(results), change.tree)
        writer.add(events.EvidenceFailed(run), item.id)
