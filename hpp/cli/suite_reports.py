"""The result of the benchmark or of a user's suite, as a table, as Markdown and as JUnit XML."""

import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hpp import text
from hpp.cli.replies import lines, table
from hpp.instruments.evals import Report, Run, Status

if TYPE_CHECKING:
    from hpp.app.benchmarking import Benchmarked
    from hpp.app.evaluating import Evaluated

_MARKS = {"pass": "+", "fail": "x", "instrument-failure": "?"}
_LEGEND = "Each mark is a run: + as it must be, x not, ? a crash or timeout."
_MOST_REPEATED = 5


class Row(NamedTuple):
    id: str
    group: str
    cells: list[str]
    runs: Sequence[Run]


class Sheet(NamedTuple):
    title: str
    header: list[str]
    rows: list[Row]
    report: Report
    next: str = ""


def of_benchmark(result: "Benchmarked") -> Sheet:
    rows = []
    for each in result["controls"]:
        positive = _marks(run["positive"]["status"] for run in each["runs"])
        negative = _marks(run["negative"]["status"] for run in each["runs"])
        rows.append(
            Row(each["id"], each["subject"], [positive, negative, each["code"]], each["runs"])
        )
    failed = [row.id for row in rows if _faults(row)][:_MOST_REPEATED]
    again = shlex.join(["hpp", "benchmark", "--only", *failed]) if failed else ""
    return Sheet("hpp benchmark", ["Control", "Pos", "Neg", "Refused with"], rows, result, again)


def of_suite(result: "Evaluated") -> Sheet:
    rows = []
    for each in result["cases"]:
        cells = [each["runner"], _marks(run["status"] for run in each["runs"])]
        rows.append(Row(each["id"], result["name"], cells, each["runs"]))
    return Sheet(result["name"], ["Case", "Runner", "Runs"], rows, result)


def plain(sheet: Sheet) -> str:
    header = [each.upper() for each in sheet.header]
    return "\n\n".join(
        filter(
            None,
            [
                table(header, ([row.id, *row.cells] for row in sheet.rows)) + f"\n{_LEGEND}",
                lines(*_all_faults(sheet)),
                lines(*_totals(sheet), _verdict(sheet), sheet.next and f"next: {sheet.next}"),
            ],
        )
    )


def markdown(sheet: Sheet) -> str:
    return "\n".join(
        [
            f"## {text.markdown(_verdict(sheet))}\n",
            *(f"- {text.markdown(each)}" for each in [*_totals(sheet), *_all_faults(sheet)]),
            f"\n<details><summary>Every run</summary>\n\n{_LEGEND}\n",
            text.markdown_table(sheet.header, *([row.id, *row.cells] for row in sheet.rows)),
            "\n</details>",
        ]
    )


def write_junit(path: str, sheet: Sheet) -> None:
    """One test case for each row: a failure if any run failed, else an error if any crashed."""
    from hpp.formats import junit_file

    cases = [
        junit_file.Case(
            row.group,
            row.id,
            "failure" if any(run["status"] == "fail" for run in row.runs) else "error",
            _faults(row),
            sum(run["seconds"] for run in row.runs),
        )
        for row in sheet.rows
    ]
    junit_file.write(path, sheet.title, cases, sheet.report["seconds"])


def _marks(statuses: Iterable[Status]) -> str:
    return "".join(_MARKS[each] for each in statuses)


def _faults(row: Row) -> list[str]:
    return list(dict.fromkeys(run["detail"] for run in row.runs if run["status"] != "pass"))


def _all_faults(sheet: Sheet) -> list[str]:
    return [f"{row.id}: {fault}" for row in sheet.rows for fault in _faults(row)[:1]]


def _totals(sheet: Sheet) -> list[str]:
    report, k, on = sheet.report, sheet.report["k"], sheet.report["platform"]
    return [
        f"pass@{k} {_share(report['pass_at_k'])}, pass^{k} {_share(report['pass_hat_k'])},"
        f" flaky: {text.listed(report['flaky']) or 'none'}",
        f"runs: {report['passes']} passed, {report['failures']} failed,"
        f" {report['instrument_failures']} instrument failures, in {report['seconds']:.1f} s",
        f"suite {report['suite_sha256']}",
        f"hpp {on['hpp']}, Python {on['python']}, {on['system']} {on['machine']}",
    ]


def _share(share: float) -> str:
    """One failure among hundreds must not round up to 1.00."""
    return f"{int(round(share * 100, 6)) / 100:.2f}"


def _verdict(sheet: Sheet) -> str:
    gate, good = sheet.report["gate"], sum(not _faults(row) for row in sheet.rows)
    held = f"{good} of {len(sheet.rows)} {sheet.header[0].lower()}s held in every run"
    which = "" if gate["name"] == "both" else f" the {gate['name']} gate"
    return f"{sheet.title} {'passed' if gate['passed'] else 'failed'}{which}: {held}"
