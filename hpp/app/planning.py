"""Adding and changing work items."""

from collections.abc import Sequence
from typing import TypedDict

from hpp.app.ordering import unknown_dependency
from hpp.app.project import Project
from hpp.app.rules import in_force, readable_in, writing
from hpp.errors import refuse, require
from hpp.formats import spec_file
from hpp.protocol import graph
from hpp.protocol.events import WorkAdded, WorkEdited, WorkEnded
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger, item_named
from hpp.protocol.records import Item
from hpp.protocol.standing import still_open
from hpp.protocol.work import Criterion, Spec, spec_of
from hpp.repo import refs
from hpp.secrets import scrub
from hpp.store import team
from hpp.store.races import decides


class Planned(TypedDict):
    id: str
    spec_sha256: str
    next: str


class Imported(TypedDict):
    items: list[str]
    added: list[str]
    changed: list[str]
    unchanged: int
    # Verified or ended items that the file describes differently. They stay as they are.
    closed: list[str]
    next: str


@decides
def add_work(
    project: Project,
    item: str,
    title: str,
    *,
    accept: Sequence[str] = (),
    after: Sequence[str] = (),
    scope: Sequence[str] = (),
    tier: str = "",
) -> Planned:
    spec = _scrubbed(spec_of(item, title, map(Criterion, accept), scope, after, tier))
    _require_no_team_to_join(project)
    with writing(project) as writer:
        if writer.ledger.get(Item, item):
            raise refuse("item-exists", f"there is already an item {item}", f"hpp work show {item}")
        _check_dependencies(writer.ledger, {item: spec})
        writer.add(WorkAdded(spec), item, project.caller())
    return _planned(project, spec)


@decides
def edit_work(
    project: Project,
    item: str,
    *,
    title: str | None = None,
    accept: Sequence[str] | None = None,
    after: Sequence[str] | None = None,
    scope: Sequence[str] | None = None,
    tier: str | None = None,
) -> Planned:
    """What is given replaces what was there. A pass or an approval does not outlive its spec."""
    with writing(project) as writer:
        found = item_named(writer.ledger, item)
        require(still_open(found))
        old = found.spec
        spec = spec_of(
            item,
            old.title if title is None else title,
            old.acceptance if accept is None else map(Criterion, accept),
            old.scope if scope is None else scope,
            old.depends_on if after is None else after,
            old.tier if tier is None else tier,
        )
        spec = _scrubbed(spec)
        _order(writer.ledger, {item: spec})
        if spec != old:
            writer.add(WorkEdited(spec), item, project.caller())
    return _planned(project, spec)


@decides
def cancel_work(project: Project, item: str, reason: str = "") -> Planned:
    """The item leaves the board. Its files and commits stay where they are."""
    with writing(project) as writer:
        found = item_named(writer.ledger, item)
        require([*still_open(found), *project.not_a_rival(writer.ledger, found)])
        writer.add(WorkEnded("cancelled", scrub(reason)), item, project.caller())
    return {"id": item, "spec_sha256": found.spec.digest, "next": "hpp status"}


def import_work(project: Project, path: str) -> Imported:
    """All or nothing, and safe to repeat. Items that the file does not name are left alone."""
    specs = {spec.id: _scrubbed(spec) for spec in spec_file.load(path)}
    _require_no_team_to_join(project)
    return _import(project, specs)


def _require_no_team_to_join(project: Project) -> None:
    """Until its first item a clone can join with nothing to give up, so the remote is asked then.

    A clone does not fetch the team's ref. One whose rules never were on the remote asks nothing.
    """
    here = project.here
    with project.log.read() as ledger:
        if ledger.count(Item) or team.member(here.store).ever_joined:
            return
        target = in_force(project, ledger).target
    from hpp.repo import remotes, team_ref

    remote = remotes.usual(here)
    tip = refs.targets(here, target).get(f"refs/remotes/{remote}/{target}")
    if remote and tip and readable_in(here, tip) and team_ref.is_on(here, remote):
        message = f"{remote} has a team's log, and this would begin a separate one"
        raise refuse("team-exists", message, "hpp team join")


@decides
def _import(project: Project, specs: dict[str, Spec]) -> Imported:
    result: Imported = {
        "items": list(specs),
        "added": [],
        "changed": [],
        "unchanged": 0,
        "closed": [],
        "next": "hpp status",
    }
    actor = project.caller()
    with writing(project) as writer:
        for name in _order(writer.ledger, specs):
            spec, known = specs[name], writer.ledger.get(Item, name)
            if not known:
                writer.add(WorkAdded(spec), name, actor)
                result["added"].append(name)
            elif (known.spec.digest, known.spec.tier) == (spec.digest, spec.tier):
                result["unchanged"] += 1
            elif any(still_open(known)):
                result["closed"].append(name)
            else:
                writer.add(WorkEdited(spec), name, actor)
                result["changed"].append(name)
    return result


def _planned(project: Project, spec: Spec) -> Planned:
    from hpp.app.progress import item_status

    return {
        "id": spec.id,
        "spec_sha256": spec.digest,
        "next": item_status(project, spec.id)["next"],
    }


def _scrubbed(spec: Spec) -> Spec:
    criteria = tuple(Criterion(scrub(each.text), each.id) for each in spec.acceptance)
    return evolve(spec, title=scrub(spec.title), acceptance=criteria)


def _check_dependencies(ledger: Ledger, specs: dict[str, Spec]) -> None:
    for spec in specs.values():
        for name in spec.depends_on:
            if name == spec.id:
                graph.waves({name: [name]})
            if name not in specs and not ledger.get(Item, name):
                known = [*list(specs)[:2000], *ledger.keys_near(Item, name)]
                raise unknown_dependency(spec, name, known)


def _order(ledger: Ledger, specs: dict[str, Spec]) -> list[str]:
    """The specs' ids, dependencies first. A cycle may also run through items already in the log."""
    _check_dependencies(ledger, specs)
    needs = {name: spec.depends_on for name, spec in specs.items()}
    pending = [name for names in needs.values() for name in names]
    while pending:
        if (name := pending.pop()) not in needs:
            needs[name] = item_named(ledger, name).spec.depends_on
            pending += needs[name]
    return [name for wave in graph.waves(needs) for name in wave if name in specs]
