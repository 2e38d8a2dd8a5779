from collections.abc import Sequence

from hpp import text
from hpp.app import measuring
from hpp.cli import quantities, views
from hpp.cli.parsing import Arguments, Parser, positive, project_if
from hpp.cli.replies import FAILED, Reply, lines
from hpp.cli.terminal import tell
from hpp.instruments import citations, decisions, retrieval
from hpp.instruments.context import Compiled
from hpp.instruments.scoring import Scored
from hpp.protocol.manifest import EXIT_CODES


def define_context(parser: Parser) -> None:
    summary = "Fit whole blocks into a budget, from an item, a file or both"
    example = "hpp context compile --item cart --budget 8000"
    quantities.context_options(parser.command("compile", summary, _compile, example))


def define_findings(parser: Parser) -> None:
    summary = "Check findings files, and work out their verdict"
    check = parser.command("check", summary, _findings, "hpp findings check lens.json --item cart")
    check.add_argument("files", nargs="+", metavar="FILE")
    about = check.add_mutually_exclusive_group()
    about.add_argument("--item", metavar="ID", help="they must be about its present change")
    about.add_argument("--subject", metavar="FILE", help="or about this file, or this SHA-256")


def define_cite(parser: Parser) -> None:
    summary = "Check that each [ID:x] names a source, and that each number has one"
    example = "hpp cite check --text answer.md --context sources.json"
    check = parser.command("check", summary, _cite, example)
    check.add_argument("--text", required=True, metavar="FILE", help="- for stdin")
    check.add_argument("--context", metavar="FILE", help="the sources: [{id, text}]")
    check.add_argument("--item", metavar="ID", help="its blocks of context are sources")
    most = citations.MOST_PER_SENTENCE
    check.add_argument(
        "--max-per-sentence", type=positive, default=most, metavar="N", help="(%(default)s)"
    )
    check.add_argument(
        "--marker", default=citations.MARKER, metavar="REGEX", help="its one group is the id"
    )


def define_retrieval(parser: Parser) -> None:
    summary = "Score a retriever: hit, recall, precision, MRR and nDCG"
    example = 'hpp retrieval eval suite.json --retriever-command "python search.py"'
    run = parser.command("eval", summary, _retrieval, example)
    _eval_options(run, "retriever", "{query, k}")
    run.add_argument("-k", type=positive, metavar="N", help="in place of the suite's")
    _threshold(run, "--min-recall", measuring.USUAL_RECALL)


def define_decide(parser: Parser) -> None:
    summary = "Check a decision record, and say what its advice changes"
    validate = parser.command("validate", summary, _validate, "hpp decide validate advice.json")
    validate.add_argument("file", metavar="FILE")

    example = 'hpp decide eval suite.json --decider-command "python risk.py"'
    run = parser.command("eval", "Score a decider", _decide, example)
    _eval_options(run, "decider", "{question, state}")
    usual = decisions.USUAL_THRESHOLDS
    _threshold(run, "--min-selective-accuracy", usual.min_selective_accuracy)
    _threshold(run, "--min-coverage", usual.min_coverage)
    run.add_argument(
        "--max-confident-errors", type=quantities.count, default=0, metavar="N", help="(0)"
    )


def _eval_options(parser: Parser, who: str, request: str) -> None:
    parser.add_argument("suite", metavar="SUITE")
    parser.add_argument(
        f"--{who}-command",
        dest="command",
        type=quantities.command,
        default=(),
        metavar="COMMAND",
        help=f"gets {request} on stdin; without it, the suite's own answers are scored",
    )
    parser.add_argument(
        "--timeout",
        type=quantities.seconds,
        default=measuring.USUAL_TIMEOUT,
        metavar="SECONDS",
        help="for each case (%(default)g)",
    )
    parser.add_argument("--junit", default="", metavar="FILE", help="write a test report")
    parser.add_argument(
        "--max-failures",
        type=quantities.count,
        default=0,
        metavar="N",
        help="crashes, timeouts and garbled answers to allow (0)",
    )


