from hpp import text
from hpp.app import rules
from hpp.app.project import Project
from hpp.cli import terminal, views
from hpp.cli.parsing import Arguments, Parser, pair
from hpp.cli.replies import Reply, lines, with_next


def define_init(parser: Parser) -> None:
    parser.runs(_init, 'hpp init --apply --check tests="pytest -q"')
    parser.add_argument("--target", default=".", metavar="DIR", help="the repository")
    parser.flag("--apply", "write and adopt hpp.toml; without it, only show the plan")
    parser.flag("--yes", "ask nothing, commit nothing and make no key")
    parser.flag("--no-trial", "do not try the checks")
    for flag, form, meaning in (
        ("--check", "NAME=COMMAND", "a check, in place of the one that hpp finds"),
        ("--approver", "NAME=PUBKEY_FILE", "enrol an OpenSSH Ed25519 public key"),
    ):
        parser.add_argument(
            flag, type=pair, action="append", default=[], metavar=form, help=meaning
        )


def define_config(parser: Parser) -> None:
    adopt = parser.command(
        "adopt", "Put this worktree's hpp.toml in force", _adopt, "hpp config adopt"
    )
    adopt.add_argument("--key", metavar="FILE", help="your private key, if hpp cannot find it")
    adopt.flag("--yes", "do not ask before signing")


class _Dialogue:
    def agrees(self, question: str) -> bool:
        return terminal.agrees(question, default=True)

    def new_passphrase(self) -> str:
        while first := terminal.passphrase(
            "Passphrase for the new key (keeps agents from signing): "
        ):
            if terminal.passphrase("The same again: ") == first:
                return first
            terminal.tell("Those differ.")
        return ""


def _init(given: Arguments) -> Reply:
    from hpp.app.initialising import init

    with Project(given.target) as project:
        result = init(
            project,
            apply=given.apply,
            checks=dict(given.check),
            approvers=dict(given.approver),
            try_checks=not given.no_trial,
            dialogue=None if given.yes else _Dialogue(),
            live=terminal.live_output(given.json),
        )
    if result["applied"]:
        first = views.checks(result["trial"])
        done = (
            f"wrote {' and '.join(result['written'])}" if result["written"] else "nothing to write"
        )
    else:
        first, done = (
            f"hpp.toml would be:\n\n{text.block(result['config']).rstrip()}",
            "nothing written",
        )
    rest = lines(
        done + ("; the rules are in force" if result["adopted"] else ""),
        f"left behind by the checks: {', '.join(result['ignore_lines'])}"
        if result["ignore_lines"]
        else "",
        *result["notes"],
        f"next: {result['next']}",
    )
    return Reply(result, f"{first}\n\n{rest}" if first else rest)


def _adopt(given: Arguments) -> Reply:
    def confirm(changes: list[str]) -> bool:
        terminal.tell(lines(*changes))
        return given.yes or terminal.agrees("Adopt these rules?")

    with Project() as project:
        result = rules.adopt(
            project, key=given.key, confirm=confirm, passphrase=terminal.passphrase
        )
    signed = f", signed by {result['signed_by']}" if result["signed_by"] else ""
    return with_next(
        result, f"adopted{signed}" if result["adopted"] else "these rules are in force"
    )
