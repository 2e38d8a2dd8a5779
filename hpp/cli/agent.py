import os
from typing import Any, get_args

from hpp import text
from hpp.app import consulting, conversations
from hpp.app.project import Project
from hpp.cli import terminal
from hpp.cli.asking import add_prompt, prompt_in
from hpp.cli.parsing import Arguments, Parser, positive
from hpp.cli.replies import FAILED, Reply, lines, table
from hpp.formats import documents
from hpp.protocol.agents import Permissions


def define_agent(parser: Parser) -> None:
    parser.command("list", "List the declared agents", _list, "hpp agent list")
    probe = parser.command("probe", "Find out whether each one answers", _probe, "hpp agent probe")
    probe.add_argument("names", nargs="*", metavar="AGENT", help="by default, all")
    probe.add_argument("--timeout", type=positive, default=60, metavar="SECONDS")
    example = 'hpp agent ask codex "Where is the total rounded?"'
    _define_ask(parser.command("ask", "Put one prompt to an agent", _ask, example))
    summary, example = "Keep a named conversation with an agent", "hpp agent session list"
    _define_session(parser.command("session", summary, _sessions, example))
    example = "hpp agent turn 3f2a9c0d1b7e4a55 --prompt"
    turn = parser.command("turn", "Show a turn's prompt and answer", _turn, example)
    turn.flag("--prompt", "print the prompt alone").add_argument("turn", metavar="TURN")
    example = "hpp agent answer 3f2a9c0d1b7e4a55 answer.md"
    answer = parser.command("answer", "Bring the answer of a manual agent", _answer, example)
    answer.add_argument("turn", metavar="TURN")
    answer.add_argument("file", metavar="FILE", help="- for stdin")


def _define_ask(parser: Parser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="`auto` picks one")
    add_prompt(parser)
    parser.add_argument("--session", metavar="NAME", help="go on with this conversation")
    parser.add_argument("--timeout", type=positive, metavar="SECONDS")
    parser.add_argument("--mode", default="", help="an ACP agent's own mode, for this turn")
    rights = parser.add_mutually_exclusive_group()
    rights.add_argument("--write", action="store_true", help="let it change files")
    meaning = "what an ACP agent is granted, short of writing"
    rights.add_argument("--permissions", default="", choices=get_args(Permissions), help=meaning)


def _define_session(parser: Parser) -> None:
    def command(name: str, summary: str, run: Any, rest: str = "") -> Parser:
        child = parser.command(name, summary, run, f"hpp agent session {name} design{rest}")
        child.add_argument("name", metavar="NAME")
        return child

    parser.command("list", "List the sessions", _sessions, "hpp agent session list")
    new = command("new", "Open a session, unless it is open", _open, " --agent gemini")
    new.add_argument("--agent", required=True, metavar="AGENT")
    new.add_argument("--folder", default="", metavar="DIR", help="by default, this worktree")
    new.add_argument("--mode", default="", help="an ACP agent's own mode")
    command("history", "Show what was said", _history)
    command("mode", "Set the mode for later turns", _mode, " plan").add_argument("mode")
    command("cancel", "Stop the turn under way", _cancel)
    command("close", "Close it, and keep its history", _close)


def _list(given: Arguments) -> Reply:
    with Project() as project:
        found = consulting.list_agents(project)
    keys = ("name", "transport", "model", "family", "tier")
    rows = [
        (*map(each.get, keys), ",".join(each["roles"]), _condition(each))
        for each in found["agents"]
    ]
    hints = (
        f'{name} is on PATH. In hpp.toml, under [agents.{name}]: transport = "{row["transport"]}"'
        for name, row in found["undeclared"].items()
    )
    listing = table((*map(str.upper, keys), "ROLES", "CONDITION"), rows) if rows else ""
    notes = lines(*hints, found["drift"])
    return Reply(found, f"{listing or 'no agent is declared'}\n{notes}")


def _condition(agent: dict[str, Any]) -> str:
    probe = agent["probe"]
    return str(agent["problem"] or (f"{probe['status']}, {probe['time'][:10]}" if probe else ""))


