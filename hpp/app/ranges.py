"""The outer gate: everything that a range would bring to its base must be signed.

Its author controls every commit in it and every file on the attestations ref. So the rules come
from the base, and the range's commits are only asked what tree they lead to.
"""

import os
from collections.abc import Iterator
from shlex import quote
from typing import Any, TypedDict

from hpp import text
from hpp.activity import doing
from hpp.app import rules, spans
from hpp.app.covers import Covers
from hpp.app.exchange import AMENDMENTS, Signed, Statements
from hpp.app.project import Project
from hpp.app.spans import Span
from hpp.app.workspaces import Live
from hpp.errors import Refusal, Unmet, listing, refuse
from hpp.protocol import gates, succession
from hpp.protocol.config import FILE
from hpp.protocol.covering import Step
from hpp.protocol.records import Item
from hpp.protocol.statement import Amended, Authority
from hpp.protocol.work import Change, Spec
from hpp.repo import history, objects, refs, remotes
from hpp.repo.git import git_text
from hpp.repo.overlays import Overlay, Overlays
from hpp.repo.vault import open_vault

_SIGN_RULES = f"hpp attest sign {FILE}"


class Covered(TypedDict):
    id: str
    title: str
    approvers: list[str]
    paths: list[str]


class RangeResult(TypedDict):
    valid: bool
    base: str
    head: str
    # The tree that was judged: what merging the head would leave on the base.
    tree: str
    items: list[Covered]
    uncovered: list[str]
    # The items that count here, and will not elsewhere before `hpp attest push`.
    unpushed: list[str]
    checks: list[dict[str, Any]]
    notes: list[str]
    unmet: list[dict[str, str]]
    next: str


def verify_range(
    project: Project,
    span: str,
    *,
    run_checks: bool = False,
    may_rebase: bool = True,
    live: Live = None,
) -> RangeResult:
    """Judge BASE..HEAD. A range that fails gives `valid` False; one that cannot be read refuses.

    A pass proves nothing about the commits in between, nor about a later state of the base.
    With `may_rebase`, a range that has not landed must bring the same bytes if it is rebased.
    """
    here = project.here
    base, head = spans.ends(here, span)
    statements = Statements(project)
    try:
        with doing("checking the range", lambda: span), open_vault(here, head) as vault:
            overlays = Overlays(vault)
            inquiries = (
                (_Inquiry(project, overlays, each, statements).result(may_rebase), each)
                for each in spans.readings(here, overlays, base, head)
            )
            result, reading = min(inquiries, key=lambda pair: len(pair[0]["uncovered"]))
    except Refusal as refusal:
        raise _partial_clone(project, refusal) or refusal from None
    if run_checks and result["valid"] and reading.start != reading.goal:
        _run_checks(project, reading, result, live)
    return result


def _partial_clone(project: Project, refusal: Refusal) -> Refusal | None:
    remote = remotes.usual(project.here)
    setting = f"remote.{remote}.partialclonefilter"
    if refusal.codes != ["git-failed"] or not git_text(project.here, "config", setting, ok=(0, 1)):
        return None
    fix = f"git config --unset {quote(setting)} && git fetch --refetch {quote(remote or '')}"
    fix += " '+refs/heads/*:refs/hpp/whole/*' '+refs/hpp/attestations:refs/hpp/whole-attestations'"
    return refuse("partial-clone", "this clone lacks files that the check has to merge", fix)


