from hpp.app.diagnosis import doctor
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines, table
from hpp.protocol.manifest import EXIT_CODES


def define_doctor(parser: Parser) -> None:
    parser.runs(_doctor, "hpp doctor")


def _doctor(_: Arguments) -> Reply:
    report = doctor()
    rows = [(each["check"], each["status"], each["detail"]) for each in report["checks"]]
    fixes = (f"next: {each['fix']}" for each in report["checks"] if each["fix"])
    code = {"ok": 0, "warning": FAILED, "failed": EXIT_CODES["refused"]}[report["status"]]
    return Reply(report, f"{table(('CHECK', 'STATUS', 'DETAIL'), rows)}\n{lines(*fixes)}", code)
