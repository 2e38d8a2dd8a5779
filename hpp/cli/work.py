from hpp import text
from hpp.app import ordering
from hpp.cli import views
from hpp.cli.parsing import Arguments, Parser, opened
from hpp.cli.replies import FAILED, Reply, lines, table, with_next
from hpp.protocol.manifest import STATES
from hpp.protocol.work import TIERS


def define_work(parser: Parser) -> None:
    example = 'hpp work add cart --title "Add a cart" --accept "totals add up" --scope "shop/**"'
    _spec_options(parser.command("add", "Add an item", _add, example), new=True)

    edit = parser.command("edit", "Change an item's spec", _edit, "hpp work edit cart --scope shop")
    _spec_options(edit, new=False)
    for name in ("accept", "after", "scope"):
        edit.add_argument(
            f"--no-{name}", dest=name, action="store_const", const=[], help="clear it"
        )

    cancel = parser.command("cancel", "End an item unfinished", _cancel, "hpp work cancel cart")
    cancel.add_argument("item", metavar="ID")
    cancel.add_argument("--reason", default="", metavar="TEXT")

    summary = "Add and update items from a JSON, TOML, YAML or Markdown file"
    parser.command("import", summary, _import, "hpp work import spec.yaml").add_argument("spec")

    waves = parser.command("waves", "Show what can be done at once", _waves, "hpp work waves")
    waves.add_argument("spec", nargs="?", help="a spec file, in place of the log's items")
    _format_option(waves)

    listing = parser.command("list", "List the items", _list, "hpp work list --state planned")
    listing.add_argument("--state", type=str.lower, choices=[*STATES, "cancelled"], metavar="STATE")
    _format_option(listing).set_defaults(ready=False)
    ready = parser.command("ready", "List the items that can start", _list, "hpp work ready")
    _format_option(ready).set_defaults(ready=True, state=None)

    parser.command("show", "Show an item's spec and history", _show, "hpp work show cart").item()

    summary = "Show which acceptance criteria a passing test cites as [spec: item/criterion]"
    coverage = parser.command("coverage", summary, _coverage, "hpp work coverage --item cart")
    coverage.lane().add_argument("--item", metavar="ID", help="judge its recorded evidence")
    coverage.add_argument("spec", nargs="?", help="a spec file, in place of an item")
    for name, what in (("--tests", "Python files or folders"), ("--junit", "JUnit XML reports")):
        many = {"action": "extend", "nargs": "+", "default": [], "metavar": "PATH"}
        coverage.add_argument(name, help=f"with a spec: {what}", **many)  # type: ignore[arg-type]


def _spec_options(parser: Parser, *, new: bool) -> None:
    parser.add_argument("item", metavar="ID")
    parser.add_argument("--title", required=new, metavar="TEXT")
    parser.add_argument("--accept", action="append", metavar="TEXT", help="an acceptance criterion")
    parser.add_argument("--after", action="append", metavar="ID", help="an item that comes first")
    parser.add_argument(
        "--scope", action="append", metavar="GLOB", help="where it may change files"
    )
    parser.add_argument("--tier", type=str.lower, choices=TIERS, help="the least model it needs")


def _format_option(parser: Parser) -> Parser:
    parser.add_argument("--format", choices=("text", "mermaid"), default="text")
    return parser


def _add(given: Arguments) -> Reply:
    from hpp.app import planning

    lists = {name: getattr(given, name) or () for name in ("accept", "after", "scope")}
    with opened() as project:
        added = planning.add_work(project, given.item, given.title, tier=given.tier or "", **lists)
    return with_next(added, f"added {given.item}")


def _edit(given: Arguments) -> Reply:
    from hpp.app import planning

    fields = {name: getattr(given, name) for name in ("title", "accept", "after", "scope", "tier")}
    if all(value is None for value in fields.values()):
        given.parser.error("say what to change")
    with opened() as project:
        return with_next(planning.edit_work(project, given.item, **fields), f"changed {given.item}")


