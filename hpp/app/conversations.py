"""Named sessions with an agent. The log holds the history, so no process stays between turns."""

import os
import threading
from typing import Any, TypedDict

from hpp.app import delegation, roster, rules, stopping
from hpp.app.checking import AUTO
from hpp.app.consulting import Said, adjusted, said
from hpp.app.project import Project
from hpp.app.turns import take_turn
from hpp.app.workspaces import Live
from hpp.errors import refuse
from hpp.protocol.canonical import digest
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger, suggestion
from hpp.protocol.routing import Need
from hpp.protocol.turns import Conversation, ConversationChanged, Turn
from hpp.protocol.work import checked_name
from hpp.store import locks
from hpp.store.races import decides

_FRAME = 300


class Session(TypedDict):
    name: str
    agent: str
    folder: str
    mode: str | None
    # idle, busy or closed.
    state: str
    turns: int


@decides
def open_session(
    project: Project, name: str, agent: str, *, folder: str = "", mode: str = ""
) -> Session:
    """Opening it again is harmless, and opens a closed one with its history."""
    with rules.writing(project) as writer:
        config = rules.in_force(project, writer.ledger)
        adjusted(roster.usable(config, agent), mode, "", None)
        known = writer.ledger.get(Conversation, checked_name(name, "a session's name"))
        where = delegation.allowed_folder(
            project, config, folder or (known.folder if known else "")
        )
        moved = known and known.folder != where and os.path.isdir(known.folder)
        if known and (known.agent != agent or moved):
            message = f"the session {name} is with {known.agent} in {known.folder}"
            raise refuse("session-taken", message, "hpp agent session list")
        wanted = Conversation(name, agent, where, mode or (known.mode if known else ""))
        if wanted != known:
            writer.add(ConversationChanged(wanted), actor=project.anonymous())
        return _shown(project, writer.ledger, wanted)


def set_session_mode(project: Project, name: str, mode: str) -> Session:
    """The agent is told at the start of each later turn."""
    with project.log.read() as ledger:
        found = _open(ledger, name)
    return open_session(project, name, found.agent, mode=mode)


@decides
def close_session(project: Project, name: str) -> Session:
    """Stops a turn under way, and keeps the history."""
    with project.log.write() as writer:
        found = _named(writer.ledger, name)
        if not found.closed:
            writer.add(ConversationChanged(evolve(found, closed=True)), actor=project.anonymous())
    return cancel_session(project, name)


def cancel_session(project: Project, name: str) -> Session:
    """Ask the turn under way, if there is one, to stop."""
    with project.log.read() as ledger:
        shown = _shown(project, ledger, found := _named(ledger, name))
    if locks.is_held(project.lock_path(_key(found))):
        stopping.ask_to_stop(project, _key(found))
    return shown


def list_sessions(project: Project) -> dict[str, list[Session]]:
    with project.log.read() as ledger:
        return {"sessions": [_shown(project, ledger, each) for each in ledger.scan(Conversation)]}


def session_history(project: Project, name: str) -> dict[str, Any]:
    with project.log.read() as ledger:
        found = _named(ledger, name)
        history = [said(project, turn) for turn in ledger.scan(Turn, found.owner)]
        return {**_shown(project, ledger, found), "history": history}


def ask_in_session(
    project: Project,
    name: str,
    prompt: str,
    *,
    agent: str = AUTO,
    write: bool = False,
    mode: str = "",
    permissions: str = "",
    timeout: float | None = None,
    live: Live = None,
    cancel: threading.Event | None = None,
) -> Said:
    """The session's next turn. It waits for one that is under way."""
    with project.log.read() as ledger:
        config, caller = rules.in_force(project, ledger), delegation.caller_of(project, ledger)
        found = _open(ledger, name)
    if agent not in (AUTO, found.agent):
        message = f"the session {name} is with {found.agent}, not {agent}"
        raise refuse("session-taken", message, "hpp agent session list")
    need = Need("maker" if write else "")
    chosen = delegation.delegate(project, config, caller, found.agent, need, prompt).agent
    folder = delegation.allowed_folder(project, config, found.folder)
    with locks.exclusive(project.lock_path(_key(found))):
        stopping.forget_stop(project, _key(found))
        with project.log.read() as ledger:
            found, earlier = _open(ledger, name), list(ledger.scan(Turn, found.owner))
        chosen = adjusted(chosen, mode or found.mode, permissions, timeout)
        question = evolve(
            delegation.question_in(project, folder, chosen, prompt, found.owner, write=write),
            depth=caller.depth,
            # The host may have failed because it lost the session. Then the history stands in.
            session=earlier[-1].session if earlier and earlier[-1].outcome != "failed" else "",
            history=_history(project, earlier, chosen.max_context - len(prompt)),
            saw=tuple(each.answer_sha256 for each in earlier if each.outcome == "answered"),
        )
        with stopping.stoppable(project, _key(found), cancel or threading.Event()) as stop:
            return said(
                project, take_turn(project, config, chosen, question, cancel=stop, live=live)
            )


def _history(project: Project, turns: list[Turn], room: int) -> str:
    """The newest whole exchanges that fit. It says how many did not."""
    answered, kept = [each for each in turns if each.outcome == "answered"], list[str]()
    for turn in reversed(answered):
        each = said(project, turn)
        exchange = (
            f"BEGIN prompt {turn.id}\n{each['prompt'].rstrip()}\nEND prompt {turn.id}\n"
            f"BEGIN answer {digest(each['answer'])[:16]}\n{each['answer'].rstrip()}\n"
            f"END answer {digest(each['answer'])[:16]}\n"
        )
        if (room := room - len(exchange)) < _FRAME:
            break
        kept.append(exchange)
    if not answered:
        return ""
    lost = len(answered) - len(kept)
    heading = "Our conversation so far" + (f", less its first {lost} exchanges" if lost else "")
    return f"{heading}:\n{''.join(reversed(kept))}\nThe new prompt:\n"


def _key(conversation: Conversation) -> str:
    return f"conversation-{conversation.name}"


def _named(ledger: Ledger, name: str) -> Conversation:
    if found := ledger.get(Conversation, name):
        return found
    hint = suggestion(ledger, Conversation, name)
    raise refuse("no-session", f"there is no session {name!r}{hint}", "hpp agent session list")


def _open(ledger: Ledger, name: str) -> Conversation:
    if (found := _named(ledger, name)).closed:
        command = f"hpp agent session new {name} --agent {found.agent}"
        raise refuse("session-closed", f"the session {name} is closed", command)
    return found


def _shown(project: Project, ledger: Ledger, found: Conversation) -> Session:
    busy = locks.is_held(project.lock_path(_key(found)))
    return {
        "name": found.name,
        "agent": found.agent,
        "folder": found.folder,
        "mode": found.mode or None,
        "state": "closed" if found.closed else "busy" if busy else "idle",
        "turns": ledger.count(Turn, found.owner),
    }
