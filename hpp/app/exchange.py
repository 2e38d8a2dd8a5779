"""Signed statements on their way between clones."""

import random
import time
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import count
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from hpp.app.assessor import Assessor
from hpp.app.attestations import closing_approvals, envelope_of
from hpp.app.project import Project
from hpp.attest import envelope
from hpp.errors import Refusal
from hpp.protocol import canonical, gates
from hpp.protocol.config import FILE
from hpp.protocol.records import LANDED, STARTED, VERIFIED, Approval, Item, Landmark
from hpp.protocol.statement import Amended, Approved, Claim, Envelope, predicate_in
from hpp.protocol.work import Change
from hpp.repo import objects, refs, remotes, shelves
from hpp.repo.locate import Worktree
from hpp.secrets import scrub

if TYPE_CHECKING:
    from hpp.store.index import Index

# What the remotes are known to have.
SHARED = "refs/hpp/attestations"
# What was signed in this clone and has no place in its log: amendments and countersignatures.
OWN = "refs/hpp/signed"

_MOST_PUSHES = 30
_GROUPS = (STARTED, VERIFIED, LANDED)

# The ids of some items, with hpp.toml for amendments, or None for all.
Items = frozenset[str] | None
AMENDMENTS = frozenset([FILE])


class Pushed(TypedDict):
    remote: str
    pushed: int
    total: int
    # The items whose signed commits git no longer has.
    lost: list[str]
    next: str


class Fetched(TypedDict):
    remote: str
    fetched: int
    total: int
    next: str


class Signed(NamedTuple):
    statement: Approved | Amended
    key: str
    is_shared: bool
    content: bytes


class Logged(NamedTuple):
    item: Item
    approval: Approval
    content: bytes


class Statements:
    """All that this clone holds. A file counts only once its signature is checked."""

    def __init__(self, project: Project) -> None:
        here = project.here
        shared, own = shelves.at(here, SHARED), shelves.at(here, OWN)
        self.any_shared = bool(shared.commit)
        self._project, self._shared, self._own = project, shared.blobs, own.blobs - shared.blobs
        self._by_key: dict[tuple[str, Items], list[Signed]] = {}
        self._logged: dict[Items, list[Logged]] = {}

    def logged(self, items: Items = None) -> list[Logged]:
        if items not in self._logged:
            self._logged[items] = list(logged(self._project, items))
        return self._logged[items]

    @cached_property
    def any_logged(self) -> bool:
        with closing(logged(self._project)) as every:
            return any(every)

    def verified_by_others(self, keys: Collection[str]) -> str:
        """The last item that waits to land on an approval by none of these keys, if one does."""
        with self._project.log.read() as ledger:
            waiting = ledger.scan(Item, VERIFIED)
            names = [i.id for i in waiting if any(a.public_key not in keys for a in i.approvals)]
        found = [e for e in self.logged(frozenset(names)) if e.approval.public_key not in keys]
        return found[-1].item.id if found else ""

    def with_trees(self, trees: Collection[str]) -> frozenset[str]:
        """The items that seem to have been signed with one of these trees, or merged as one."""
        with self._project.log.read() as ledger:
            marked = [mark.item for tree in trees if (mark := ledger.get(Landmark, tree))]
        return frozenset([*marked, *(c.item for c in self._shelved.values() if c.tree in trees)])

    def claims(self) -> list[Claim]:
        """One for each statement, and for any other approval in the log or lookalike on a ref."""
        with self._project.log.read() as ledger:
            found = [Claim(item, a.change.base, a.change.tree) for item, a in _approvals(ledger)]
        return [*found, *self._shelved.values()]

    @cached_property
    def _shelved(self) -> dict[str, Claim]:
        blobs = sorted(self._shared | self._own)
        claims = map(envelope.claim_of_file, shelves.read(self._project.here, blobs))
        return {blob: claim for blob, claim in zip(blobs, claims, strict=True) if claim}

    def signed_by(self, keys: Iterable[str], items: Items = None) -> list[Signed]:
        wanted = list(dict.fromkeys(keys))
        if unread := [key for key in wanted if (key, items) not in self._by_key]:
            self._by_key |= {(key, items): [] for key in unread}
            own = list(self._files(self._own, items))
            for _, approval, content in self.logged(items):
                if shelves.id_of(content, approval.change.tree) not in self._shared:
                    own.append(content)
            seen = set()
            for files, is_shared in ((self._files(self._shared, items), True), (own, False)):
                for key, payload, content in envelope.signed_among(files, unread):
                    if (mark := (key, canonical.sha256(payload))) not in seen:
                        seen.add(mark)
                        self._by_key[key, items] += (
                            Signed(s, key, is_shared, content) for s in _read(payload)
                        )
        return [signed for key in wanted for signed in self._by_key[key, items]]

    def _files(self, blobs: frozenset[str], items: Items) -> Iterator[bytes]:
        if items is not None:
            blobs &= {blob for blob, claim in self._shelved.items() if claim.item in items}
        return shelves.read(self._project.here, blobs)


def _read(payload: bytes) -> Iterator[Approved | Amended]:
    """Nothing, for a statement of a type that this version does not know."""
    try:
        yield predicate_in(payload, Approved)
    except Refusal:
        with suppress(Refusal):
            yield predicate_in(payload, Amended)


