"""When a session stops, is compacted or ends: the stop gate, checkpoints and the handoff."""

from hpp import text
from hpp.app import watching, workspaces
from hpp.app.assessor import Assessor
from hpp.app.project import Project
from hpp.app.visits import Visit
from hpp.errors import Unmet
from hpp.protocol.claims import still_holds
from hpp.protocol.ledger import item_named
from hpp.protocol.sessions import HandedOff, Handoff, StopAllowed, StopHeld, session_named
from hpp.protocol.standing import Standing, under_way
from hpp.secrets import scrub

_USUAL_HOLDS = 3
_LONGEST_HANDOFF = 1200
_LONGEST_REASON = 2000
# While one of these stands, nothing that the agent can do will bring fresh evidence.
_BEYOND_THE_AGENT = {"no-checks", "bytes-gone"}


def hold(visit: Visit, in_same_turn: bool) -> str:
    """Why the session may not stop yet. Empty lets it go."""
    most = visit.option("stop_holds", _USUAL_HOLDS)
    # hpp runs the checks itself after an agent that it started.
    if not most or not visit.enforcing or visit.started_by_hpp or "stop-gate" not in visit.duties:
        return ""
    with visit.project() as project:
        assessor = Assessor(project)
        lacking = next((s for s in _standings(visit, assessor) if _mendable(assessor, s)), None)
        with project.log.write() as writer:
            session, actor = session_named(writer.ledger, visit.session), project.anonymous()
            if not lacking or not (now := lacking.facts.bytes):
                if session.holds:
                    writer.add(StopAllowed(), "", actor)
                return ""
            item, codes = lacking.facts.item.id, tuple(each.code for each in lacking.unmet)
            # One that was let go is held again only in a later turn, and for other bytes.
            let_go = session.left_tree and not session.holds
            if let_go and (in_same_turn or session.left_tree == now.change.tree):
                return ""
            if session.holds >= most:
                writer.add(StopAllowed(codes, now.change.tree), item, actor)
                return ""
            writer.add(StopHeld(codes), item, actor)
    return _reason(item, lacking.unmet, session.holds + 1, most)


def _mendable(assessor: Assessor, standing: Standing) -> bool:
    facts = standing.facts
    beyond = any(each.code in _BEYOND_THE_AGENT for each in standing.unmet)
    is_active = standing.state == "active" and facts.bytes is not None
    return is_active and not beyond and not assessor.running(facts.item)


def _reason(item: str, unmet: tuple[Unmet, ...], holds: int, most: int) -> str:
    why = text.line("; ".join(each.message for each in unmet))[:_LONGEST_REASON]
    return (
        f"hpp: {item} has no fresh evidence: {why}.\nnext: {text.line(unmet[0].fix)}\n"
        f"If you cannot get there, say plainly that {item} is not done. (Hold {holds} of {most}.)"
    )


def _standings(visit: Visit, assessor: Assessor) -> list[Standing]:
    project = assessor.project
    with project.log.read() as ledger:
        items = [item_named(ledger, post["item"]) for post in visit.own_posts()]
        kept = [item for item in items if not any(still_holds(item, project.caller()))]
        return [assessor.standing(ledger, item) for item in kept]


def step_of(standing: Standing) -> str:
    """Differs once anything that was still to do has been done."""
    return " ".join([standing.state, *(each.code for each in standing.unmet)])


def save(visit: Visit, last_words: str = "") -> None:
    """Checkpoint the session's items where their files changed, and keep its last words."""
    if "checkpoints" not in visit.duties and "handoff" not in visit.duties:
        return
    with visit.project() as project:
        assessor = Assessor(project)
        for standing in _standings(visit, assessor):
            if standing.facts.bytes and standing.facts.bytes.paths:
                _save(visit, project, assessor, standing, last_words)
        if "checkpoints" in visit.duties:
            assessor.witness.remember(watching.saved_question(visit), True)


def _save(
    visit: Visit, project: Project, assessor: Assessor, standing: Standing, last_words: str
) -> None:
    now, actor = standing.facts.bytes, project.anonymous()
    assert now
    words = scrub(last_words).strip()[-_LONGEST_HANDOFF:]
    with project.log.write() as writer:
        item = item_named(writer.ledger, standing.facts.item.id)
        if any(under_way(item)):
            return
        if "checkpoints" in visit.duties:
            workspaces.save(assessor, writer, item, actor, "")
        if words and "handoff" in visit.duties:
            blob = project.log.blobs.put(words.encode(errors="replace"))
            handoff = Handoff(item.id, blob, now.change.tree, item.spec.digest, step_of(standing))
            if writer.ledger.get(Handoff, item.id) != handoff:
                writer.add(HandedOff(handoff), item.id, actor)
