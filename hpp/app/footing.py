"""What an item would be built on, if it were started now."""

from collections.abc import Iterator
from shlex import quote

from hpp.app.assessor import Assessor, changed_paths
from hpp.app.project import current_item
from hpp.errors import Unmet, refuse, require
from hpp.protocol.frozen import Frozen, evolve
from hpp.protocol.gates import commit_command
from hpp.protocol.ledger import Ledger, config_in, evidence_on, successor
from hpp.protocol.manifest import reaches
from hpp.protocol.records import STARTED, Item, Landmark
from hpp.protocol.standing import Standing
from hpp.protocol.work import Change
from hpp.repo import history, objects, refs
from hpp.repo.git import git_text
from hpp.repo.locate import Worktree, branch


class Work(Frozen):
    """A dependency's change, and the commit that has it ("" while it is uncommitted)."""

    item: Item
    change: Change
    commit: str
    folder: str | None = None


def dependencies(assessor: Assessor, ledger: Ledger, item: Item) -> tuple[Standing, ...]:
    needs = (successor(ledger, name) for name in item.spec.depends_on)
    return tuple(assessor.standing(ledger, need) for need in needs)


def work_of(standings: tuple[Standing, ...]) -> list[Work]:
    """The work of those that are far enough along to build on."""
    found = []
    for standing in standings:
        item, now = standing.facts.item, standing.facts.bytes
        if item.verified and item.pinned:
            found.append(Work(item, item.pinned, item.commit))
        elif now and reaches(standing.state, "checked"):
            found.append(Work(item, now.change, now.commit, now.folder))
    return found


def uncommitted(needed: list[Work]) -> Iterator[Unmet]:
    for work in needed:
        if work.commit:
            continue
        message = f"the work of {work.item.id} is not committed"
        if work.folder:
            fix = commit_command(work.folder, work.item.spec.title)
        else:
            message, fix = f"{message} on its own clone", "hpp team sync"
        yield Unmet("dependency-not-in-base", message, fix)


def has(here: Worktree, base: str, work: Work) -> bool:
    if work.item.merged and history.is_ancestor(here, work.item.merged, base):
        return True
    return history.landing(here, work.change, work.commit, base) is not None


def occupant(assessor: Assessor, ledger: Ledger, item: Item) -> Standing | None:
    """The other item that has this worktree, as it would be pinned."""
    current = current_item(ledger, assessor.project.here.name)
    if current and current.id != item.id and current.group == STARTED and not current.pinned:
        standing = assessor.standing(ledger, current)
        left = landed(assessor, ledger, standing) or _left_behind(assessor, ledger, standing)
        return as_pinned(assessor, ledger, left) if left else standing
    return None


def as_pinned(assessor: Assessor, ledger: Ledger, work: Work) -> Standing:
    return assessor.standing(ledger, evolve(work.item, pinned=work.change, commit=work.commit))


def landed(assessor: Assessor, ledger: Ledger, standing: Standing) -> Work | None:
    """The item's approved commit, if the worktree has pulled a target that merged it.

    Commits that were made here on that target are an edit, even once they are pushed.
    """
    item, now, here = standing.facts.item, standing.facts.bytes, assessor.project.here
    if not (now and now.folder and now.commit and item.approvals) or standing.state != "active":
        return None
    change, tips = item.approvals[-1].change, assessor.targets(config_in(ledger).target)
    if not any(history.is_ancestor(here, now.commit, tip) for tip in refs.published(tips)):
        return None
    span = f"{change.base}..{now.commit}" if change.base else now.commit
    line = set(git_text(here, "rev-list", "--first-parent", span, "--").split())
    known = history.commits(here, "--reflog", change.base)
    signed = [each.id for each in known if each.tree == change.tree and each.id not in line]
    if not signed or history.Line(here, now.commit, change.base).made_here(line, None):
        return None
    is_there = history.landing(here, change, signed[0], now.commit)
    return Work(item, change, signed[0]) if is_there else None


def _left_behind(assessor: Assessor, ledger: Ledger, standing: Standing) -> Work | None:
    """The item's last run, if its worktree has since been switched away from that branch."""
    item, now, here = standing.facts.item, standing.facts.bytes, assessor.project.here
    if not now or not now.folder or now.change.tree == item.last_run_tree:
        return None
    if not (last := evidence_on(ledger, item.id, item.last_run_tree)):
        return None
    change = last.run.change
    elsewhere = history.commits(here, "--branches", change.base, now.commit)
    commit = next((each.id for each in elsewhere if each.tree == change.tree), "")
    if commit and set(now.paths).isdisjoint(changed_paths(here, change.base, change.tree)):
        return Work(item, change, commit)
    return None


def way_back(assessor: Assessor, ledger: Ledger, standing: Standing) -> tuple[str, str] | None:
    """For an item whose worktree has moved away from its work: where that is, and what to run."""
    work = landed(assessor, ledger, standing)
    if work and as_pinned(assessor, ledger, work).state == "approved":
        return "its approved commit has been merged", f"hpp verify {work.item.id}"
    now = standing.facts.bytes
    if not now or now.paths or not (left := _left_behind(assessor, ledger, standing)):
        return None
    assessor.witness.steady = False
    asked = ("--count=1", "--sort=committerdate", "--format=%(refname:lstrip=2)", "--contains")
    name = git_text(assessor.project.here, "for-each-ref", *asked, left.commit, "refs/heads")
    return f"its work is on {name}", f"git -C {quote(now.folder or '.')} switch {quote(name)}"


def base_here(assessor: Assessor, ledger: Ledger, item: Item) -> str:
    """HEAD on the target branch; else the item below, or where the branch left the target."""
    here, target = assessor.project.here, config_in(ledger).target
    head = assessor.head(here)
    there = occupant(assessor, ledger, item)
    if branch(here) == target or (there and not there.facts.item.pinned):
        return head
    fork = history.merge_base(here, head, assessor.targets(target).values())
    if not fork:
        return head
    line = history.Line(here, head, fork)
    below = next((each.id for each in line.commits if ledger.get(Landmark, each.tree)), "")
    earlier = current_item(ledger, here.name)
    below = below or (earlier.commit if earlier else "")
    return (below and line.replayed(below, fork)) or fork


def target_tip(assessor: Assessor, ledger: Ledger) -> str:
    target = config_in(ledger).target
    if tips := assessor.targets(target):
        return next(iter(tips.values()))
    message = f"the target branch {target} has no commit to start a worktree from"
    raise refuse("no-target", message, commit_command(assessor.project.here.top, "Start"))


def built_on(here: Worktree, tip: str, needed: list[Work]) -> str:
    """A commit that has the tip and all of this work, made by merging where none does yet."""
    require(uncommitted(needed))
    for work in needed:
        name = work.item.id
        if has(here, tip, work):
            continue
        if history.is_ancestor(here, tip, work.commit):
            tip = work.commit
            continue
        fork = history.merge_base(here, tip, [work.commit])
        merged = objects.merge(here, fork, tip, work.commit)
        if merged.conflicts:
            message = f"the work of {name} conflicts with the rest of the base: land it first"
            raise refuse("dependency-not-in-base", message, f"hpp resume {name}")
        tip = objects.commit(here, merged.tree, [tip, work.commit], f"Build on {name}")
    return tip


def chosen_base(here: Worktree, revision: str, usual: str) -> tuple[str, tuple[str, ...]]:
    """The commit that --base names, and the commits that this leaves out of the change."""
    if not (base := refs.resolve(here, revision)):
        raise refuse("unknown-revision", f"{revision!r} names no commit", "git log --oneline")
    return base, tuple(each.id for each in history.commits(here, base, usual))
