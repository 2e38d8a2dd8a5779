"""Lines added by hand, with a perfect hash chain, cannot stand in for a gate."""

import shutil
from collections.abc import Callable

from hpp import app
from hpp.attest import envelope, keys
from hpp.errors import Refusal
from hpp.protocol import canonical, events
from hpp.protocol.actors import Actor
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import item_named
from hpp.protocol.records import Item, Rules
from hpp.protocol.runs import Tests
from hpp.protocol.statement import Adopted, payload_of
from hpp.protocol.work import spec_of
from hpp.repo import memo, objects
from hpp.store import chain, lines
from hpp.store.writer import timestamp

from .. import stages
from ..control import control, variants
from ..scratch import Repo, expect
from .checker import reworked


def _forge(repo: Repo, event: events.Event, item: str = "A", cause: str = "") -> None:
    """Append behind hpp's back, then have hpp read the log."""
    log = repo.person.log
    end, _ = log.chain.verify()
    line = lines.encode(end, timestamp(), Actor(), item, event, log.blobs)
    log.chain.append(end, [chain.mark(line)])
    try:
        app.verify_log(repo.person)
    except Refusal as refusal:
        expect(cause in str(refusal), f"the refusal says {cause!r}")
        raise


def _item(repo: Repo) -> Item:
    with repo.person.log.read() as ledger:
        return item_named(ledger, "A")


def _rules(repo: Repo) -> Rules:
    with repo.person.log.read() as ledger:
        rules = ledger.get(Rules)
    assert rules
    return rules


def _approval(repo: Repo, key: str) -> events.HumanApproved:
    sealed = app.list_events(repo.person, "A", last=1)[0]["data"]["envelope"]
    _, payload = envelope.unseal(sealed, _rules(repo).config.approvers)
    return events.HumanApproved(envelope.seal(payload, keys.load(repo.key(key), None)))


@control("log-damaged", at=stages.approved)
def forged_approval(repo: Repo, wrong: bool) -> None:
    """The signature of every approval in the log is checked."""
    _forge(repo, _approval(repo, "bob" if wrong else "ann"))


@stages.stage(stages.approved)
def _two_started(repo: Repo) -> None:
    repo.start("B", worktree=True)


@control("log-damaged", at=_two_started)
def borrowed_approval(repo: Repo, wrong: bool) -> None:
    """One item's signature does not approve another."""
    _forge(repo, _approval(repo, "ann"), "B" if wrong else "A")


@control("log-damaged", at=stages.approved)
def forged_closure(repo: Repo, wrong: bool) -> None:
    """`verified` has to name an approval."""
    signed = _item(repo).approvals[-1]
    _forge(repo, events.Verified(signed.change.base, signed.change, signed.seq - wrong))


@control("log-damaged", at=reworked)
def closure_of_other_bytes(repo: Repo, wrong: bool) -> None:
    """`verified` has to name the change that was signed."""
    item = _item(repo)
    signed = item.approvals[-1]
    change = evolve(signed.change, tree=item.last_run_tree) if wrong else signed.change
    _forge(repo, events.Verified(change.base, change, signed.seq))


_FLAWS: dict[str, Callable[[Adopted], Adopted | None]] = {
    "unsigned": lambda _: None,
    "other-rules": lambda statement: evolve(statement, config=canonical.digest("other rules")),
    "replayed": lambda statement: evolve(statement, replaces="earlier rules"),
}


@variants("log-damaged", stages.planned, _FLAWS, one_positive=True)
def forged_rules(repo: Repo, wrong: bool, flawed: Callable[[Adopted], Adopted | None]) -> None:
    """New rules need a signature on those rules, in place of the present ones."""
    rules = _rules(repo)
    lax = evolve(rules.config, checks={})
    sound = Adopted(canonical.digest(lax), rules.adopted_in)
    statement, key = flawed(sound) if wrong else sound, keys.load(repo.key(), None)
    sealed = envelope.seal(payload_of(statement), key) if statement else None
    _forge(repo, events.ConfigAdopted(lax, sealed), "")


