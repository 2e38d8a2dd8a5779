from hpp.app.closing import verify
from hpp.app.project import Project
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply, with_next


def define_verify(parser: Parser) -> None:
    parser.runs(_verify, "hpp verify cart").item()


def _verify(given: Arguments) -> Reply:
    with Project() as project:
        item = verify(project, given.item)
    onwards = (
        f"It is not on the target branch yet. `hpp lane merge {item['id']}` lands it from here;"
        " a pull request needs `hpp attest push`."
    )
    verified = f"{item['id']} is verified as commit {item['commit']}"
    return with_next(item, verified, None if item["merged"] else onwards)
