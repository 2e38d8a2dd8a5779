"""A flow in YAML, TOML or JSON: finding it, joining what it includes, and reading it."""

import glob
import os
import re
import unicodedata
from typing import Any, cast, get_args

from hpp import data, text
from hpp.errors import refuse
from hpp.formats import documents, experience_file, fields, flow_checks, json_schemas
from hpp.formats.table import Table, folded
from hpp.protocol import canonical
from hpp.protocol.manifest import HOSTS
from hpp.protocol.steps import (
    PANEL,
    Builtin,
    Field,
    Flow,
    Gate,
    Merge,
    OnError,
    Output,
    Panel,
    Seat,
    Step,
)

MOST_STEPS = 10_000
MOST_ROUNDS = 10
_MOST_RETRIES = 20
_MOST_INCLUDES = 20

_NAMED = ("state", "seats", "roles", "panels", "gates", "phases")
_TOP_KEYS = (
    *("name", "description", "version", "include", "steps", "panel", "jobs", "votes", "ruling"),
    *("bound", *_NAMED),
)
_STEP_KEYS = (
    *("id", "description", "after", "seat", "agent", "provider", "model", "run", "do", "prompt"),
    *("args", "output", "schema", "writes", "when", "for_each", "edits", "folder", "extra_args"),
    *("timeout", "retries", "backoff", "on_error", "jobs", "least", "quorum", "families"),
    *("revise", "rounds", "budget", "options", "cites"),
)
_STEP_ALIASES = {"seats": "seat", "needs": "after", "depends_on": "after", "command": "run"}
_SEAT_KEYS = ("agent", "provider", "model", "prefer", "manual", "role")
_GATE_KEYS = ("distinct", "blind", "audits", "approve", "present_tree", "origin_run", "claim")


def shipped() -> dict[str, str]:
    """The path of each flow that comes with hpp, by name."""
    return _by_name(f"{glob.escape(data.ROOT)}/modules/*/flows/*")


def in_project(top: str) -> dict[str, str]:
    return _by_name(f"{glob.escape(top)}/.hpp/flows/*")


def _by_name(pattern: str) -> dict[str, str]:
    parts = (os.path.splitext(path) for path in sorted(glob.glob(pattern)))
    endings = (".yaml", ".yml", ".toml", ".json")
    return {os.path.basename(stem): stem + end for stem, end in parts if end.lower() in endings}


def locate(name: str, folder: str = ".", others: dict[str, str] | None = None) -> str:
    """The name of a shipped flow or of one of the `others`, a file, or a folder that holds one."""
    if name in (known := {**(others or {}), **shipped()}):
        return known[name]
    path = os.path.join(folder, name)
    inside = (f"{path}/{each}" for each in ("flow.yaml", "flow.toml", "experience.yaml"))
    for candidate in inside if os.path.isdir(path) else [path]:
        if os.path.isfile(candidate):
            return os.path.abspath(candidate)
    message = f"{name!r} is neither the name of a flow nor a flow's file"
    raise refuse("unknown-flow", message + text.suggestion(name, list(known)), "hpp flow list")


def load(path: str, *, strict: bool = False) -> Flow:
    """Unless `strict`, a shipped flow's schemas are taken as valid: their checker loads slowly."""
    vetted = not strict and path in shipped().values()
    document = documents.load(path)
    if experience_file.is_experience(document):
        document = experience_file.as_flow(document, path)
    top = Table(_joined(document, path, []), _TOP_KEYS, path)
    if not 0 < len(rows := top.items("steps")) <= MOST_STEPS:
        raise top.error("steps", f"a flow has from 1 to {MOST_STEPS:,} steps")
    roles = {name: top.as_text(brief, f"roles.{name}") for name, brief in top.named("roles")}
    seats = {name: _seat(top, name, value, roles) for name, value in top.named("seats")}
    tables = (Table(row, _STEP_KEYS, path, f"steps.{row['id']}") for row in rows)
    steps = tuple(_step(table, seats, vetted) for table in tables)
    title = top.text("name", os.path.splitext(os.path.basename(path))[0])
    flow = Flow(
        re.sub(r"\W+", "-", unicodedata.normalize("NFC", title)).strip("-")[:40] or "flow",
        steps,
        top.text("description", ""),
        {name: _field(top, name, value, vetted) for name, value in top.named("state")},
        tuple(seats.values()),
        roles,
        {name: _panel(top, name, value) for name, value in top.named("panels")},
        top.text("panel", ""),
        tuple(_gate(top, name, value) for name, value in top.named("gates")),
        tuple((name, _condition(top, when, "phases")) for name, when in top.named("phases")),
        top.whole("jobs", 4),
        top.text("votes", ""),
        top.text("ruling", ""),
        top.raw("bound") is None or top.flag("bound"),
    )
    try:
        canonical.encode(flow)
    except (TypeError, ValueError, RecursionError):
        raise top.error("", "it holds a value that JSON cannot, such as a date: quote it") from None
    return flow_checks.checked(flow, path)


