"""Gathering from git the facts that the gates judge."""

import os
from collections.abc import Callable
from typing import TypeVar, cast

from hpp.app import liveness
from hpp.app.project import Project
from hpp.app.witness import Witness
from hpp.errors import Refusal, Unmet
from hpp.protocol import canonical
from hpp.protocol.config import FILE, Config
from hpp.protocol.frozen import Frozen
from hpp.protocol.gates import Bytes, Facts
from hpp.protocol.ledger import Ledger, config_in, evidence_on, successor
from hpp.protocol.records import STARTED, Item, Landmark, clone_of
from hpp.protocol.standing import Standing, may_be, standing_of
from hpp.protocol.work import EMPTY_CHANGE, Change
from hpp.repo import history, memo, objects, refs
from hpp.repo.locate import Worktree, branch, is_unfinished, worktree_named
from hpp.repo.snapshot import Snapshot, snapshot_of
from hpp.repo.survey import Survey
from hpp.store import team

T = TypeVar("T")


class _Seen(Frozen):
    bytes: Bytes
    same_change: tuple[str, ...]


class Assessor:
    """Looks at each worktree once, so one command decides on one view of the files.

    A command asks before it takes the log's lock, which is slow, and again under it, which is not.
    Unless `trusting`, bases and carry-over are worked out anew. With `exact` so is every file.
    """

    def __init__(
        self,
        project: Project,
        witness: Witness | None = None,
        *,
        trusting: bool = True,
        exact: bool = False,
    ) -> None:
        self.project = project
        self.witness = witness or Witness(project.here)
        self._exact = exact
        self._trusting = trusting and not exact
        self._worktrees: dict[str, Worktree | None] = {}
        self._snapshots: dict[str, Snapshot] = {}
        self._known: dict[str, object] = {}

    def worktree(self, name: str) -> Worktree | None:
        if name not in self._worktrees:
            found = worktree_named(self.project.here, name)
            self.witness.tops[name] = found.top if found else ""
            self._worktrees[name] = None if is_unfinished(self.project.here, name) else found
        return self._worktrees[name]

    def own_worktree(self, item: Item) -> Worktree | None:
        """A pinned item's bytes are a commit, whatever its worktree holds by now."""
        return None if item.pinned else self.worktree(item.worktree)

    def survey(self, worktree: Worktree) -> Survey:
        return self.witness.survey(worktree)

    def head(self, worktree: Worktree) -> str:
        self.witness.sign(worktree)
        return self.witness.heads[worktree.name]

    def snapshot(self, worktree: Worktree) -> Snapshot:
        if worktree.name not in self._snapshots:
            self._snapshots[worktree.name] = snapshot_of(self.survey(worktree), exact=self._exact)
        return self._snapshots[worktree.name]

    def targets(self, target: str) -> dict[str, str]:
        """The target branch and its copies from remotes, by ref."""
        if target not in self.witness.targets:
            self.witness.targets[target] = refs.targets(self.project.here, target)
        return dict(self.witness.targets[target])

    def has_config_file(self) -> bool:
        self.witness.steady = False
        return os.path.exists(f"{self.project.here.top}/{FILE}")

    def running(self, item: Item) -> bool:
        held = liveness.is_running(self.project, item)
        self.witness.steady &= not held
        return held

    def standing(self, ledger: Ledger, item: Item) -> Standing:
        return standing_of(self.facts(ledger, item))

    def all_at(self, ledger: Ledger, *states: str) -> list[Standing]:
        """The items under way in these states. It looks only at worktrees that could hold one."""
        started = ledger.scan(Item, STARTED)
        likely = (item for item in started if any(may_be(item, state) for state in states))
        found = (self.standing(ledger, item) for item in likely)
        return [each for each in found if each.state in states]

    def facts(self, ledger: Ledger, item: Item) -> Facts:
        config = config_in(ledger)
        interrupted = bool(item.intent) and not self.running(item)
        in_play = item.holder and not item.verified and not item.ended
        try:
            seen = self._see(ledger, item, config) if in_play else None
        except Refusal as refusal:
            # One lane's unreadable file must not hide every other item.
            self.witness.steady = False
            return Facts(item, config, interrupted=interrupted, unreadable=refusal.unmet)
        if not seen:
            unshared = _unshared(item) if in_play and clone_of(item.worktree) else ()
            return Facts(item, config, interrupted=interrupted, unreadable=unshared)
        return Facts(
            item,
            config,
            seen.bytes,
            evidence_on(ledger, item.id, seen.bytes.change.tree),
            frozenset(seen.same_change),
            interrupted,
            tuple(name for name in item.spec.depends_on if not successor(ledger, name).verified),
        )

    def landing(self, ledger: Ledger, change: Change, commit: str) -> str | None:
        """The commit on the target branch, or on a remote's copy of it, that has this change."""
        tips = dict.fromkeys(self.targets(config_in(ledger).target).values())
        found = (history.landing(self.project.here, change, commit, tip) for tip in tips)
        return next(filter(None, found), None)

    def merged(self, ledger: Ledger, item: Item) -> str | None:
        """Where a verified item has landed, even if that happened outside hpp."""
        if item.merged or not item.verified or not (change := item.pinned):
            return item.merged or None
        inputs = [change, self.targets(config_in(ledger).target)]
        return (
            self._once(item, inputs, str, lambda: self.landing(ledger, change, item.commit) or "")
            or None
        )

    def _once(
        self,
        item: Item,
        inputs: object,
        kind: type[T],
        work_out: Callable[[], T],
        lasting: bool = True,
    ) -> T:
        """Work something out about an item, unless this or an earlier command did from the same."""
        here, key, mark = self.project.here, f"item {item.id}", canonical.digest([item.id, inputs])
        lasting = lasting and self._trusting and not self.witness.outdated
        if mark not in self._known:
            known = memo.recall(here, key) if lasting else None
            if known and known[0] == mark:
                self._known[mark] = canonical.structure(known[1], kind)
            else:
                self._known[mark] = work_out()
                if lasting and not self.witness.outdated:
                    memo.save(here, key, (mark, canonical.plain(self._known[mark])))
        return cast(T, self._known[mark])

    def base(self, ledger: Ledger, item: Item, worktree: Worktree) -> str:
        target = config_in(ledger).target
        on, upstream = branch(worktree), self.targets(target)
        if on == target:
            upstream.pop(f"refs/heads/{target}", None)

        def is_others(tree: str) -> bool:
            mark = ledger.get(Landmark, tree)
            return mark is not None and mark.item != item.id

        def is_own(tree: str) -> bool:
            evidence = evidence_on(ledger, item.id, tree)
            return evidence is not None and evidence.run.change.digest != EMPTY_CHANGE

        line = history.Line(worktree, self.head(worktree), item.base)
        own_branch = None if on == target else on
        return line.base([*upstream.values()], own_branch, item.head_at_start, is_others, is_own)

    def _see(self, ledger: Ledger, item: Item, config: Config) -> _Seen | None:
        judged = [v.review.change for v in item.verdicts] + [a.change for a in item.approvals]
        judged = list(dict.fromkeys(judged + [viewing.change for viewing in item.viewings]))
        worktree = self.own_worktree(item)
        saved = item.checkpoint
        shared = saved if saved and saved.shared and clone_of(item.worktree) else None
        if not worktree and not item.pinned and not shared:
            return None
        inputs: list[object] = [config, judged, item.pinned, item.commit, shared]
        sign = None
        if worktree:
            targets = self.targets(config.target)
            sign = self.witness.sign(worktree)
            inputs += [sign, targets, item.base, item.head_at_start, item.last_run_tree]
            inputs.append(ledger.count(Landmark))

        def look() -> _Seen:
            now = self._bytes(ledger, item, worktree, config)
            return _Seen(now, self._same_change(now.change, judged))

        return self._once(item, inputs, _Seen, look, lasting=not worktree or sign is not None)

    def _bytes(
        self, ledger: Ledger, item: Item, worktree: Worktree | None, config: Config
    ) -> Bytes:
        here = self.project.here
        if worktree:
            (tree, rules), base = self.snapshot(worktree), self.base(ledger, item, worktree)
            commit = self.head(worktree)
        elif item.pinned:
            base, tree, commit, rules = item.pinned.base, item.pinned.tree, item.commit, None
        else:
            # The item of another clone is its last shared checkpoint.
            saved = item.checkpoint
            assert saved
            base, tree, rules = saved.base, saved.tree, None
            commit = saved.head if refs.resolve(here, saved.head, "tree") == tree else ""
        change, entries = history.change_between(here, base, tree)
        if (
            worktree
            and commit
            and ((entries and commit == base) or objects.tree_of(here, commit) != tree)
        ):
            commit = ""
        entries = [
            each
            for each in entries
            if each.path != FILE or not _says(config, worktree or here, tree, bool(worktree))
        ]
        added = tuple(each.path for each in entries if not int(each.old_mode))
        paths = tuple(each.path for each in entries)
        return Bytes(change, paths, added, commit, worktree.top if worktree else None, rules)

    def _same_change(self, now: Change, judged: list[Change]) -> tuple[str, ...]:
        carried = [
            each.digest
            for each in judged
            if each.digest != now.digest
            and each.base != now.base
            and history.carried_tree(self.project.here, each, now.base) == now.tree
        ]
        return now.digest, *carried


def remembered(project: Project, question: str, answer: Callable[[Assessor], T]) -> T:
    """What the gates last answered to this question, if nothing that they saw has changed."""
    assessor = Assessor(project)
    if (known := assessor.witness.recall(question)) is not None:
        return cast(T, known)
    result = answer(assessor)
    assessor.witness.remember(question, result)
    return result


def _unshared(item: Item) -> tuple[Unmet, ...]:
    message = f"{item.id} is being made on another clone, which has shared no checkpoint of it yet"
    return (Unmet("not-shared", message, "hpp team sync"),)


def _says(config: Config, worktree: Worktree, tree: str, on_disk: bool) -> bool:
    """Whether the hpp.toml of these bytes holds exactly the adopted rules."""
    from hpp.app import rules

    try:
        found = rules.in_folder(worktree.top) if on_disk else rules.in_tree(worktree, tree)
    except Refusal:
        return False
    return found == config


def changed_paths(here: Worktree, old_tree: str, new_tree: str) -> list[str]:
    """None can be named where the old tree stayed on another clone of a team."""
    if team.member(here.store).ever_joined and not objects.exists(here, old_tree):
        return []
    return [entry.path for entry in objects.changes(here, old_tree, new_tree)]
