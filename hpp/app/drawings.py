"""The five views of the log. Work under way is drawn first, so that a cut diagram still has it."""

from collections import Counter
from collections.abc import Iterator

from hpp import text
from hpp.app import liveness
from hpp.app.assessor import Assessor, changed_paths
from hpp.app.collisions import clashes, reserved
from hpp.instruments.diagram import Drawing
from hpp.protocol import gates
from hpp.protocol.actors import Actor
from hpp.protocol.agents import agents_in
from hpp.protocol.frozen import Frozen
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import config_in, evidence_on, item_named
from hpp.protocol.manifest import HOSTS, STATES, TRANSITIONS
from hpp.protocol.records import ENDED, LANDED, STARTED, VERIFIED, Approval, Item, Lane
from hpp.protocol.standing import Standing
from hpp.protocol.work import Change, Verdict
from hpp.store.index import Index

_OPENING, _CLOSING = (STARTED, VERIFIED), (LANDED, ENDED)
_RUN_OUTDATED = ("checks-changed", "ignore-rules-changed")
_SHORT = 12


class Scene(Frozen):
    drawing: Drawing
    assessor: Assessor
    ledger: Index
    # The one item to draw, or None for all.
    only: str | None
    now: float | None

    def standings(self, last: tuple[str, ...] = _CLOSING) -> Iterator[Standing]:
        """One at a time. `last` are the groups to go on to after the planned items."""
        return (self.assessor.standing(self.ledger, item) for item in self._items(last))

    def _items(self, last: tuple[str, ...]) -> Iterator[Item]:
        if self.only is not None:
            yield item_named(self.ledger, self.only)
            return
        for group in _OPENING:
            yield from self.ledger.scan(Item, group)
        yield from self.ledger.scan(Item, but=_OPENING + _CLOSING)
        for group in last:
            yield from self.ledger.scan(Item, group)

    def begun(self) -> Iterator[Standing]:
        """An item that was asked for by name is drawn even if it has not begun."""
        return (each for each in self.standings() if each.facts.item.makers or self.only)

    def item(self, standing: Standing) -> str:
        return self.drawing.node(*_box(standing))

    def lane(self, actor: Actor) -> str:
        lane, state = self.ledger.get(Lane, actor.lane), ""
        if lane and not self.drawing.has("lane", actor.lane):
            project = self.assessor.project
            state = (
                "closed" if lane.closed else liveness.of_lane(project, self.ledger, lane, self.now)
            )
        label = ", ".join(filter(None, [actor.lane, actor.model]))
        node = self.drawing.node("lane", actor.lane, label, state)
        if actor.agent:
            self.drawing.edge(self.drawing.node("agent", actor.agent), node, "runs as")
        return node


def _box(standing: Standing) -> tuple[str, str, str, str]:
    item = standing.facts.item
    state = item.ended or standing.state
    if gates.standing_fails(standing.facts):
        state = "needs-fix"
    elif standing.stale:
        state = "stale"
    return "item", item.id, f"{item.id}: {item.spec.title}", state


def operational(scene: Scene) -> None:
    drawing, boxes, links = scene.drawing, {}, {}
    for each in scene.standings((LANDED,)):
        spec = each.facts.item.spec
        boxes[spec.id] = _box(each)
        links[spec.id] = each.state, each.unmet[0].code if each.unmet else "", spec.depends_on
    counts = Counter(state for state, _, _ in links.values())
    states = {name: drawing.node("state", name, f"{name}: {counts[name]}") for name in STATES}
    for step in TRANSITIONS:
        drawing.edge(states[step["from"]], states[step["to"]], step["gate"])
    nodes = {name: drawing.node(*box) for name, box in boxes.items()}
    for name, (state, unmet, needs) in links.items():
        drawing.edge(nodes[name], states[state], unmet)
        for need in filter(nodes.__contains__, needs):
            drawing.edge(nodes[need], nodes[name], "before")


def capability(scene: Scene) -> None:
    drawing, config = scene.drawing, config_in(scene.ledger)
    project = drawing.node("project", "this", "this project")
    for name in config.checks:
        drawing.edge(project, drawing.node("check", name), "checks with")
    for name in config.approvers:
        drawing.edge(project, drawing.node("approver", name), "is approved by")
    hosts = {name: drawing.node("host", name) for name in HOSTS}
    for agent in agents_in(config):
        node = drawing.node("agent", agent.name, f"{agent.name}, {agent.model}, {agent.tier}")
        drawing.edge(project, node, "declares")
        transport = hosts.get(agent.transport) or drawing.node("transport", agent.transport)
        drawing.edge(node, transport, "runs through")
        drawing.edge(node, drawing.node("family", agent.family_in(config)), "is of")
        for role in agent.roles:
            drawing.edge(node, drawing.node("role", role), "may be")
        for name in agent.capabilities:
            drawing.edge(node, drawing.node("capability", name), "can")


def agent(scene: Scene) -> None:
    drawing = scene.drawing
    for standing in scene.begun():
        item, node = standing.facts.item, scene.item(standing)
        for maker in item.makers:
            holds = item.group == STARTED and item.holder and item.holder.lane == maker.lane
            drawing.edge(scene.lane(maker), node, "holds" if holds else "made")
        for verdict in item.verdicts:
            drawing.edge(scene.lane(verdict.checker), node, _outcome(standing.facts, verdict))
        for approval in item.approvals:
            signer = drawing.node("approver", approval.approver)
            drawing.edge(signer, node, _signed(standing.facts, approval))
    if scene.only is None:
        for lane in scene.ledger.scan(Lane, ""):
            scene.lane(lane.actor)
        for declared in agents_in(config_in(scene.ledger)):
            drawing.node("agent", declared.name)