class _Inquiry:
    def __init__(
        self, project: Project, overlays: Overlays, span: Span, statements: Statements
    ) -> None:
        self._here, self._overlays, self._span = project.here, overlays, span
        self._statements = statements
        self._line = [Authority.of(span.config)]
        self._authorities: dict[str, Authority] = {"": Authority({})}
        self._commits = history.commits(self._here, span.head, span.base)
        self._covers = Covers(self._here, overlays, span, statements, self._commits)

    def result(self, may_rebase: bool) -> RangeResult:
        span, overlays = self._span, self._overlays
        unmet = list(self._hand_over())
        uncovered = {FILE} if unmet else set()
        cover, signers = self._covers.best(self._line, self._short_of)
        items, unpushed = list[Covered](), []
        for step, signed in zip(cover.steps, signers, strict=True):
            if lacking := self._short_of(step, signed):
                uncovered.update(step.changed)
                unmet += lacking
                continue
            items.append(self._covered(step, signed))
            if self._short_of(step, [each for each in signed if each.is_shared]):
                unpushed.append(step.grant.item)
        if unsigned := overlays.differences(Overlay(span.start, cover.files), span.goal):
            unmet += self._explained(unsigned)
        if may_rebase and not unmet:
            unmet += self._rebased()
        return {
            "valid": not unmet,
            "base": span.base,
            "head": span.head,
            "tree": span.goal,
            "items": items,
            "uncovered": sorted(uncovered.union(unsigned)),
            "unpushed": unpushed,
            "checks": [],
            "notes": list(self._notes(unsigned)),
            "unmet": listing(unmet),
            "next": unmet[0].fix if unmet else "hpp attest push" if unpushed else "",
        }

    def _hand_over(self) -> Iterator[Unmet]:
        """Follow signed amendments to the approvers that the range would leave in place."""
        span, first = self._span, self._line[0]
        if span.start == span.goal:
            return
        try:
            last = Authority.of(rules.in_tree(self._here, span.goal))
        except Refusal as refusal:
            yield from refusal.unmet
            return
        if last == self._authority_at(span.start):
            return
        if line := succession.line_of(first, last, self._amendments):
            self._line = line
            return
        for after, keys in succession.offers(first, self._amendments):
            if after == last:
                yield from succession.short_of_handing_over(first, keys, _SIGN_RULES)
                return
        message = f"{FILE} changes who may sign, and no approver of the base adopted that change"
        yield Unmet("approvers-changed", message, self._fetch_or(_SIGN_RULES))

    def _amendments(self, authority: Authority) -> Iterator[tuple[Authority, str]]:
        for statement, key, *_ in self._covers.ours([authority], AMENDMENTS):
            follows = isinstance(statement, Amended) and statement.before == authority
            if isinstance(statement, Amended) and follows and not self._is_outdated(statement):
                yield statement.after, key

    def _is_outdated(self, amended: Amended) -> bool:
        """Once the target has left an authority, coming back to it revives no amendment."""
        base, tip = amended.change.base, self._span.base
        return not refs.resolve(self._here, base) or any(
            self._authority_at(touch.parent) == amended.before != self._authority_at(touch.commit)
            for touch in (self._overlays.touches(tip, base, [FILE]) if tip else ())
        )

    def _authority_at(self, treeish: str) -> Authority:
        if treeish not in self._authorities:
            self._authorities[treeish] = Authority.of(rules.readable_in(self._here, treeish))
        return self._authorities[treeish]

    def _short_of(self, step: Step, signed: list[Signed]) -> list[Unmet]:
        """One authority must be content: a person's old and new key are not two approvers."""
        name, paths = step.grant.item, [*step.changed, *step.grant.edits]
        if self._span.config.require.checker_run and not any(
            isinstance(each, Amended) or each.origin == "run" for each, *_ in signed
        ):
            message = f"{name} was not passed by a checker that hpp itself started"
            return [Unmet("origin-not-run", message, f"hpp review {name} --agent auto")]
        keys, fix = {each.key for each in signed}, f"hpp attest sign {name}"
        lacking = [succession.short_of(authority, paths, keys, fix) for authority in self._line]
        return [each._replace(message=f"{name}: {each.message}") for each in min(lacking, key=len)]

    def _covered(self, step: Step, signed: list[Signed]) -> Covered:
        names = {key: name for each in self._line for name, key in each.approvers.items()}
        return {
            "id": step.grant.item,
            "title": step.grant.title,
            "approvers": sorted({names[each.key] for each in signed}),
            "paths": sorted(step.changed),
        }

    def _explained(self, unsigned: list[str]) -> Iterator[Unmet]:
        paths, span = set(unsigned), self._span
        message = f"no approver of the base signed what this does to {text.listed(unsigned)}"
        again = _SIGN_RULES if paths == {FILE} else "hpp attest push"
        if item := self._statements.verified_by_others(self._line[0].approvers.values()):
            again = f"hpp attest sign {item}"
        yield Unmet("uncovered", message, self._fetch_or(again))
        replays = self._covers.replays
        for grant, commit in list(replays.found.items()):
            if commit and paths & grant.edits.keys() and replays.effect(grant, span.base):
                message = (
                    f"the approval of {grant.item} is used up: {commit[:12]} on the base took that"
                    " change in, or conflicted with it. It needs a new approval on today's base"
                )
                yield Unmet("replayed", message, f"hpp status {grant.item}")

    def _rebased(self) -> Iterator[Unmet]:
        span, here = self._span, self._here
        parents = [commit.parents for commit in self._commits]
        is_straight = parents[-1:] == [(span.base,)] and all(len(each) == 1 for each in parents)
        if span.conflicts or span.first_use or not span.base or not parents or is_straight:
            return
        if spans.is_on_target(here, span.config, span.head):
            return
        if paths := spans.rebasing_differs(self._overlays, self._covers.ground, span):
            message = (
                f"a rebase of these commits would land unsigned bytes in {text.listed(paths)}."
                " Squash them or, where the host never rebases, check with --no-rebase"
            )
            fork = history.merge_base(here, span.head, [span.base])
            fix = f"git reset --soft {fork} && git commit -C {span.head}"
            yield Unmet("rebase-differs", message, fix)

    def _fetch_or(self, fix: str) -> str:
        """Where approvals are made, the next step is to make one. Elsewhere, to look for it."""
        if self._statements.any_logged:
            return "hpp status" if fix == "hpp attest push" else fix
        return fix if fix == _SIGN_RULES and self._statements.any_shared else "hpp attest fetch"

    def _notes(self, unsigned: list[str]) -> Iterator[str]:
        span = self._span
        if span.first_use:
            yield (
                f"The base has no approver. Those of {span.first_use[:12]}, and the files up to"
                " that commit, were taken on trust."
            )
        if span.conflicts:
            yield "This conflicts with the base, and was judged from where it left the base."
        if unsigned:
            yield (
                "Attestations reach this clone by `hpp attest push` where they were signed, then"
                f" `hpp attest fetch` here. {text.listed([*self._line[0].approvers])} may sign."
                " Work that no item holds needs one: `hpp work add`, then `hpp start`."
            )
        if span.base and not span.first_use and self._commits[1:]:
            yield from self._notes_on_history()

    def _notes_on_history(self) -> Iterator[str]:
        span, overlays, start = self._span, self._overlays, self._covers.ground.start
        added = {
            path
            for touch in overlays.touches(span.head, span.base)
            for path, (old, _) in touch.edits.items()
            if not old
        }
        if added and (gone := added.difference(start, overlays.listing(span.head))):
            yield (
                f"Added and removed again: {text.listed(sorted(gone))}. That stays in the history"
                " unless the range is squashed."
            )


def _run_checks(project: Project, span: Span, result: RangeResult, live: Live) -> None:
    from hpp.app import workspaces
    from hpp.app.evidence import checks_of, measure

    here, name = project.here, f"range-{os.getpid()}"
    is_head = refs.resolve(here, span.head, "tree") == span.goal
    commit = span.head if is_head else objects.commit(here, span.goal, [span.base, span.head], name)
    # An item whose worktree does not exist is given a clean checkout.
    stand_in = Item(Spec(name, name), 0, worktree=name)
    with workspaces.holding(project, span.config, stand_in, commit, live) as worktree:
        run = measure(project, span.config, worktree, Change(span.base, span.goal, ""), "", live)
    again = f"hpp attest verify --range {span.base or '0' * 40}..{span.head} --run-checks"
    unmet = [*gates.checks_declared(span.config), *gates.run_passed(run, again, again)]
    result["checks"] = checks_of(run)
    if unmet:
        result.update({"valid": False, "unmet": listing(unmet), "next": unmet[0].fix})
