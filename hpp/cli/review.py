from shlex import quote

from hpp.app import reviews
from hpp.app.project import Project
from hpp.cli import views
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines, with_next
from hpp.errors import refuse
from hpp.formats import findings_file


def define_review(parser: Parser) -> None:
    example = "hpp review cart --lane second --model gpt-5 --verdict pass"
    parser.runs(_review, example).item().lane(model=True)
    answer = parser.add_mutually_exclusive_group()
    answer.add_argument("--verdict", type=str.lower, choices=("pass", "fail"))
    answer.add_argument("--withdraw", action="store_true", help="take your own verdict back")
    answer.add_argument("--unavailable", action="store_true", help="no checker could be reached")
    answer.add_argument("--agent", metavar="NAME", help="start it; or auto, council[:PRESET]")
    parser.add_argument("--note", default="", metavar="TEXT")
    parser.add_argument("--findings", metavar="FILE", help="JSON, YAML or TOML; - for stdin")


def _by_agent(given: Arguments) -> Reply:
    from hpp.app.checking import review_with_agent

    if given.lane or given.model or given.note or given.findings:
        given.parser.error("with --agent, the lane, model and findings are the agent's own")
    with Project() as project:
        item = review_with_agent(project, given.item, given.agent)
    return with_next(
        item,
        f"no verdict: {item['trouble']}"
        if item["trouble"]
        else f"{item['agent']}: {item['verdict']}",
        *(f"  {views.finding(each)}" for each in item["findings"]),
        *views.item_lines(item),
        code=0 if item["verdict"] == "pass" else FAILED,
    )


def _review(given: Arguments) -> Reply:
    if given.agent:
        return _by_agent(given)
    said, findings = findings_file.load(given.findings) if given.findings else ("", ())
    if said and given.verdict and said != given.verdict:
        message = f"{given.findings} says {said}, and --verdict says {given.verdict}"
        raise refuse("bad-verdict", message, "hpp review --help")
    who = {"lane": given.lane, "model": given.model}
    with Project() as project:
        if given.unavailable:
            item = reviews.defer_review(project, given.item, lane=given.lane, note=given.note)
        elif given.withdraw:
            item = reviews.withdraw_review(project, given.item, note=given.note, **who)
        elif verdict := given.verdict or said:
            item = reviews.review(
                project, given.item, verdict, note=given.note, findings=findings, **who
            )
        elif given.note or given.findings:
            given.parser.error("--note and --findings need a --verdict")
        else:
            return _shown(reviews.show_review(project, given.item, **who))
    lowered = given.verdict == "pass" and item["verdict"] == "fail"
    recorded = "fail, because a finding is of high severity" if lowered else item["verdict"]
    return with_next(item, f"recorded: {recorded}", *views.item_lines(item))


def _shown(shown: reviews.Shown) -> Reply:
    name = quote(shown["id"])
    if shown["checker"]:
        advice = ["If it is not right, answer with --verdict fail --note TEXT instead."]
    elif not all(maker["family"] for maker in shown["makers"]):
        advice = ["Its maker named no model, so only a person can check it, in their own terminal."]
    else:
        advice = [
            "A checker of another model family answers with:",
            f"  hpp review {name} --lane NAME --model MODEL --verdict pass|fail",
            "Or a person is the checker, in their own terminal.",
        ]
    unmet = (f"note: {each['message']}" for each in shown["unmet"])
    return Reply(
        shown, f"{views.dossier(shown)}\n\n{lines(*unmet, *advice, 'next: ' + shown['next'])}"
    )
