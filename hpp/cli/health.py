from hpp import text
from hpp.app import probing, progress
from hpp.app.project import Project
from hpp.cli.parsing import Arguments, Parser, moment
from hpp.cli.replies import FAILED, Reply, table
from hpp.store import team


def define_health(parser: Parser) -> None:
    parser.runs(_health, "hpp health")
    parser.flag("--cached", "probe nothing, and judge the last answers")
    parser.flag("--line", "one line for a status bar; probes only what is due, and exits 0")
    parser.add_argument("--now", type=moment, metavar="TIME", help="judge as of this time")


def _health(given: Arguments) -> Reply:
    how: probing.Probing = "none" if given.cached else "due" if given.line else "all"
    with Project() as project:
        found = probing.health(project, probing=how, now=given.now)
        step = progress.resume(project) if given.line else None
    services = found["services"]
    if step:
        work = f"{step['item']} {step['state']}" if step["item"] else step["why"]
        parts = f"hpp: {work}", probing.summary(services), team.age_notice(project.here.store)
        line = text.line(" | ".join(filter(None, parts)))
        return Reply({**found, "line": line}, line)
    if not services:
        return Reply(found, "no service is declared. Add [health.NAME] with url or run to hpp.toml")
    rows = [(s["name"], s["status"], s["seconds_since_answer"], s["detail"]) for s in services]
    shown = table(("SERVICE", "STATUS", "AGE", "LAST PROBE"), rows)
    return Reply(found, shown, 0 if found["healthy"] else FAILED)
