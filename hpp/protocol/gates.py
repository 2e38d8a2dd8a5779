"""The gates that are computed on every read. Each yields every requirement that is unmet.

The first one yielded is the one to mend first: its fix is the item's next command.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from shlex import quote

from hpp import text
from hpp.errors import Unmet
from hpp.protocol import scope
from hpp.protocol.actors import Actor, share_a_session
from hpp.protocol.canonical import digest
from hpp.protocol.config import Config
from hpp.protocol.families import HUMAN
from hpp.protocol.frozen import Frozen
from hpp.protocol.records import Approval, Evidence, Item, clone_of
from hpp.protocol.runs import CheckResult
from hpp.protocol.work import Change, Origin, Run, Verdict

_MEASURED_BY = {"mutation": "hpp evidence mutate", "coverage": "hpp work coverage --item"}


class Bytes(Frozen):
    """What an item consists of right now."""

    change: Change
    # The changed paths. An hpp.toml that only says what is already adopted is not one of them.
    paths: tuple[str, ...]
    added: tuple[str, ...]
    # The commit that has exactly this tree, if there is one.
    commit: str
    # Both None for a pinned commit, which has no working files.
    folder: str | None = None
    ignore_rules: str | None = None


class Facts(Frozen):
    item: Item
    config: Config
    bytes: Bytes | None = None
    evidence: Evidence | None = None
    # The digests of judged changes that are this change, or carry over to it.
    same_change: frozenset[str] = frozenset()
    interrupted: bool = False
    unverified_dependencies: tuple[str, ...] = ()
    # Why there are no bytes, when the worktree is there but cannot be read.
    unreadable: tuple[Unmet, ...] = ()


def commit_command(folder: str, message: str) -> str:
    git = f"git -C {quote(folder)}"
    return f"{git} add -A && {git} commit -m {quote(text.line(message))}"


def commit_message(item: Item) -> str:
    return f"{text.line(item.spec.title)}\n\nHpp-Item: {item.id}"


def fresh_evidence(facts: Facts) -> Iterator[Unmet]:
    item, now = facts.item, facts.bytes
    rerun = f"hpp evidence run {item.id}"
    if now is None:
        message = f"the worktree of {item.id} is gone, and no commit holds its work"
        yield from facts.unreadable or [Unmet("bytes-gone", message, restart_command(item))]
        return
    yield from checks_declared(facts.config)
    if not now.paths:
        message = f"{item.id} has changed nothing yet: do the work, then run the checks"
        yield Unmet("empty-change", message, _rework(facts))
    if strays := scope.outside(item.spec.scope, now.paths):
        message = f"changed outside its scope: {text.listed(strays)}. Undo that, or widen the scope"
        yield Unmet("out-of-scope", message, widening_command(item, strays))
    cut_short = item.intent.change if facts.interrupted and item.intent else None
    if cut_short and cut_short.tree == now.change.tree:
        yield Unmet("check-interrupted", "the last run of the checks was interrupted", rerun)
    elif facts.evidence is None:
        yield Unmet("no-evidence", "the checks have not run on these bytes", rerun)
    else:
        run = facts.evidence.run
        if run.checks_digest != digest(facts.config.checks):
            yield Unmet("checks-changed", "the adopted checks changed since the last run", rerun)
        if now.ignore_rules not in (None, run.ignore_rules):
            message = "git's local ignore rules or filtered files changed since the last run"
            yield Unmet("ignore-rules-changed", message, rerun)
        yield from run_passed(run, rerun, _rework(facts))
    yield from _measured(facts, now.change.tree)


def measured_under(item: Item, config: Config) -> str:
    return digest([item.spec.digest, config.checks, config.require.mutants])


def _measured(facts: Facts, tree: str) -> Iterator[Unmet]:
    item = facts.item
    for kind in facts.config.require.measurements:
        command = f"{_MEASURED_BY[kind]} {item.id}"
        found = next((each for each in item.measures if each.slot == (kind, tree)), None)
        if not found or found.under != measured_under(item, facts.config):
            yield Unmet("not-measured", f"{kind} has not been measured on these bytes", command)
        elif not found.held:
            yield Unmet("weak-tests", found.summary, command)


def checks_declared(config: Config) -> Iterator[Unmet]:
    if not config.checks:
        message = "the adopted rules have no check: declare one in hpp.toml, then adopt it"
        yield Unmet("no-checks", message, "hpp config adopt")


def run_passed(run: Run, rerun: str, mend: str) -> Iterator[Unmet]:
    for result in run.results:
        yield from check_passed(result, rerun, mend)
    if run.tree_after != run.change.tree:
        message = (
            f"files changed while the checks ran: {text.listed(run.touched)}. If a check writes"
            " them, add them to .gitignore"
        )
        yield Unmet("run-changed-tree", message, rerun)


def check_passed(result: CheckResult, rerun: str, mend: str) -> Iterator[Unmet]:
    check = f"the check {result.name}"
    detail = f": {result.detail}" if result.detail else ""
    if result.outcome == "failed":
        yield Unmet("check-failed", f"{check} failed{detail}", mend)
    elif result.outcome == "interrupted":
        yield Unmet("check-interrupted", f"{check} was interrupted", rerun)
    elif result.outcome != "passed":
        yield Unmet("check-could-not-run", f"{check} could not run{detail}", rerun)
    elif result.tests and not result.tests.executed:
        yield Unmet("no-tests-executed", f"{check} executed no test", mend)


def _rework(facts: Facts) -> str:
    """A pinned item has no files to edit until it is started again."""
    return restart_command(facts.item) if facts.item.pinned else f"hpp evidence run {facts.item.id}"


def widening_command(item: Item, strays: Sequence[str]) -> str:
    wider = " ".join(f"--scope {quote(each)}" for each in [*item.spec.scope, *strays[:20]])
    return f"hpp work edit {item.id} {wider}"


def restart_command(item: Item) -> str:
    lane = f" --lane {item.holder.lane}" if item.holder else ""
    return f"hpp start {item.id} --worktree{lane}"


def makers_of(facts: Facts) -> list[Actor]:
    """A checker that changed files is a maker too, for as long as they are as it left them."""
    tree = facts.bytes.change.tree if facts.bytes else None
    meddlers = (each.checker for each in facts.item.meddlings if each.tree_after == tree)
    return [*facts.item.makers, *meddlers]


def independence(checker: Actor, makers: Iterable[Actor], item: str) -> Iterator[Unmet]:
    """A pass proves only what was declared and what the environment showed."""
    review, kin_named = f"hpp review {item}", False
    for maker in makers:
        if checker.lane and checker.lane == maker.lane:
            yield Unmet("same-lane", f"the lane {checker.lane} is a maker of {item}", review)
        if share_a_session(checker, maker):
            message = f"this agent session is a maker of {item}, whatever it declares"
            yield Unmet("same-session", message, review)
        if checker.family == maker.family and not kin_named:
            kin_named = True
            message = f"{checker.model} and the maker {maker} are both of the family {maker.family}"
            yield Unmet("same-family", message, review)
        if not maker.family and checker.family != HUMAN:
            message = f"the lane {maker.lane} made {item} without naming its model"
            yield Unmet(
                "maker-undeclared", message, f"hpp start {item} --lane {maker.lane} --model MODEL"
            )


def saw_these_bytes(facts: Facts, lane: str) -> Iterator[Unmet]:
    """A lane that was never shown the item is bound to the present bytes, with a warning."""
    item = facts.item
    for viewing in item.viewings:
        same = viewing.change.digest in facts.same_change and viewing.spec == item.spec.digest
        if viewing.lane == lane and not same:
            message = f"{item.id} changed after it was shown to the lane {lane}"
            yield Unmet("not-shown", message, f"hpp review {item.id} --lane {lane}")


def verdicts_on(facts: Facts) -> list[Verdict]:
    return [
        verdict
        for verdict in facts.item.verdicts
        if verdict.review.change.digest in facts.same_change and not verdict.withdrawn
    ]


def approvals_on(facts: Facts) -> list[Approval]:
    return [
        approval
        for approval in facts.item.approvals
        if approval.change.digest in facts.same_change and approval.spec == facts.item.spec.digest
    ]


def valid_approvals(facts: Facts) -> list[Approval]:
    keys = facts.config.approvers.values()
    return [approval for approval in approvals_on(facts) if approval.public_key in keys]


def standing_fails(facts: Facts) -> list[Verdict]:
    """Editing the spec lifts no fail, or a maker could shed one by rewording the title."""
    overruled = {seq for approval in valid_approvals(facts) for seq in approval.overruled}
    return [each for each in verdicts_on(facts) if not each.passed and each.seq not in overruled]


def _passes(facts: Facts) -> list[Verdict]:
    spec = facts.item.spec.digest
    return [each for each in verdicts_on(facts) if each.passed and each.review.spec == spec]


def _doubts(facts: Facts, verdict: Verdict) -> Iterator[Unmet]:
    yield from independence(verdict.checker, makers_of(facts), facts.item.id)
    yield from origin_allowed(facts, verdict.review.origin)


def origin_allowed(facts: Facts, origin: Origin) -> Iterator[Unmet]:
    if facts.config.require.checker_run and origin != "run":
        message = "this project accepts a pass only from a checker that hpp itself started"
        yield Unmet("origin-not-run", message, f"hpp review {facts.item.id} --agent auto")


def valid_passes(facts: Facts) -> list[Verdict]:
    return [verdict for verdict in _passes(facts) if not any(_doubts(facts, verdict))]


def read_only_checker(facts: Facts) -> Iterator[Unmet]:
    item = facts.item
    review = f"hpp review {item.id}" + " --agent auto" * facts.config.require.checker_run
    for fail in standing_fails(facts):
        remarks = fail.review.reasons(3)
        message = f"{fail.checker} failed this change ({remarks}). Mend it, then run the checks"
        yield Unmet("fail-stands", message, _rework(facts))
    by_a_person = any(approval.reviewed for approval in valid_approvals(facts))
    if valid_passes(facts) or (by_a_person and not any(origin_allowed(facts, "declared"))):
        return
    for verdict in _passes(facts):
        yield from _doubts(facts, verdict)
    if item.deferred in facts.same_change:
        yield Unmet("review-deferred", "the review was deferred: no checker was reached", review)
    elif all(maker.family for maker in item.makers) or facts.config.require.checker_run:
        yield Unmet("no-verdict", "no checker of another family has passed this change", review)
    else:
        message = "only a person can check this, since its maker named no model with `hpp start`"
        yield Unmet("no-verdict", message, f"hpp approve {item.id} --review")


def human(facts: Facts) -> Iterator[Unmet]:
    approve = f"hpp approve {facts.item.id}"
    if signed := {approval.public_key for approval in valid_approvals(facts)}:
        yield from enough_signers(
            facts.config, facts.bytes.paths if facts.bytes else (), signed, approve
        )
        return
    for approval in approvals_on(facts):
        message = f"the key with which {approval.approver} signed is no longer enrolled"
        yield Unmet("approver-removed", message, approve)
    yield Unmet(
        "not-approved", "a person has to approve this change, in their own terminal", approve
    )


def enough_signers(
    config: Config, paths: Sequence[str], keys: set[str], fix: str
) -> Iterator[Unmet]:
    """Signers are counted by key, so one key under two names is one person."""
    for rule in config.require.signers:
        if len(scope.outside(rule.paths, paths)) == len(paths):
            continue
        where = f"a change to {text.listed(rule.paths)} needs"
        for name in rule.names:
            if config.approvers.get(name) not in keys:
                yield Unmet("signer-missing", f"{where} the approval of {name}", fix)
        if len(keys) < rule.count:
            yield Unmet("too-few-signers", f"{where} {rule.count} approvers, not {len(keys)}", fix)


def closure(facts: Facts) -> Iterator[Unmet]:
    item, now = facts.item, facts.bytes
    if now and not now.commit:
        message = "the approved bytes are not a commit yet"
        fix = commit_command(now.folder or ".", item.spec.title)
        if clone_of(item.worktree):
            message, fix = f"{message}: their maker must commit them, and sync", "hpp team sync"
        yield Unmet("uncommitted", message, fix)
    for name in facts.unverified_dependencies:
        message = f"{item.id} depends on {name}, which is not verified"
        yield Unmet("dependency-unverified", message, f"hpp resume {name}")
    if item.contest:
        message = f"{item.id} is a candidate in {item.contest}, which has no winner yet"
        yield Unmet("contest-undecided", message, "hpp lane board")


BY_NAME: dict[str, Callable[[Facts], Iterator[Unmet]]] = {
    "fresh-evidence": fresh_evidence,
    "read-only-checker": read_only_checker,
    "human": human,
    "closure": closure,
}