def _joined(document: object, path: str, seen: list[str]) -> dict[str, Any]:
    """The file over those that it includes. Named entries and a step's keys override one by one."""
    top = Table(document, _TOP_KEYS, path)
    own = {key: top.raw(key) for key in _TOP_KEYS if top.raw(key) is not None}
    own |= {key: dict(top.named(key)) for key in _NAMED} | {"steps": _rows(top)}
    layers = []
    for name in top.texts("include"):
        seen.append(other := locate(name, os.path.dirname(path)))
        if len(seen) > _MOST_INCLUDES:
            raise top.error("include", f"files include each other, or more than {_MOST_INCLUDES}")
        layers.append(_joined(documents.load(other), other, seen) | {"name": None})
    joined: dict[str, Any] = {key: {} for key in (*_NAMED, "steps")}
    for layer in (*layers, own):
        for row in layer.pop("steps"):
            joined["steps"][row["id"]] = joined["steps"].get(row["id"], {}) | row
        joined |= {key: joined[key] | v if key in _NAMED else v for key, v in layer.items()}
    return joined | {"steps": list(joined["steps"].values())}


def _rows(top: Table) -> list[dict[str, Any]]:
    """Steps are a list of tables with an id each, or a table of ids."""
    rows = top.items("steps")
    if isinstance(top.raw("steps"), dict):
        rows = [{"id": name, **v} if isinstance(v, dict) else v for name, v in top.named("steps")]
    return [
        {key: table.raw(key) for key in _STEP_KEYS if table.raw(key) is not None}
        | {"id": _name(table, "id", table.text("id"))}
        for table in fields.numbered(rows, "step", _STEP_KEYS, top.source, _STEP_ALIASES)
    ]


def _name(table: Table, key: str, name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,49}", name):
        raise table.error(key, f"{name!r:.60} is not up to 50 letters, digits, '_' and '-'")
    return name


def _schema(table: Table, key: str, written: object, vetted: bool) -> dict[str, Any]:
    try:
        return json_schemas.read(written, vetted=vetted) if written else {}
    except ValueError as error:
        raise table.error(key, str(error)) from error


def _field(top: Table, name: str, value: object, vetted: bool) -> Field:
    place = f"state.{_name(top, 'state', name)}"
    if not isinstance(value, dict):
        value = {} if value is None else {"type": folded(value)}
    own = {key: each for key, each in value.items() if folded(key) in ("merge", "default")}
    table = Table(own, ("merge", "default"), top.source, place)
    written = {key: each for key, each in value.items() if key not in own}
    schema = _schema(top, place, written, vetted)
    merge = cast(Merge, table.choice("merge", get_args(Merge), "last_wins"))
    if merge == "array_append" and schema.setdefault("type", "array") != "array":
        raise table.error("merge", "only an array can be appended to")
    default = json_schemas.typed(table.raw("default"), schema)
    try:
        json_schemas.check(default, {} if vetted or default is None else schema, "the default")
    except ValueError as error:
        raise table.error("", str(error)) from error
    return Field(schema, [] if default is None and merge == "array_append" else default, merge)


