"""The fold from events to records.

It records facts and decides no state: gates do that on read. It does refuse an event that no
command could have written, so that a line added by hand cannot stand in for a signature.
"""

from hpp.errors import Refusal, refuse
from hpp.protocol import events as e
from hpp.protocol.actors import Actor
from hpp.protocol.canonical import digest
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger, evidence_on, item_named
from hpp.protocol.manifest import reaches
from hpp.protocol.records import (
    Approval,
    Checkout,
    Checkpoint,
    Contest,
    Evidence,
    Intent,
    Item,
    Landmark,
    Lane,
    Meddling,
    Message,
    Rules,
    Viewing,
    clone_of,
    waiting_for,
)
from hpp.protocol.statement import Adopted, Approved, Unseal, predicate_in
from hpp.protocol.work import EMPTY_CHANGE, Change, Review, Run, Spec, Verdict

# An item that goes back to a tree older than these is measured again.
_MOST_MEASURES = 50


def apply(ledger: Ledger, entry: e.Entry, unseal: Unseal) -> None:
    _note_lane(ledger, entry)
    match entry.event:
        case e.Note() | e.BytesSetAside() | e.LeaseRenewed():
            pass
        case e.SideEvent() as event:
            event.fold(ledger, entry)
        case e.ConfigAdopted() as event:
            _adopt(ledger, entry, event, unseal)
        case e.BaselineMeasured(tests):
            ledger.put(evolve(_rules(ledger), baseline=tests))
        case e.WorkAdded() as event:
            _add(ledger, entry, event)
        case e.LaneReleased(name, closed):
            ledger.put(evolve(_lane(ledger, name), released=True, closed=closed))
        case e.MessageSent(to, text):
            ledger.put(Message(entry.seq, entry.time, entry.actor.lane, to, text, entry.item))
        case e.MessagesRead(up_to):
            ledger.put(evolve(_lane(ledger, entry.actor.lane), read_up_to=up_to))
        case e.ContestOpened(name, candidates):
            ledger.put(Contest(name, candidates))
            for candidate in candidates:
                ledger.put(evolve(item_named(ledger, candidate), contest=name))
        case _:
            ledger.put(_after(ledger, entry, item_named(ledger, entry.item), unseal))


def _after(ledger: Ledger, entry: e.Entry, item: Item, unseal: Unseal) -> Item:
    match entry.event:
        case e.EffortBegun(effort, change):
            return evolve(item, intent=Intent(effort, entry.time, change, clone=entry.clone))
        case e.EffortFailed(effort, failure, _, fix):
            return evolve(item, intent=Intent(effort, entry.time, failure=failure, fix=fix))
        case e.Merged(commit, tree) if item.verified:
            ledger.put(Landmark(tree, item.id))
            return evolve(item, merged=commit, intent=None)
        case e.Checkpointed(commit, tree, head, _, shared, base):
            # A hook's checkpoint can arrive after another clone has taken the item over.
            if entry.clone != clone_of(item.worktree) or (entry.clone and not shared):
                return item
            return evolve(item, checkpoint=Checkpoint(commit, tree, head, shared, base))
        case _ if item.verified or item.ended:
            raise _impossible(f"{item.id} is closed")
        case e.WorkEdited(spec):
            return evolve(item, spec=spec, waits_for=_first_unstarted(ledger, spec))
        case e.WorkEnded(ending):
            return evolve(item, ended=ending, intent=None)
        case e.WorkStarted() as event:
            return _start(ledger, entry, item, event)
        case _ if not item.holder:
            raise _impossible(f"{item.id} was not started")
    return _after_start(ledger, entry, item, unseal)


