import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from hpp import data, text
from hpp.app import flow_catalog, flow_views
from hpp.app.flow_views import Run
from hpp.app.project import Project
from hpp.cli import flow_by_hand
from hpp.cli.flow_replies import answered, one_run, rested
from hpp.cli.parsing import Arguments, Parser, pair, positive
from hpp.cli.quantities import count
from hpp.cli.replies import FAILED, Reply, lines, table, with_next
from hpp.errors import Refusal
from hpp.formats import documents


def define_flow(parser: Parser) -> None:
    parser.command("list", "List the flows that can be run", _list, "hpp flow list")
    validate = parser.command(
        "validate", "Check a flow without running it", _validate, "hpp flow validate flow.yaml"
    )
    validate.add_argument("flow", metavar="FLOW", help="a name or a file")
    run = parser.command("run", "Run a flow", _run, 'hpp flow run triparty -i question="Safe?"')
    run.add_argument("flow", metavar="FLOW", help="a name or a file")
    _inputs(run)
    panel_options(run)
    resume = parser.command("resume", "Go on with a run", _resume, "hpp flow resume triparty-1")
    _inputs(one_run(resume))
    _many(resume, "--redo", "STEP", "ask this step again, though it has an answer")
    example = "hpp flow status triparty-1 --require release"
    status = one_run(parser.command("status", "Show where a run stands", _status, example))
    status.flag("--answers", "show each answer")
    status.add_argument("--require", metavar="GATE", help="exit with 2 unless this gate holds")
    state = parser.command("state", "Print a run's state.json", _state, "hpp flow state triparty-1")
    one_run(state).flag("--schema", "print its JSON Schema instead")
    diff = parser.command(
        "diff", "Compare two runs field by field", _diff, "hpp flow diff triparty-1 triparty-2"
    )
    diff.add_argument("runs", nargs=2, metavar="RUN")
    flow_by_hand.define(parser)
    _define_records(parser)


def _define_records(parser: Parser) -> None:
    runs = parser.command("runs", "List the runs, newest first", _runs, "hpp flow runs")
    runs.flag("--all", "archived runs too")
    parser.command("stats", "Sum the runs up, by flow", _stats, "hpp flow stats")
    archive = parser.command(
        "archive", "Take runs out of the listing", _archive, "hpp flow archive --keep 10"
    )
    archive.add_argument("runs", nargs="*", metavar="RUN")
    archive.add_argument("--keep", type=count, metavar="N", help="all but the newest N")
    example = "hpp flow export triparty-1 --output ../review.zip"
    export = parser.command("export", "Write out a run or an item, with hashes", _export, example)
    export.add_argument("name", nargs="?", metavar="RUN|ITEM")
    export.add_argument("--output", metavar="PATH", help="a new folder, .zip or .tar.gz")
    verify = parser.command(
        "verify", "Check an export against its manifest", _verify, "hpp flow verify ../review.zip"
    )
    verify.add_argument("path", metavar="PATH")
    verify.add_argument("--sha256", default="", metavar="DIGEST", help="the one that export gave")


def _many(parser: Parser, flag: str, metavar: str, help: str, **more: Any) -> None:
    parser.add_argument(
        *flag.split(), action="append", default=[], metavar=metavar, help=help, **more
    )


def _inputs(parser: Parser) -> None:
    _many(parser, "--input -i", "NAME=VALUE", "a field of the state", type=pair)
    _many(parser, "--file", "NAME=PATH", "a field, read from a file; - is stdin", type=pair)
    parser.add_argument("--args", default="{}", metavar="JSON", help="fields, as one object")
    sitting_options(parser)


def sitting_options(parser: Parser) -> None:
    _many(parser, "--seat", "SEAT=AGENT", "who sits there; `manual` is by hand", type=pair)
    parser.add_argument("--jobs", type=positive, metavar="N", help="turns at once")


def panel_options(parser: Parser) -> None:
    parser.add_argument("--panel", default="", metavar="PRESET", help="see `hpp deliberate panels`")
    _many(parser, "--role", "ROLE|FILE", "a seat on the panel, in place of a preset")
    parser.add_argument("--size", type=positive, default=0, metavar="N", help="seats on the panel")
    parser.add_argument("--rounds", type=positive, default=0, metavar="N", help="at most")


def _given_inputs(given: Arguments) -> dict[str, Any]:
    if not isinstance(together := documents.parse(given.args, "json", "--args"), dict):
        given.parser.error("--args takes a JSON object")
    read = {name: documents.read_text(path) for name, path in given.file}
    return {**together, **read, **dict(given.input)}


