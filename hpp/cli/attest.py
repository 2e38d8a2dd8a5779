"""Each command imports its own use case, because `pre-push` runs before every push."""

from typing import TYPE_CHECKING

from hpp import text
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply, lines, with_next

if TYPE_CHECKING:
    from hpp.app.amendments import Proposal
    from hpp.app.project import Project


def define_attest(parser: Parser) -> None:
    example = "hpp attest create cart --output ../cart.json"
    create = parser.command("create", "Write an item's signed approval to a file", _create, example)
    create.item().add_argument("--output", required=True, metavar="FILE")

    summary = "Check that approvers signed these very bytes, or all that a range brings"
    verify = parser.command(
        "verify", summary, _verify, "hpp attest verify --range origin/main..HEAD"
    )
    what = verify.add_mutually_exclusive_group(required=True)
    what.add_argument("file", nargs="?", metavar="FILE", help="from `hpp attest create`")
    what.add_argument("--range", metavar="BASE..HEAD", help="by the approvers of BASE")
    verify.add_argument("--rev", metavar="REV", help="check FILE against a commit")
    verify.flag("--run-checks", "run BASE's checks on a clean checkout, once the range is covered")
    verify.flag("--no-rebase", "the range will be merged or squashed, and never rebased")
    verify.add_argument("--summary", metavar="FILE", help="append the range's result as Markdown")

    for name, summary, run in (
        ("push", "Send attestations, and the commits they sign, to a remote", _push),
        ("fetch", "Get a remote's attestations", _fetch),
    ):
        moving = parser.command(name, summary, run, f"hpp attest {name} origin")
        moving.add_argument("remote", nargs="?", metavar="REMOTE", help="by default, origin")

    summary = "Refuse a push of unsigned bytes to the target branch, as git's pre-push hook"
    hook = parser.command("pre-push", summary, _pre_push, 'hpp attest pre-push "$1"')
    hook.add_argument("remote", metavar="REMOTE", help="git's lines come on stdin")

    summary = "Add your signature to an approval, or to a change of hpp.toml"
    sign = parser.command("sign", summary, _sign, "hpp attest sign cart")
    sign.add_argument("item", metavar="ID", help="an approved item, or hpp.toml")
    sign.signing()

    key = parser.command("key", "Print an approver's public key as PEM", _key, "hpp attest key")
    key.add_argument("approver", nargs="?", metavar="NAME")


def _project() -> "Project":
    from hpp.app.project import Project

    return Project()


def _create(given: Arguments) -> Reply:
    from hpp.app import attestations

    with _project() as project:
        made = attestations.create_attestation(project, given.item, given.output)
    subject = f"predicate type {made['predicate_type']}, change sha256 {made['change']}"
    return with_next(made, f"wrote {made['output']}", subject)


def _verify(given: Arguments) -> Reply:
    from hpp.app import attestations

    if given.range is not None:
        if given.rev:
            given.parser.error("--rev goes with FILE, not with --range")
        from hpp.cli.ranges import verify_range

        return verify_range(given)
    if given.run_checks or given.summary or given.no_rebase:
        given.parser.error("--run-checks, --no-rebase and --summary go with --range")
    with _project() as project:
        found = attestations.verify_attestation(project, given.file, rev=given.rev)
    how = ", carried over to a newer base" if found["carried"] else ""
    when = ", under the rules of its time" if found["former"] else ""
    who = " and ".join(found["approvers"])
    return Reply(found, lines(f"valid: {who} approved {found['id']}{how}{when}"))


def _pre_push(given: Arguments) -> Reply:
    from hpp.cli.ranges import pre_push

    return pre_push(given)


def _push(given: Arguments) -> Reply:
    from hpp.app.exchange import push_attestations

    with _project() as project:
        sent = push_attestations(project, given.remote)
    lost = sent["lost"] and f"git has lost the signed commits of {text.listed(sent['lost'])}"
    done = f"pushed {sent['pushed']} new to {sent['remote']}, which has {sent['total']}"
    return with_next(sent, done, lost or None, code=FAILED if lost else 0)


def _fetch(given: Arguments) -> Reply:
    from hpp.app.exchange import fetch_attestations

    with _project() as project:
        got = fetch_attestations(project, given.remote)
    done = f"fetched {got['fetched']} new from {got['remote']}; {got['total']} here"
    wait = "an approval that is missing here needs `hpp attest push` in the clone that signed it"
    return with_next(got, done) if got["next"] else Reply(got, lines(done, wait))


def _sign(given: Arguments) -> Reply:
    from hpp.app.amendments import countersign
    from hpp.cli import terminal

    def confirm(shown: "Proposal") -> bool:
        terminal.tell(lines(f"{shown['id']}: {shown['title']}"))
        terminal.tell(text.block(shown["diff"]))
        signers = (f"signed by {name}" for name in shown["signed_by"])
        terminal.tell(lines(*signers, *(f"warning: {each}" for each in shown["warnings"])))
        return given.yes or terminal.agrees(f"Sign {shown['id']}?")

    with _project() as project:
        result = countersign(
            project, given.item, key=given.key, confirm=confirm, passphrase=terminal.passphrase
        )
    return with_next(result, f"signed by {result['approver']}")


def _key(given: Arguments) -> Reply:
    from hpp.app import attestations

    with _project() as project:
        key = attestations.public_key(project, given.approver)
    return Reply(key, key["pem"])
