import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hpp.cli import suite_reports
from hpp.cli.parsing import Arguments, Parser, positive
from hpp.cli.replies import FAILED, Reply, table
from hpp.cli.suite_reports import Sheet
from hpp.formats import documents
from hpp.instruments.evals import GATES, Progress

_RUNS, _MOST_RUNS = 3, 1000


def define_benchmark(parser: Parser) -> None:
    _reporting(parser.runs(_benchmark, "hpp benchmark -k 3 --junit benchmark.xml"))
    parser.add_argument(
        "--only",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="controls by id, subject, refusal code or glob",
    )
    parser.flag("--quick", "one control of each subject, once")
    parser.flag("--list", "say what each control proves, and run none")


def define_eval(parser: Parser) -> None:
    example = "hpp eval run suite.json -k 5 --gate regression"
    run = _reporting(parser.command("run", "Run each case of a suite k times", _eval, example))
    run.add_argument("suite", metavar="SUITE", help="a JSON, TOML or YAML file")
    needs = "capability needs pass@k of 0.9, regression pass^k of 1 (default: both)"
    run.add_argument("--gate", type=str.lower, choices=GATES, default="both", help=needs)


def _reporting(parser: Parser) -> Parser:
    parser.add_argument("-k", type=positive, metavar="N", help=f"runs of each (default: {_RUNS})")
    parser.add_argument("--junit", metavar="FILE", help="also write a JUnit XML report")
    return parser.flag("--markdown", "print Markdown, for a CI summary")


def _benchmark(given: Arguments) -> Reply:
    from hpp.app.benchmarking import benchmark, list_controls

    only = [name for word in given.only for name in word.split(",")]
    if given.list:
        listed = list_controls(only, quick=given.quick)
        rows = ([each["id"], each["code"], each["claim"]] for each in listed)
        return Reply({"controls": listed}, table(["CONTROL", "REFUSED WITH", "CLAIM"], rows))
    with _running(given) as progress:
        k = given.k or (1 if given.quick else _RUNS)
        result = benchmark(k, only=only, quick=given.quick, progress=progress)
    return _reply(given, suite_reports.of_benchmark(result))


def _eval(given: Arguments) -> Reply:
    from hpp.app.evaluating import run_suite

    with _running(given) as progress:
        result = run_suite(given.suite, given.k or _RUNS, gate=given.gate, progress=progress)
    return _reply(given, suite_reports.of_suite(result))


@contextmanager
def _running(given: Arguments) -> Iterator[Progress]:
    """Refuses what would only fail after the run, then shows a terminal how far it is."""
    if (given.k or 0) > _MOST_RUNS:
        given.parser.error(f"-k is above the limit of {_MOST_RUNS}")
    if given.junit:
        documents.write_text(given.junit, "", mode="a")
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Running", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _reply(given: Arguments, sheet: Sheet) -> Reply:
    if given.junit:
        suite_reports.write_junit(given.junit, sheet)
    words = suite_reports.markdown(sheet) if given.markdown else suite_reports.plain(sheet)
    return Reply(sheet.report, words, 0 if sheet.report["gate"]["passed"] else FAILED)