def logged(project: Project, items: Items = None) -> Generator[Logged, None, None]:
    """The log's approvals, less those that were replaced, or whose item was given up."""
    assessor = Assessor(project)
    with project.log.read() as ledger:
        if items is None:
            found: Iterable[Item] = (i for group in _GROUPS for i in ledger.scan(Item, group))
        else:
            named = (ledger.get(Item, name) for name in items)
            kept = (item for item in named if item and item.group in _GROUPS)
            found = sorted(kept, key=lambda item: (_GROUPS.index(item.group), item.place))
        yield from (
            Logged(item, approval, canonical.encode(envelope_of(project, ledger, approval)))
            for item in found
            if item.approvals and not item.replaced_by
            for approval in _standing(assessor, ledger, item)
        )


def _approvals(ledger: "Index") -> Iterator[tuple[str, Approval]]:
    """Every approval that `logged` chooses from, after its item's id."""
    for group in _GROUPS:
        for item in ledger.scan(Item, group):
            for approval in item.approvals:
                yield item.id, approval


def _beyond(project: Project, shelf: shelves.Shelf) -> frozenset[str]:
    """The items with an approval that may not be on the shelf."""
    with project.log.read() as ledger:
        rows = [
            (item, ledger.offset_of(each.seq), each.change.tree)
            for item, each in _approvals(ledger)
        ]
        events = project.log.data_at(offset for _, offset, _ in rows)
        return frozenset(
            item
            for (item, _, tree), data in zip(rows, events, strict=True)
            if shelves.id_of(canonical.encode(data["envelope"]), tree) not in shelf.blobs
        )


def _standing(assessor: Assessor, ledger: "Index", item: Item) -> list[Approval]:
    if item.verified:
        return closing_approvals(assessor.project, item)
    facts = assessor.facts(ledger, item)
    if present := gates.approvals_on(facts):
        return [] if gates.standing_fails(facts) else present
    # Work that goes on in the worktree takes nothing from the commit that was approved.
    last = item.approvals[-1].change
    return [each for each in item.approvals if (each.change, each.spec) == (last, item.spec.digest)]


def keep(here: Worktree, sealed: Envelope, change: Change) -> None:
    """Hold a statement for the next push."""
    shelves.add(here, OWN, shelves.of(here, [canonical.encode(sealed)], [_carrier(here, change)]))


def _carrier(here: Worktree, change: Change) -> str:
    """A commit that brings both ends of a change along."""
    return objects.commit(here, change.tree, [change.base] if change.base else [], "Signed change")


def fetch_attestations(project: Project, remote: str | None = None) -> Fetched:
    """Add the remote's statements to this clone's. None is trusted for having been fetched."""
    here = project.here
    name = remotes.chosen(here, remote)
    old, new = shelves.add(here, SHARED, shelves.at(here, remotes.fetch(here, name, SHARED)))
    return {
        "remote": scrub(name),
        "fetched": len(new.blobs - old.blobs),
        "total": len(new.blobs),
        # A range check that asked for this fetch would only ask for it again.
        "next": range_command(project) if new.blobs != old.blobs else "",
    }


def push_attestations(project: Project, remote: str | None = None) -> Pushed:
    """Add this clone's statements, and the commits that they sign, to the remote's."""
    here = project.here
    name = remotes.chosen(here, remote)
    named = remotes.fetch(here, name, SHARED)
    ours, lost = _outgoing(project)
    for attempt in count(1):
        theirs = shelves.at(here, named)
        both = shelves.joined(here, theirs, ours)
        if both == theirs or not (failure := remotes.push(here, name, SHARED, named, both.commit)):
            break
        time.sleep(random.uniform(0, 0.05 * attempt))
        before, named = named, remotes.fetch(here, name, SHARED)
        raced = named != before or "lock" in str(failure)
        if not raced or attempt == _MOST_PUSHES:
            raise failure
    shelves.add(here, SHARED, both)
    return {
        "remote": scrub(name),
        "pushed": len(both.blobs - theirs.blobs),
        "total": len(both.blobs),
        "lost": lost,
        "next": range_command(project),
    }


def _outgoing(project: Project) -> tuple[shelves.Shelf, list[str]]:
    here = project.here
    held = shelves.joined(here, shelves.at(here, SHARED), shelves.at(here, OWN))
    files, needed, lost = [], list[str](), []
    for item, approval, content in list(logged(project, _beyond(project, held))):
        change = approval.change
        if shelves.id_of(content, change.tree) in held.blobs:
            continue
        try:
            is_its_commit = (
                item.verified and item.pinned == change and refs.resolve(here, item.commit)
            )
            needed += [item.commit, change.base] if is_its_commit else [_carrier(here, change)]
            files.append(content)
        except Refusal:
            lost.append(item.id)
    if files:
        held = shelves.joined(here, held, shelves.of(here, files, filter(None, needed)))
    return held, lost


def range_command(project: Project) -> str:
    here = project.here
    tips = list(refs.targets(here, refs.default_branch(here) or ""))
    if not tips:
        return "hpp status"
    branch = tips[-1].split("/", 2)[2]
    return f"hpp attest verify --range {quote(f'{branch}..HEAD')}"
