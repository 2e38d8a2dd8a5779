from hpp.app import attestations
from hpp.app.project import Project
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply, lines, with_next


def define_attest(parser: Parser) -> None:
    example = "hpp attest create cart --output ../cart.json"
    create = parser.command("create", "Write an item's signed approval to a file", _create, example)
    create.item().add_argument("--output", required=True, metavar="FILE")

    summary = "Check that an approver signed these very bytes"
    verify = parser.command("verify", summary, _verify, "hpp attest verify ../cart.json --rev HEAD")
    verify.add_argument("file", metavar="FILE")
    verify.add_argument("--rev", metavar="REV", help="check a commit, not the working files")

    key = parser.command("key", "Print an approver's public key as PEM", _key, "hpp attest key")
    key.add_argument("approver", nargs="?", metavar="NAME")


def _create(given: Arguments) -> Reply:
    with Project() as project:
        made = attestations.create_attestation(project, given.item, given.output)
    subject = f"predicate type {made['predicate_type']}, change sha256 {made['change']}"
    return with_next(made, f"wrote {made['output']}", subject)


def _verify(given: Arguments) -> Reply:
    with Project() as project:
        found = attestations.verify_attestation(project, given.file, rev=given.rev)
    how = ", carried over to a newer base" if found["carried"] else ""
    return Reply(found, lines(f"valid: {found['approver']} approved {found['id']}{how}"))


def _key(given: Arguments) -> Reply:
    with Project() as project:
        key = attestations.public_key(project, given.approver)
    return Reply(key, key["pem"])
