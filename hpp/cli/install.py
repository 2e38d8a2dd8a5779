from argparse import BooleanOptionalAction

from hpp.app import installing
from hpp.app.installing import Installed
from hpp.app.project import Project
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply, with_next

_DONE = {"create": "created", "update": "updated", "remove": "removed"}


def listed(word: str) -> list[str]:
    return [each.strip() for each in word.split(",") if each.strip()]


def wiring_options(parser: Parser, *, bundle: bool = True) -> None:
    several = {"action": "extend", "type": listed, "default": []}
    parser.add_argument("--host", **several, help=f"any of {', '.join(installing.HOSTS)}")  # type: ignore[arg-type]
    if bundle:
        meaning = f"a set of modules; with none named, {installing.USUAL_BUNDLE}"
        parser.add_argument("--bundle", metavar="NAME", help=meaning)
    meaning = "a module's name, or the folder or zip of your own"
    parser.add_argument("--module", "--modules", **several, metavar="NAME", help=meaning)  # type: ignore[arg-type]
    parser.add_argument("--target", default=".", metavar="DIR", help="the repository")


def define_install(parser: Parser) -> None:
    parser.runs(_install, "hpp install --host claude-code --apply")
    wiring_options(parser)
    parser.flag("--apply", "write the files; without it, only show the plan")
    parser.add_argument("--source", metavar="URL", help="from where a CI job installs hpp")
    for flag, meaning in (
        ("--mcp", "register `hpp mcp serve`; by default, if the extra `mcp` is installed"),
        ("--status-line", "show `hpp health --line` in Claude Code, in place of your own"),
    ):
        parser.add_argument(flag, action=BooleanOptionalAction, help=meaning)


def define_uninstall(parser: Parser) -> None:
    parser.runs(_uninstall, "hpp uninstall --host claude-code --apply")
    wiring_options(parser, bundle=False)
    parser.flag("--apply", "change the files; without it, only show the plan")


def _hosts(given: Arguments) -> list[str]:
    if not given.host:
        given.parser.error(f"--host is required: any of {', '.join(installing.HOSTS)}")
    return list(given.host)


def _install(given: Arguments) -> Reply:
    with Project(given.target) as project:
        result = installing.install(
            project,
            _hosts(given),
            bundle=given.bundle,
            modules=given.module,
            source=given.source,
            mcp=given.mcp,
            status_line=given.status_line,
            apply=given.apply,
        )
    return with_next(result, *report(result))


def _uninstall(given: Arguments) -> Reply:
    with Project(given.target) as project:
        hosts = _hosts(given)
        result = installing.uninstall(project, hosts, modules=given.module, apply=given.apply)
    return with_next(result, *report(result))


def report(result: Installed) -> list[str]:
    verbs = _DONE if result["applied"] else {verb: f"would {verb}" for verb in _DONE}
    return [
        *(f"{host}: {', '.join(names)}" for host, names in result["modules"].items() if names),
        *(f"  {verbs[each['action']]} {each['path']}" for each in result["changes"]),
        *(f"  skipped {each}: it is yours, or you have edited it" for each in result["skipped"]),
        "" if result["changes"] else "nothing to change",
        *result["notes"],
    ]