def _after_start(ledger: Ledger, entry: e.Entry, item: Item, unseal: Unseal) -> Item:
    match entry.event:
        case e.WorktreeReady(ignored_blob):
            return evolve(item, ignored_blob=ignored_blob, intent=None)
        case e.WorkPinned(commit, change):
            _mark(ledger, item, change)
            return evolve(item, commit=commit, pinned=change)
        case e.MakerSeen():
            return evolve(item, makers=_with_maker(item.makers, entry.actor))
        case e.EvidenceRecorded(run):
            return _reach(_keep_run(ledger, entry, item, run), "evidenced", run.change)
        case e.EvidenceFailed(run):
            return _keep_run(ledger, entry, item, run)
        case e.Measured(measure):
            kept = [each for each in item.measures[-_MOST_MEASURES:] if each.slot != measure.slot]
            return evolve(item, measures=(*kept, measure))
        case e.ReviewOpened(change, spec):
            others = [each for each in item.viewings if each.lane != entry.actor.lane]
            return evolve(item, viewings=(*others, Viewing(entry.actor.lane, change, spec)))
        case e.CheckPassed(review):
            _mark(ledger, item, review.change)
            return _reach(_judge(ledger, entry, item, review, True), "checked", review.change)
        case e.CheckFailed(review):
            return _judge(ledger, entry, item, review, False)
        case e.CheckDeferred(change):
            return evolve(item, deferred=change.digest)
        case e.CheckVoided(tree, paths):
            return evolve(item, meddlings=(*item.meddlings, Meddling(entry.actor, tree, paths)))
        case e.WorkParked(reason):
            return evolve(item, parked=reason, parked_at=entry.seq)
        case e.CheckWithdrawn(seqs):
            verdicts = (evolve(v, withdrawn=True) if v.seq in seqs else v for v in item.verdicts)
            return evolve(item, verdicts=tuple(verdicts))
        case e.HumanApproved() as event:
            return _approve(ledger, entry, item, event, unseal)
        case e.Verified() as event:
            return _verify(ledger, item, event)
        case e.WinnerSelected() if contest := ledger.get(Contest, item.contest):
            ledger.put(evolve(contest, winner=item.id))
            return evolve(item, contest="")
    raise _impossible(f"{entry.event.TYPE} does not apply to {item.id}")


def _impossible(why: str) -> Refusal:
    return refuse("impossible-event", why, "hpp event repair")


def _rules(ledger: Ledger) -> Rules:
    if rules := ledger.get(Rules):
        return rules
    raise _impossible("no rules were adopted before it")


def _lane(ledger: Ledger, name: str) -> Lane:
    if lane := ledger.get(Lane, name):
        return lane
    raise _impossible(f"there is no lane {name}")


def _note_lane(ledger: Ledger, entry: e.Entry) -> None:
    if not entry.actor.lane:
        return
    known = ledger.get(Lane, entry.actor.lane) or Lane(entry.actor, entry.time)
    actor = entry.actor if entry.actor.family else known.actor
    ledger.put(Lane(actor, entry.time, read_up_to=known.read_up_to, clone=entry.clone))


def _adopt(ledger: Ledger, entry: e.Entry, event: e.ConfigAdopted, unseal: Unseal) -> None:
    rules = ledger.get(Rules)
    if rules and rules.config.approvers:
        wanted = digest(event.config)
        if event.envelope:
            from hpp.protocol import succession

            old, new = rules.config, event.config
            key, payload = unseal(event.envelope, succession.by_key(old, new))
            said = predicate_in(payload, Adopted)
            lacking = succession.short_of_adopting(old, new, key, said.amendments, unseal, "")
            allowed = (said.config, said.replaces) == (wanted, rules.adopted_in) and not lacking
        else:
            item = ledger.get(Item, entry.item)
            signed = [each.config for each in item.approvals] if item and item.verified else []
            allowed = wanted in signed and event.config.approvers == rules.config.approvers
        if not allowed:
            raise _impossible("no approver signed these rules")
    adopted_in = f"{entry.seq} {entry.time}"
    ledger.put(Rules(event.config, adopted_in, rules.baseline if rules else None))


def _first_unstarted(ledger: Ledger, spec: Spec) -> str:
    """Watching one dependency at a time keeps the list of ready items cheap in any graph."""
    return next((name for name in spec.depends_on if not item_named(ledger, name).holder), "")


def _add(ledger: Ledger, entry: e.Entry, event: e.WorkAdded) -> None:
    if ledger.get(Item, event.spec.id):
        raise _impossible(f"{event.spec.id} exists already")
    item = Item(event.spec, entry.seq, _first_unstarted(ledger, event.spec))
    if event.replaces:
        earlier = item_named(ledger, event.replaces)
        ledger.put(evolve(earlier, replaced_by=item.id, intent=None))
        item = evolve(item, replaces=earlier.id, makers=earlier.makers)
    ledger.put(item)


def _with_maker(makers: tuple[Actor, ...], maker: Actor) -> tuple[Actor, ...]:
    """A lane that had not declared its model can do so later; it can never undeclare one."""
    named = (
        evolve(maker, sessions=each.sessions)
        if each.lane == maker.lane and not each.family
        else each
        for each in makers
    )
    return tuple(dict.fromkeys([*named, maker]))


