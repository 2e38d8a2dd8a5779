"""A review by a checker that hpp itself starts, read-only."""

import threading
from collections.abc import Sequence

from hpp.app import roster, workspaces
from hpp.app.assessor import Assessor, changed_paths
from hpp.app.dossier import dossier
from hpp.app.project import Project
from hpp.app.prompts import review_prompts
from hpp.app.reviews import Judged, add_verdict, defer_review, judged
from hpp.app.turns import Question, answer_of, take_turn
from hpp.errors import refuse, require
from hpp.formats.answers import verdict_in
from hpp.protocol import events, gates
from hpp.protocol.actors import Actor
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import evolve
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import item_named
from hpp.protocol.routing import Need
from hpp.protocol.standing import under_way, unmet_up_to
from hpp.protocol.turns import Turn, trouble_with
from hpp.protocol.work import Finding, Origin, Review, passes
from hpp.repo.locate import Worktree
from hpp.store.races import decides

AUTO = "auto"


class AgentJudged(Judged):
    agent: str
    # Why there is no verdict, when there is none.
    trouble: str | None
    turns: list[str]


def council_in(name: str) -> str | None:
    """The preset in `council[:PRESET]`. None for any other name."""
    kind, _, preset = name.partition(":")
    return preset if kind == "council" else None


def checker_for(facts: Facts, name: str = AUTO, policy: str | None = None) -> Agent:
    """The agent of that name or, for `auto`, the one that routing picks from another family."""
    if name != AUTO:
        agent = roster.usable(facts.config, name)
        if "checker" not in agent.roles:
            raise refuse("wrong-role", f"{name} is not declared as a checker", "hpp agent list")
        return agent
    families = tuple(maker.family for maker in gates.makers_of(facts))
    need = Need("checker", tier=facts.item.spec.tier, other_than=families)
    return roster.pick(facts.config, need, policy).agent


def review_with_agent(
    project: Project,
    item: str | None = None,
    agent: str = AUTO,
    *,
    reuse: bool = False,
    cancel: threading.Event | None = None,
) -> AgentJudged:
    """Anything short of a well-formed verdict on unchanged files is recorded as deferred.

    With `reuse`, an answer already given to the same prompt on the same tree is not asked again.
    """
    if (panel := council_in(agent)) is not None:
        from hpp.app.council_reviews import review_with_council

        return review_with_council(project, item, panel, reuse=reuse, cancel=cancel)
    assessor = Assessor(project)
    with project.log.read(fresh=True) as ledger:
        facts = assessor.facts(ledger, project.item(ledger, item))
        require(unmet_up_to(facts, "evidenced"))
        checker, found = checker_for(facts, agent), facts.item
        identity = checker.actor(facts.config, checker.name)
        require(gates.independence(identity, gates.makers_of(facts), found.id))
        if manual := checker.transport == "manual":
            require(gates.origin_allowed(facts, "declared"))
        prompts = review_prompts(
            dossier(assessor, ledger, facts, with_diff=True), checker.max_context
        )
    assert facts.bytes
    _note(project, events.ReviewOpened(facts.bytes.change, found.spec.digest), found.id, identity)
    with workspaces.files_of(assessor, facts) as worktree:
        turns = _ask(project, facts, checker, prompts, worktree, reuse or manual, cancel)
    trouble = _trouble(project, facts, turns[-1])
    # Deferring would let a part that failed be asked again until it passes.
    if trouble and (failed := _failed_parts(project, facts, turns)):
        trouble, result = None, _record(project, facts, failed)
    elif trouble:
        result = defer_review(project, found.id, lane=checker.name, note=trouble)
    else:
        result = _record(project, facts, turns)
    if trouble and turns[-1].outcome == "awaiting-person":
        result["next"] = f"hpp agent turn {turns[-1].id}"
    return {**result, "agent": checker.name, "trouble": trouble, "turns": [t.id for t in turns]}


def record_run_verdict(
    project: Project,
    shown: Facts,
    checker: Actor,
    verdict: str,
    findings: Sequence[Finding] = (),
    note: str = "",
    origin: Origin = "run",
) -> Judged:
    """Record a verdict on the bytes and spec in `shown`, whatever they are now."""
    assert shown.bytes
    name = shown.item.id
    answer = Review(shown.bytes.change, shown.item.spec.digest, origin, True, note, tuple(findings))
    return judged(Assessor(project), name, _add(project, name, checker, verdict, answer))


@decides
def _add(project: Project, name: str, checker: Actor, verdict: str, answer: Review) -> str:
    with project.log.write() as writer:
        item = item_named(writer.ledger, name)
        require([*under_way(item), *gates.independence(checker, item.makers, name)])
        return add_verdict(writer, name, checker, verdict, answer)


@decides
def _note(project: Project, event: events.Event, item: str, checker: Actor) -> None:
    with project.log.write() as writer:
        require(under_way(item_named(writer.ledger, item)))
        writer.add(event, item, checker)


def _failed_parts(project: Project, facts: Facts, turns: list[Turn]) -> list[Turn]:
    assert facts.bytes
    sound = (t for t in turns if t.outcome == "answered" and t.tree == facts.bytes.change.tree)
    return [turn for turn in sound if not passes(*verdict_in(answer_of(project, turn)))]


def _record(project: Project, facts: Facts, turns: list[Turn]) -> Judged:
    answers = {text: verdict_in(text) for text in (answer_of(project, turn) for turn in turns)}
    failing = [text for text, (verdict, _) in answers.items() if verdict == "fail"]
    findings = [finding for _, each in answers.values() for finding in each]
    # A fail with no findings would leave the maker nothing to go on.
    note = "\n".join(text[-2000:] for text in failing if not answers[text][1])
    sessions = tuple(dict.fromkeys(each for turn in turns for each in turn.actor.sessions))
    origin: Origin = "run" if all(turn.origin == "run" for turn in turns) else "declared"
    checker, verdict = evolve(turns[-1].actor, sessions=sessions), "fail" if failing else "pass"
    return record_run_verdict(project, facts, checker, verdict, findings, note, origin)


def _ask(
    project: Project,
    facts: Facts,
    checker: Agent,
    prompts: list[str],
    worktree: Worktree,
    reuse: bool,
    cancel: threading.Event | None,
) -> list[Turn]:
    name, turns = facts.item.id, []
    for part, prompt in enumerate(prompts, 1):
        question = Question(
            prompt,
            "checker",
            f"item {name}",
            f"check {part}",
            worktree,
            checker.name,
            name,
            check=verdict_in,
            reuse=reuse,
        )
        turns.append(take_turn(project, facts.config, checker, question, cancel=cancel))
        if turns[-1].outcome != "answered":
            break
    return turns


def voided(project: Project, turn: Turn) -> events.CheckVoided:
    paths = changed_paths(project.here, turn.tree, turn.tree_after)
    return events.CheckVoided(turn.tree_after, tuple(paths[:200]))


def _trouble(project: Project, facts: Facts, turn: Turn) -> str | None:
    assert facts.bytes
    if turn.outcome == "changed-files":
        event = voided(project, turn)
        _note(project, event, facts.item.id, turn.actor)
        return f"{trouble_with(turn)}: {', '.join(event.paths[:10])}"
    if turn.outcome != "answered":
        return trouble_with(turn)
    return None if turn.tree == facts.bytes.change.tree else "the files changed before the review"