def _threshold(parser: Parser, flag: str, default: float) -> None:
    parser.add_argument(
        flag, type=quantities.share, default=default, metavar="SHARE", help="(%(default)g)"
    )


def compiled(given: Arguments) -> Compiled:
    with project_if(given.item is not None or given.file is None) as project:
        return measuring.compile_context(project, given.item, file=given.file, budget=given.budget)


def _compile(given: Arguments) -> Reply:
    result = compiled(given)
    if result["omitted"] and not given.json:
        left = [f"{each['source']} ({each['chars']})" for each in result["omitted"]]
        tell(lines(f"hpp: left out to fit {given.budget} characters: {text.listed(left)}"))
    return Reply(result, text.block(result["text"].replace("\r\n", "\n")))


def _findings(given: Arguments) -> Reply:
    if given.subject == "":
        given.parser.error("--subject is empty")
    with project_if(given.item is not None) as project:
        result = measuring.check_findings(
            project, given.files, item=given.item, subject=given.subject or ""
        )
    said = []
    for report in result["reports"]:
        said.append(f"{report['file']}: {report['verdict']}, {len(report['inspected'])} inspected")
        said += [f"  {views.finding(each)}" for each in report["findings"]]
    code = 0 if result["verdict"] == "pass" else FAILED
    return Reply(result, lines(*said, f"verdict: {result['verdict']}"), code)


def _cite(given: Arguments) -> Reply:
    with project_if(given.item is not None or given.context is None) as project:
        result = measuring.check_citations(
            project,
            given.text,
            item=given.item,
            sources=given.context,
            marker=given.marker,
            max_per_sentence=given.max_per_sentence,
        )
    said = [f"{given.text}:{p['line']}: {p['code']}: {p['message']}" for p in result["problems"]]
    cited, sources = len(result["cited"]), len(result["cited"]) + len(result["unused"])
    summary = f"{result['verdict']}: {cited} of {sources} sources cited"
    code = {"pass": 0, "warn": FAILED, "fail": EXIT_CODES["refused"]}[result["verdict"]]
    return Reply(result, lines(*said, summary), code)


def _retrieval(given: Arguments) -> Reply:
    names = "command", "k", "timeout", "min_recall", "max_failures", "junit"
    result = measuring.evaluate_retrieval(given.suite, **{n: getattr(given, n) for n in names})
    return _scored(result, ("k", *retrieval.MEASURES))


def _decide(given: Arguments) -> Reply:
    limits = decisions.Thresholds(*(getattr(given, name) for name in decisions.Thresholds._fields))
    result = measuring.evaluate_decisions(
        given.suite,
        command=given.command,
        timeout=given.timeout,
        thresholds=limits,
        junit=given.junit,
    )
    return _scored(result, ("coverage", "selective_accuracy", "confident_errors"))


def _scored(result: Scored, shown: Sequence[str]) -> Reply:
    cases, metrics = result["cases"], result["metrics"]
    misses = [f"{c['id']}: {c['status']}: {c['detail']}" for c in cases if c["status"] != "pass"]
    figures = ", ".join(
        f"{name.replace('_', ' ')} {round(metrics[name], 3):g}"
        for name in shown
        if metrics[name] is not None
    )
    count = f"{len(cases) - result['instrument_failures']} of {len(cases)} cases measured"
    ends = [f"failed: {each['message']}" for each in result["unmet"]] or ["passed"]
    words = lines(*misses, f"{count}: {figures}", *ends)
    return Reply(result, words, 0 if result["passed"] else FAILED)


def _validate(given: Arguments) -> Reply:
    found = measuring.validate_decision(given.file)
    if found["raised"]:
        effect = f"{found['effective']}, raised from {found['declared']}"
    else:
        effect = f"{found['declared']}, as declared" if found["declared"] else "nothing is declared"
    advice = f"valid: {found['direction']} {found['status']} {found['advised'] or ''}"
    return Reply(found, lines(advice.rstrip(), f"effective: {effect}"))