def _probe(given: Arguments) -> Reply:
    with Project() as project:
        found = consulting.probe_agents(project, given.names, given.timeout)
    rows = [
        (
            p["agent"],
            p["status"],
            p["version"],
            (p["sha256"] or "")[:12],
            " ".join(p["detail"].split()),
        )
        for p in found["probes"]
    ]
    shown = table(("AGENT", "STATUS", "VERSION", "SHA-256", "DETAIL"), rows)
    return Reply(found, shown, 0 if found["ready"] else FAILED)


def _ask(given: Arguments) -> Reply:
    """The answer alone goes to stdout, as it comes."""
    prompt, heard, show = prompt_in(given), [b"\n"], terminal.live_output(as_json=False)

    def live(chunk: bytes) -> None:
        heard[0] = chunk or heard[0]
        show(chunk)

    options = {name: getattr(given, name) for name in ("write", "mode", "permissions", "timeout")}
    options["live"] = None if given.json else live
    with Project() as project:
        if given.session:
            said = conversations.ask_in_session(
                project, given.session, prompt, agent=given.agent, **options
            )
        else:
            said = consulting.ask_agent(project, given.agent, prompt, **options)
    good = said["outcome"] == "answered"
    if not given.json:
        show(b"" if heard[0].endswith(b"\n") else b"\n")
        if not good or said["detail"]:
            terminal.tell(lines(_headline(said), None if good else f"next: {said['next']}"))
    awaited = said["outcome"] == "awaiting-person"
    return Reply(said, text.block(said["prompt"]) if awaited else "", 0 if good else FAILED)


def _headline(said: consulting.Said) -> str:
    parts = f"{said['agent']} ({said['model']})", said["outcome"].replace("-", " "), said["detail"]
    return ": ".join(filter(None, parts))


def _exchange(said: consulting.Said) -> str:
    prompt = "\n".join(f"> {line}" for line in text.block(said["prompt"]).splitlines())
    return f"{prompt}\n{lines(_headline(said))}\n{text.block(said['answer'])}".rstrip()


def _turn(given: Arguments) -> Reply:
    with Project() as project:
        said = consulting.show_turn(project, given.turn)
    if given.prompt:
        return Reply(said, text.block(said["prompt"]))
    return Reply(said, f"{_exchange(said)}\n{lines('next: ' + said['next'])}")


def _answer(given: Arguments) -> Reply:
    source = "standard input" if given.file == "-" else os.path.abspath(given.file)
    with Project() as project:
        said = consulting.answer_turn(project, given.turn, documents.read_text(given.file), source)
    return Reply(said, lines(_headline(said), f"next: {said['next']}"))


def _sessions(given: Arguments) -> Reply:
    with Project() as project:
        found = conversations.list_sessions(project)
    return Reply(found, _session_table(*found["sessions"]) if found["sessions"] else "no sessions")


def _open(given: Arguments) -> Reply:
    options = {"folder": given.folder, "mode": given.mode}
    with Project() as project:
        return _session(conversations.open_session(project, given.name, given.agent, **options))


def _history(given: Arguments) -> Reply:
    with Project() as project:
        found = conversations.session_history(project, given.name)
    return Reply(found, "\n\n".join(map(_exchange, found["history"])) or "nothing was said yet")


def _mode(given: Arguments) -> Reply:
    with Project() as project:
        return _session(conversations.set_session_mode(project, given.name, given.mode))


def _cancel(given: Arguments) -> Reply:
    with Project() as project:
        found = conversations.cancel_session(project, given.name)
    return Reply(found, "asked it to stop" if found["state"] == "busy" else "no turn is under way")


def _close(given: Arguments) -> Reply:
    with Project() as project:
        return _session(conversations.close_session(project, given.name))


def _session(found: conversations.Session) -> Reply:
    return Reply(found, _session_table(found))


def _session_table(*sessions: conversations.Session) -> str:
    keys = ("name", "agent", "state", "mode", "turns", "folder")
    return table([key.upper() for key in keys], [[*map(each.get, keys)] for each in sessions])
