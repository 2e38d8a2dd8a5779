from hpp import text
from hpp.app import rules
from hpp.app.project import Project
from hpp.cli import terminal, views
from hpp.cli.doctor import checklist
from hpp.cli.install import report, wiring_options
from hpp.cli.parsing import Arguments, Parser, pair
from hpp.cli.replies import Reply, lines, with_next
from hpp.formats import profile_file


def define_init(parser: Parser) -> None:
    parser.runs(_init, 'hpp init --apply --check tests="pytest -q"')
    parser.flag("--apply", "write and adopt hpp.toml; without it, only show the plan")
    meaning = "ask nothing, commit nothing and make no key"
    parser.add_argument("--yes", "--non-interactive", action="store_true", help=meaning)
    wiring_options(parser)
    meaning = "host, bundle, modules, policy_mode and checks, as JSON, TOML or YAML"
    parser.add_argument("--profile", metavar="FILE", help=meaning)
    parser.add_argument("--policy-mode", choices=profile_file.MODES, help="audit only warns")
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
    adopt.signing()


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
            profile=_profile(given),
            try_checks=not given.no_trial,
            dialogue=None if given.yes else _Dialogue(),
            live=terminal.live_output(given.json),
        )
    if result["applied"]:
        first = views.checks(result["trial"])
        written = " and ".join(result["written"])
        done = f"wrote {written}" if written else "hpp.toml needs no change"
    else:
        first = f"hpp.toml would be:\n\n{text.block(result['config']).rstrip()}"
        done = "nothing written"
    ignored, locks = ", ".join(result["ignore_lines"]), ", ".join(result["lock_files"])
    how = "added to" if ".gitignore" in result["written"] else "still missing from"
    rest = lines(
        done + ("; the rules are in force" if result["adopted"] else ""),
        ignored and f"{how} .gitignore, since a check may not change the tree: {ignored}",
        locks and f"made by the checks, and to be committed: {locks}",
        *result["notes"],
        f"next: {result['next']}",
    )
    wiring = lines(*report(result["install"])) if result["install"] else ""
    parts = (first, wiring, checklist(result["readiness"], commands=True), rest)
    return Reply(result, "\n\n".join(filter(None, parts)))


def _profile(given: Arguments) -> profile_file.Profile:
    """A flag outranks the file."""
    saved = profile_file.load(given.profile) if given.profile else profile_file.Profile()
    return saved._replace(
        hosts=tuple(given.host) or saved.hosts,
        bundle=given.bundle or saved.bundle,
        modules=tuple(given.module) or saved.modules,
        policy_mode=given.policy_mode or saved.policy_mode,
    )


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