def _outcome(facts: Facts, verdict: Verdict) -> str:
    """A verdict on an open item is `stale` unless the gate still counts it."""
    if verdict.withdrawn:
        return "withdrawn"
    said = "pass" if verdict.passed else "fail"
    if facts.item.group != STARTED:
        return said
    if verdict in gates.valid_passes(facts) or verdict in gates.standing_fails(facts):
        return said
    return "overruled" if not verdict.passed and verdict in gates.verdicts_on(facts) else "stale"


def _signed(facts: Facts, approval: Approval) -> str:
    return (
        "signed"
        if facts.item.group != STARTED or approval in gates.valid_approvals(facts)
        else "stale"
    )


def evidence(scene: Scene) -> None:
    for standing in scene.begun():
        _chain(scene, standing)


def _chain(scene: Scene, standing: Standing) -> None:
    """Each step hangs from the one before it on the same change."""
    drawing, facts, item = scene.drawing, standing.facts, standing.facts.item
    box = scene.item(standing)
    present = facts.bytes.change if facts.bytes else item.pinned
    judged = [v.review.change for v in item.verdicts] + [a.change for a in item.approvals]
    last_run = evidence_on(scene.ledger, item.id, item.last_run_tree)
    changes = filter(None, [present, *judged, last_run.run.change if last_run else None])
    last: dict[str, str] = {}
    for change in changes:
        if change.digest not in last:
            last[change.digest] = _change_and_run(scene, standing, box, change, change == present)
    reviewed = dict(last)
    for verdict in item.verdicts:
        word, digest = "pass" if verdict.passed else "fail", verdict.review.change.digest
        label, state = f"{word} by {verdict.checker}", _outcome(facts, verdict)
        node = drawing.node("verdict", str(verdict.seq), label, state)
        drawing.edge(last[digest], node, verdict.review.origin)
        if not verdict.withdrawn:
            reviewed[digest] = node
    closing = ""
    for approval in item.approvals:
        label = f"approval by {approval.approver}"
        node = drawing.node("approval", str(approval.seq), label, _signed(facts, approval))
        drawing.edge(reviewed[approval.change.digest], node)
        closing = node if approval.seq == item.closed_with else closing
    if closing:
        merged = scene.assessor.merged(scene.ledger, item)
        commits = {item.commit: "verified"} | ({merged: "merged"} if merged else {})
        for commit, state in commits.items():
            node = drawing.node("commit", f"{item.id}/{commit}", f"commit {commit[:_SHORT]}", state)
            drawing.edge(closing, node)
            closing = node


def _change_and_run(
    scene: Scene, standing: Standing, box: str, change: Change, present: bool
) -> str:
    drawing, facts, item = scene.drawing, standing.facts, standing.facts.item
    carried = change.digest in facts.same_change
    state = "present" if present else "carried over" if carried else "earlier"
    name = f"{item.id}/{change.digest}"
    node = drawing.node("change", name, f"change {change.digest[:_SHORT]}", state)
    drawing.edge(box, node)
    if not (found := evidence_on(scene.ledger, item.id, change.tree)):
        return node
    run, tests = found.run, found.run.tests
    label = f"run of {text.listed([result.name for result in run.results], 3)}"
    label += f", {tests.passed} of {tests.executed} tests passed" if tests else ""
    outcome = "failed" if any(gates.run_passed(run, "", "")) else "passed"
    outdated = not present or any(each.code in _RUN_OUTDATED for each in standing.unmet)
    stale = outdated and outcome == "passed" and item.group == STARTED
    ran = drawing.node("run", name, label, "stale" if stale else outcome)
    drawing.edge(node, ran)
    return ran


def code(scene: Scene) -> None:
    """Work that has landed is left out unless it is asked for by name."""
    drawing, project, ledger = scene.drawing, scene.assessor.project, scene.ledger
    started = [scene.assessor.standing(ledger, item) for item in ledger.scan(Item, STARTED)]
    live = {
        each.facts.item.id: each
        for each in started
        if liveness.holds(project, ledger, each.facts.item, scene.now)
    }
    for clash in clashes(list(live.values())):
        if scene.only is None or scene.only in clash["items"]:
            ends = [scene.item(live[name]) for name in clash["items"]]
            drawing.edge(ends[0], ends[1], f"collision: {clash['kind']}")
            for path in clash["paths"]:
                drawing.node(
                    "glob" if clash["kind"] == "reserved" else "path", path, "", "collision"
                )
    for standing in scene.standings(last=()):
        item, now = standing.facts.item, standing.facts.bytes
        if not scene.only and scene.assessor.merged(ledger, item):
            continue
        paths = list(now.paths) if now else []
        if item.verified and item.pinned:
            paths = changed_paths(project.here, item.pinned.base, item.pinned.tree)
        for path in paths:
            drawing.edge(scene.item(standing), drawing.node("path", path), "changes")
        label = "reserves" if item.id in live and reserved(item) else "may change"
        for glob in item.spec.scope:
            drawing.edge(scene.item(standing), drawing.node("glob", glob), label)
        if item.holder or scene.only:
            scene.item(standing)


VIEWS = {each.__name__: each for each in (operational, capability, agent, evidence, code)}