def _cancel(given: Arguments) -> Reply:
    from hpp.app import planning

    with opened() as project:
        ended = planning.cancel_work(project, given.item, given.reason)
    return with_next(ended, f"cancelled {given.item}; its files and commits are untouched")


def _import(given: Arguments) -> Reply:
    from hpp.app import planning

    with opened() as project:
        result = planning.import_work(project, given.spec)
    added, changed, closed = result["added"], result["changed"], result["closed"]
    return with_next(
        result,
        f"{len(added)} added, {len(changed)} changed, {result['unchanged']} unchanged",
        f"changed, so any verdict is void: {text.listed(changed)}" if changed else None,
        f"warning: closed, so left as they were: {text.listed(closed)}" if closed else None,
        code=FAILED if closed else 0,
    )


def _waves(given: Arguments) -> Reply:
    if given.spec:
        found = ordering.waves_of_file(given.spec)
    else:
        with opened() as project:
            found = ordering.waves(project)
    if given.format == "mermaid":
        labels = {name: f"{name}: {title}" for name, title in found["titles"].items()}
        return Reply(found, lambda: _mermaid(labels, found["depends_on"]))
    rows = (f"wave {wave['index']}: {', '.join(wave['work'])}" for wave in found["waves"])
    return Reply(found, lambda: lines(*rows) or "no items")


def _list(given: Arguments) -> Reply:
    from hpp.app.browsing import list_work

    with opened() as project:
        items = list_work(project, state=given.state, ready=given.ready)
    if given.format == "mermaid":
        labels = {i["id"]: f"{i['id']}: {i['title']} ({i['ended'] or i['state']})" for i in items}
        edges = {item["id"]: item["depends_on"] for item in items}
        return Reply({"items": items}, lambda: _mermaid(labels, edges))
    rows = (
        (i["id"], i["ended"] or i["state"], text.listed(i["depends_on"], 3), i["title"])
        for i in items
    )
    header = "ITEM", "STATE", "AFTER", "TITLE"
    return Reply({"items": items}, lambda: table(header, rows) if items else "no items")


def _show(given: Arguments) -> Reply:
    from hpp.app.browsing import show_work

    with opened() as project:
        item = show_work(project, given.item)
    spec = lines(
        *views.item_lines(item),
        f"  title: {item['title']}",
        *(f"  accept: {each['text']}" for each in item["acceptance"]),
        *(f"  scope: {each}" for each in item["scope"]),
        *(f"  after: {each}" for each in item["depends_on"]),
        *(f"  maker: {views.actor(each)}" for each in item["makers"]),
        *views.verdict_lines(item["verdicts"]),
    )
    return Reply(
        item, f"{spec}\n\n{views.events(item['timeline'])}\n\n{lines('next: ' + item['next'])}"
    )


def _coverage(given: Arguments) -> Reply:
    from hpp.app import coverage

    if bool(given.spec) != bool(given.tests or given.junit) or (given.spec and given.item):
        given.parser.error("give either --item ID, or a spec file with --tests or --junit")
    if given.spec:
        result = coverage.spec_coverage(given.spec, tests=given.tests, reports=given.junit)
    else:
        with opened() as project:
            result = coverage.item_coverage(project, given.item, lane=given.lane)
    rows = [
        (each["id"], each["status"], each["text"][:50], text.listed(each["tests"], 3))
        for each in result["criteria"]
    ]
    listing = f"{table(('CRITERION', 'STATUS', 'TEXT', 'TESTS'), rows)}\n\n" if rows else ""
    ending = lines(result["summary"], result["next"] and f"next: {result['next']}")
    return Reply(result, listing + ending, 0 if result["held"] else FAILED)


def _mermaid(labels: dict[str, str], depends_on: dict[str, list[str]]) -> str:
    from hpp.instruments import diagram

    drawing = diagram.Drawing("work")
    nodes = {name: drawing.node("item", name, label) for name, label in labels.items()}
    for name, needs in depends_on.items():
        for need in filter(nodes.__contains__, needs):
            drawing.edge(nodes[need], nodes[name])
    return diagram.mermaid(drawing.graph())
