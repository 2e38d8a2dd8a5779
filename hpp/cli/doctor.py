from collections.abc import Iterable

from hpp.app.checklist import Diagnosis
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines, table
from hpp.protocol.manifest import EXIT_CODES


def define_doctor(parser: Parser) -> None:
    parser.runs(_doctor, "hpp doctor").flag("--replay", "replay the log, however long it is")


def checklist(found: Iterable[Diagnosis], *, commands: bool) -> str:
    def detail(each: Diagnosis) -> str:
        shown = commands or each["status"] == "not-verified"
        return each["detail"] + (f" ({each['command']})" if shown else "")

    rows = [(each["check"], each["status"].replace("-", " "), detail(each)) for each in found]
    return table(("CHECK", "STATUS", "DETAIL"), rows)


def _doctor(given: Arguments) -> Reply:
    from hpp.app.diagnosis import doctor

    report = doctor(most_replayed=float("inf")) if given.replay else doctor()
    fixes = dict.fromkeys(f"next: {each['fix']}" for each in report["checks"] if each["fix"])
    code = {"ok": 0, "warning": FAILED, "failed": EXIT_CODES["refused"]}[report["status"]]
    return Reply(report, f"{checklist(report['checks'], commands=False)}\n{lines(*fixes)}", code)