@control("log-damaged", at=stages.lane_verified)
def reopening_by_hand(repo: Repo, wrong: bool) -> None:
    """The spec of a verified item cannot be rewritten."""
    name = "A" if wrong else "B"
    _forge(repo, events.WorkEdited(spec_of(name, "Something else", [], [], [], "")), name)


@control("log-damaged", at=stages.started)
def adding_twice_by_hand(repo: Repo, wrong: bool) -> None:
    """An item cannot be added again to shed its history."""
    name = "A" if wrong else "D"
    _forge(repo, events.WorkAdded(spec_of(name, "A fresh start", [], [], [], "")), name)


@control("log-damaged", at=stages.started)
def work_without_a_start(repo: Repo, wrong: bool) -> None:
    """Nothing happens to an item that was never started."""
    _forge(repo, events.MakerSeen(), "B" if wrong else "A")


@control("log-damaged", at=stages.lane_verified)
def merged_by_hand(repo: Repo, wrong: bool) -> None:
    """Only a verified item can be recorded as merged."""
    repo.given(lambda: repo.start("B"))
    commit, tree = repo.git("rev-parse", "@", "@^{tree}").split()
    _forge(repo, events.Merged(commit, tree), "B" if wrong else "A")


@control("log-damaged", at=stages.lane_verified)
def working_on_closed_work(repo: Repo, wrong: bool) -> None:
    """Nothing more happens to an item that is verified."""
    repo.given(lambda: repo.start("B"))
    _forge(repo, events.MakerSeen(), "A" if wrong else "B")


@control("log-damaged", at=stages.started)
def releasing_no_lane(repo: Repo, wrong: bool) -> None:
    """An event cannot name a lane that never was."""
    _forge(repo, events.LaneReleased("ghost" if wrong else "one", False), "", "no lane ghost")


@control("log-damaged", at=stages.planned)
def history_without_rules(repo: Repo, wrong: bool) -> None:
    """A log cannot be started again without the rules that its events are judged by."""
    if wrong:
        shutil.rmtree(repo.store)
        repo.store.mkdir()
        repo.log.touch()
    _forge(repo, events.BaselineMeasured(Tests()), "", "no rules")


@control("bad-signature", at=stages.committed)
def index_names_another_signer(repo: Repo, wrong: bool) -> None:
    """Closing checks the signature in the log again, whatever the index says of it."""
    repo.given(lambda: repo.adopt(approvers=("bob",) if wrong else ("ann", "bob")))
    item, bob = _item(repo), _rules(repo).config.approvers["bob"]
    with repo.person.log.write() as writer:
        writer.ledger.put(evolve(item, approvals=(evolve(item.approvals[0], public_key=bob),)))
        writer.add(events.Note())
    repo.verify()


@control("uncommitted", at=stages.approved)
def cache_names_a_commit(repo: Repo, wrong: bool) -> None:
    """Closing works the item's bytes out anew, whatever an earlier status left in the cache."""
    if not wrong:
        repo.given(repo.commit)
    repo.settle()
    repo.require("approved")
    here = repo.person.here
    if kept := memo.recall(here, "item A"):
        kept[1]["bytes"]["commit"] = repo.git("rev-parse", "HEAD")
        memo.save(here, "item A", kept)
    repo.verify()


@control("git-failed", at=stages.started)
def stored_tree_hides_a_file(repo: Repo, wrong: bool) -> None:
    """A tree in the store that was edited, to leave a file out of the change, is not believed."""
    tree = app.item_status(repo.person, "A")["tree"] or ""
    stored, base = repo.store / "objects" / tree[:2] / tree[2:], repo.git("rev-parse", "@^{tree}")
    source = repo.top / ".git/objects" / base[:2] / base[2:] if wrong else stored
    stored.write_bytes(source.read_bytes())
    objects.changes(repo.person.here, base, tree)
