from hpp.app import modules
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines, table, with_next
from hpp.protocol.manifest import HOSTS

_ANY = "a module's name, folder or zip"


def define_module(parser: Parser) -> None:
    parser.command("list", "List the modules, and where they work", _list, "hpp module list")
    summary = "Say what a module holds and may claim, and how to start"
    info = parser.command("info", summary, _info, "hpp module info operator")
    info.add_argument("name", metavar="MODULE", help=_ANY)

    new = parser.command("new", "Make a module of your own", _new, "hpp module new release-notes")
    new.add_argument("folder", metavar="DIR")
    summary = "Write the checksums of a module that you have edited"
    seal = parser.command("seal", summary, _seal, "hpp module seal release-notes")
    seal.add_argument("folder", metavar="DIR")

    summary = "Check modules against their checksums, and lint them"
    verify = parser.command("verify", summary, _verify, "hpp module verify")
    verify.add_argument("names", nargs="*", metavar="MODULE", help=f"{_ANY}; by default, all")

    example = "hpp module package release-notes"
    package = parser.command("package", "Write a module as a zip", _package, example)
    package.add_argument("name", metavar="MODULE", help=_ANY)
    package.add_argument("--output", metavar="FILE", help="by default, NAME-VERSION.zip")

    summary = "Find the mistakes that make a host skip a skill or a hook"
    lint = parser.command("lint", summary, _lint, "hpp module lint .claude")
    lint.add_argument("paths", nargs="*", metavar="PATH", help="by default, the hosts' folders")
    lint.add_argument("--host", choices=HOSTS, help="whose hooks, if the folder does not say")


def _list(_: Arguments) -> Reply:
    found = modules.list_modules()
    rows = [
        (m["name"], *m["hosts"].values(), ",".join(m["installed"]), m["summary"])
        for m in found["modules"]
    ]
    shown = table(("MODULE", *map(str.upper, HOSTS), "INSTALLED", "SUMMARY"), rows)
    bundles = (f"bundle {name}: {', '.join(each)}" for name, each in found["bundles"].items())
    return Reply(found, f"{shown}\n\n{lines(*bundles)}")


def _info(given: Arguments) -> Reply:
    found = modules.module_info(given.name)
    parts = ("requires", "duties", "skills", "commands", "lenses", "flows", "rules", "installed")
    shown = lines(
        f"{found['name']} {found['version']}: {found['summary']}",
        f"hosts: {', '.join(f'{host} {how}' for host, how in found['hosts'].items())}",
        *(f"{part}: {', '.join(found[part])}" for part in parts if found[part]),
        *(f"may claim: {each}" for each in found["claims"]),
        *(f"never claims: {each}" for each in found["never_claims"]),
        f"to start on {found['system']}:",
        *(f"  {each}" for each in found["start"]),
    )
    return Reply(found, shown)


def _new(given: Arguments) -> Reply:
    made = modules.new_module(given.folder)
    return with_next(made, f"made {given.folder}: edit {' and '.join(made['files'])}")


def _seal(given: Arguments) -> Reply:
    sealed = modules.seal_module(given.folder)
    return with_next(sealed, f"sealed {sealed['name']}: {len(sealed['files'])} files")


def _verify(given: Arguments) -> Reply:
    found = modules.verify_modules(given.names)
    return Reply(found, lines(f"valid: {', '.join(found['modules'])}"))


def _package(given: Arguments) -> Reply:
    made = modules.package_module(given.name, given.output)
    return with_next(made, f"wrote {made['output']}, sha256 {made['sha256']}")


def _lint(given: Arguments) -> Reply:
    found = modules.lint_files(given.paths, given.host)
    faults = [f"{each['message']} [{each['code']}]" for each in found["unmet"]]
    total = f"files: {len(found['files'])}, faults: {len(faults)}"
    return Reply(found, lines(*faults, total), FAILED if faults else 0)