@contextmanager
def _anywhere() -> Iterator[Project | None]:
    """Flows can be listed and checked outside a repository."""
    with ExitStack() as stack:
        project = None
        with suppress(Refusal):
            project = stack.enter_context(Project())
        yield project


def _list(given: Arguments) -> Reply:
    with _anywhere() as project:
        found = flow_catalog.list_flows(project)
    rows = [
        (f["name"], f["module"], " ".join(f["inputs"]), f["description"]) for f in found["flows"]
    ]
    return Reply(found, table(("FLOW", "MODULE", "NEEDS", "WHAT"), rows))


def _validate(given: Arguments) -> Reply:
    with _anywhere() as project:
        found = flow_catalog.validate_flow(project, given.flow)
    waves = (f"  {at}. {text.listed(wave)}" for at, wave in enumerate(found["waves"][:20], 1))
    return with_next(found, f"{found['name']} is valid: {found['steps']} steps", *waves)


def start(given: Arguments, flow: str, inputs: dict[str, Any]) -> Reply:
    from hpp.app.flowing import run_flow

    panel = {"panel": given.panel, "roles": given.role, "size": given.size, "rounds": given.rounds}
    return _driven(given, run_flow, flow, inputs, **panel)


def _driven(given: Arguments, drive: Callable[..., Run], *what: object, **how: object) -> Reply:
    from hpp.app.flow_engine import ENDINGS
    from hpp.cli import live

    with Project() as project, live.progress(("started", *ENDINGS)) as progress:
        run = drive(
            project, *what, seats=dict(given.seat), jobs=given.jobs, progress=progress, **how
        )
    return rested(run, 0 if run["ok"] else FAILED)


def _run(given: Arguments) -> Reply:
    return start(given, given.flow, _given_inputs(given))


def _resume(given: Arguments) -> Reply:
    from hpp.app.flowing import resume_flow

    return _driven(given, resume_flow, given.name, _given_inputs(given), redo=given.redo)


def _status(given: Arguments) -> Reply:
    with Project() as project:
        run = flow_views.flow_status(project, given.name, answers=given.answers, gate=given.require)
    return answered(run) if given.answers else rested(run)


def _state(given: Arguments) -> Reply:
    if given.schema:
        schema = data.read("manifest/schemas/state.json")
        return Reply(json.loads(schema), schema)
    with Project() as project:
        state = flow_views.flow_state(project, given.name)
    return Reply(state, json.dumps(state, indent=2))


def _diff(given: Arguments) -> Reply:
    with Project() as project:
        found = flow_views.diff_runs(project, *given.runs)
    parts = [f"- {found['a']}", f"+ {found['b']}"] if found["differences"] else ["no differences"]
    for each in found["differences"]:
        parts.append(f"{each['field']}:")
        for sign, value in (("-", each["a"]), ("+", each["b"])):
            shown = value if isinstance(value, str) else json.dumps(value)
            parts += [f"  {sign} {line}" for line in shown.splitlines()]
    return Reply(found, lines(*parts))


def _runs(given: Arguments) -> Reply:
    with Project() as project:
        found = flow_views.list_runs(project, given.all)
    rows = [
        (each["id"], each["began"][:19], each["phase"] + " (archived)" * each["archived"])
        for each in found["runs"]
    ]
    return Reply(found, table(("RUN", "BEGAN", "PHASE"), rows) if rows else "no runs")


def _stats(given: Arguments) -> Reply:
    with Project() as project:
        found = flow_views.run_stats(project)
    keys = ("flow", "runs", "turns", "failed", "injected", "seconds", "tokens")
    rows = [
        (*(each[key] for key in keys), ", ".join(f"{n} {p}" for p, n in each["phases"].items()))
        for each in found["flows"]
    ]
    return Reply(found, table([*map(str.upper, keys), "PHASES"], rows) if rows else "no runs")


def _archive(given: Arguments) -> Reply:
    if not given.runs and given.keep is None:
        given.parser.error("name a run, or give --keep")
    with Project() as project:
        done = flow_views.archive_runs(project, given.runs, keep=given.keep)
    return with_next(done, f"archived: {text.listed(done['archived']) or 'nothing'}")


def _export(given: Arguments) -> Reply:
    from hpp.app.flow_exports import export

    with Project() as project:
        done = export(project, given.name, given.output)
    return with_next(done, f"wrote {done['files']} files of {done['id']} to {done['output']}")


def _verify(given: Arguments) -> Reply:
    from hpp.formats import parcel

    found = parcel.verify(given.path, given.sha256)
    which = "the expected manifest" if given.sha256 else f"their manifest, {found['sha256']}"
    return Reply(found, f"valid: {found['files']} files agree with {which}")