def _start(ledger: Ledger, entry: e.Entry, item: Item, event: e.WorkStarted) -> Item:
    worktree = entry.worktree(event.worktree)
    earlier = ledger.get(Checkout, worktree)
    branch = event.branch or (earlier.branch if earlier else "")
    ledger.put(Checkout(worktree, item.id, entry.actor.lane, branch))
    if not item.holder:
        item = evolve(item, recorded="active", started=entry.seq, baseline=_rules(ledger).baseline)
    if entry.clone != clone_of(item.worktree):
        item = evolve(item, ignored_blob="", intent=None)
    ousted = [*item.ousted, *(each for each in item.makers if each.lane == event.taken_from != "")]
    started = evolve(
        item,
        holder=entry.actor,
        makers=_with_maker(item.makers, entry.actor),
        ousted=tuple(dict.fromkeys(each for each in ousted if each.lane != entry.actor.lane)),
        worktree=worktree,
        base=event.base,
        head_at_start=event.head,
        skipped=tuple(dict.fromkeys(item.skipped + event.skipped)),
        ignored_blob=item.ignored_blob or event.ignored_blob,
        commit="",
        pinned=None,
        run_command=event.run_command,
        parked="",
    )
    ledger.put(started)
    for waiting in list(ledger.scan(Item, waiting_for(item.id))):
        ledger.put(evolve(waiting, waits_for=_first_unstarted(ledger, waiting.spec)))
    return started


def _reach(item: Item, state: str, change: Change) -> Item:
    if reaches(state, item.recorded):
        return evolve(item, recorded=state, reached_with=change)
    return item


def _mark(ledger: Ledger, item: Item, change: Change) -> None:
    if change.digest != EMPTY_CHANGE:
        ledger.put(Landmark(change.tree, item.id))


def _keep_run(ledger: Ledger, entry: e.Entry, item: Item, run: Run) -> Item:
    before = evidence_on(ledger, item.id, run.change.tree)
    failed = before is not None and (
        before.failed_before or any(result.outcome == "failed" for result in before.run.results)
    )
    ledger.put(Evidence(item.id, entry.time, run, failed))
    untouched = run.change.digest == EMPTY_CHANGE
    baseline = run.tests if untouched and run.tests else item.baseline
    return evolve(item, intent=None, last_run_tree=run.change.tree, baseline=baseline)


def _judge(ledger: Ledger, entry: e.Entry, item: Item, review: Review, passed: bool) -> Item:
    if item.holder:
        text = "\n".join([f"{'pass' if passed else 'fail'} from {entry.actor}", *review.remarks])
        sender, to = entry.actor.lane, item.holder.lane
        ledger.put(Message(entry.seq, entry.time, sender, to, text, item.id, verdict=True))
    verdict = Verdict(entry.seq, passed, entry.actor, review)
    return evolve(item, verdicts=(*item.verdicts, verdict), deferred="")


def _approve(
    ledger: Ledger, entry: e.Entry, item: Item, event: e.HumanApproved, unseal: Unseal
) -> Item:
    approvers = _rules(ledger).config.approvers
    approver, payload = unseal(event.envelope, approvers)
    signed = predicate_in(payload, Approved)
    if signed.item != item.id:
        raise _impossible(f"the signature is for {signed.item}, not for {item.id}")
    approval = Approval(
        entry.seq,
        approver,
        approvers[approver],
        signed.change,
        signed.spec,
        signed.reviewed,
        signed.overruled,
        signed.config,
    )
    _mark(ledger, item, signed.change)
    return _reach(evolve(item, approvals=(*item.approvals, approval)), "approved", signed.change)


def _verify(ledger: Ledger, item: Item, event: e.Verified) -> Item:
    """Whether a change carries to another base takes git to tell; all else is checked here."""
    signed = next((each for each in item.approvals if each.seq == event.approval), None)
    evidence = evidence_on(ledger, item.id, event.change.tree)
    if not signed or not evidence or signed.spec != item.spec.digest:
        raise _impossible(f"{item.id} has no evidence and approval for these bytes")
    if signed.change.base == event.change.base and signed.change != event.change:
        raise _impossible(f"the approval of {item.id} is for other bytes")
    if evidence.run.tests:
        ledger.put(evolve(_rules(ledger), baseline=evidence.run.tests))
    _mark(ledger, item, event.change)
    pinned = evolve(item, commit=event.commit, pinned=event.change, closed_with=signed.seq)
    return _reach(evolve(pinned, intent=None), "verified", event.change)