def _seat(top: Table, name: str, value: object, roles: dict[str, str]) -> Seat:
    written = {"agent": value} if isinstance(value, str) else value or {}
    table = Table(written, _SEAT_KEYS, top.source, f"seats.{name}")
    if _name(top, "seats", name) == PANEL:
        raise table.error("", f"{PANEL} is the name for a panel's seats")
    role = table.choice("role", tuple(roles), "")
    return Seat(
        name,
        table.text("agent", ""),
        table.choice("provider", tuple(HOSTS), ""),
        table.text("model", ""),
        table.text("prefer", "").casefold(),
        table.flag("manual"),
        role,
        roles.get(role, ""),
    )


def _panel(top: Table, name: str, value: object) -> Panel:
    written = value if isinstance(value, dict) else {"roles": value}
    table = Table(written, ("roles", "per_option", "rounds"), top.source, f"panels.{name}")
    return Panel(table.texts("roles"), table.text("per_option", ""), _up_to(table, "rounds", 0))


def _gate(top: Table, name: str, value: object) -> Gate:
    table = Table(value or {}, _GATE_KEYS, top.source, f"gates.{name}")
    return Gate(
        _name(top, "gates", name.casefold()),
        table.texts("distinct"),
        table.texts("blind"),
        {audit: table.as_text(review, "audits") for audit, review in table.named("audits")},
        table.texts("approve"),
        table.texts("present_tree"),
        table.flag("origin_run"),
        table.text("claim", ""),
    )


def _up_to(table: Table, key: str, default: int, most: int = MOST_ROUNDS) -> int:
    number = fields.amount(table, key, int(key == "rounds"), most)
    if number is not None and number != int(number):
        raise table.error(key, f"expected a whole number, not {number}")
    return default if number is None else int(number)


def _condition(table: Table, value: object, key: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else table.as_text(value, key)


def _seats_of(table: Table, seats: dict[str, Seat]) -> tuple[str, ...]:
    """A step that names an agent or a provider gets a seat of that name."""
    if table.raw("run") or table.raw("do"):
        return ()
    agent, provider = table.text("agent", ""), table.choice("provider", tuple(HOSTS), "")
    if not agent and not provider:
        if not (named := table.texts("seat")):
            raise table.error("", "a step needs one of seat, agent, provider, run and do")
        return named
    model = table.text("model", "")
    name = re.sub(r"[^\w-]", "-", "-".join(filter(None, [agent or provider, model])))
    seats.setdefault(name, Seat(name, agent, provider, model))
    return (name,)


def _step(table: Table, seats: dict[str, Seat], vetted: bool) -> Step:
    asked, revise = _seats_of(table, seats), table.text("revise", "")
    schema = _schema(table, "schema", table.raw("schema"), vetted)
    usual = "json" if schema and schema.get("type") != "string" else "text"
    quorum = table.text("quorum", "").casefold()
    return Step(
        table.text("id"),
        tuple(dict.fromkeys(table.texts("after"))),
        asked,
        table.command("run"),
        cast(Builtin, table.choice("do", get_args(Builtin)[1:], "")),
        fields.prose(table, "prompt") if asked or table.raw("prompt") else "",
        dict(table.named("args")),
        cast(Output, table.choice("output", get_args(Output), usual)),
        schema,
        table.texts("writes"),
        _condition(table, table.raw("when"), "when"),
        table.text("for_each", ""),
        table.flag("edits"),
        table.text("folder", ""),
        table.command("extra_args"),
        table.number("timeout", 0),
        _up_to(table, "retries", 0, _MOST_RETRIES),
        fields.amount(table, "backoff") or 0,
        cast(OnError, table.choice("on_error", get_args(OnError), "skip")),
        table.whole("jobs", 0),
        table.whole("least", 0),
        quorum if quorum in ("", "majority") else str(table.whole("quorum", 0)),
        table.whole("families", 0),
        revise,
        _up_to(table, "rounds", 3 if revise else 1),
        table.whole("budget", 0),
        table.text("options", ""),
        table.texts("cites"),
    )
