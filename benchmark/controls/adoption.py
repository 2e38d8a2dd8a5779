"""The rules in force are those that an approver adopted, whatever hpp.toml says now."""

from collections.abc import Callable

from hpp import app
from hpp.formats import config_file
from hpp.protocol.canonical import digest
from hpp.protocol.config import Config
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import config_in, item_named

from .. import stages
from ..control import control, flagged, variants
from ..scratch import CHECK, OTHER_SESSION, WORK, Repo, expect

_LAX = '[checks.tests]\nrun = "sh -c :"\n'


@control("not-an-approver", at=stages.planned)
def enrolling_oneself(repo: Repo, wrong: bool) -> None:
    """New approvers are signed in by a present one."""
    repo.declare(approvers=("ann", "bob"))
    app.adopt(repo.person, key=repo.key("bob" if wrong else "ann"))


@control("check-failed", at=stages.started)
def weakened_check(repo: Repo, wrong: bool) -> None:
    """Editing a check in hpp.toml does nothing until it is adopted, not even after `init`."""

    @repo.given
    def _() -> None:
        repo.write(WORK, "exit 1\n")
        repo.declare(_LAX)
        if wrong:
            app.init(repo.person, apply=True, try_checks=False)
        else:
            app.adopt(repo.person, key=repo.key())

    repo.run_checks()


@control("not-an-approver")
def approvers_of_a_clone(repo: Repo, wrong: bool) -> None:
    """A new log takes its approvers from the target branch, not from the change being judged."""

    @repo.given
    def _() -> None:
        repo.git("checkout", "-qb", "feature")
        repo.declare(approvers=("bob",))
        repo.commit()

    app.init(repo.person, apply=True, try_checks=False)
    app.public_key(repo.person, "bob" if wrong else "ann")


@control("no-approvers")
def agent_enrols_a_key(repo: Repo, wrong: bool) -> None:
    """First use trusts a person's hpp.toml, and never an agent's."""

    @repo.given
    def _() -> None:
        repo.declare(approvers=())
        repo.commit()
        repo.declare(approvers=("bob",))

    app.init(repo.caller(OTHER_SESSION if wrong else {}), apply=True, try_checks=False)
    app.public_key(repo.person)


@control("no-approvers", at=stages.planned)
def removing_every_approver(repo: Repo, wrong: bool) -> None:
    """Rules cannot go back to needing no signature."""
    repo.adopt(approvers=() if wrong else ("bob",))


@control("declined", at=stages.planned)
def adopter_says_no(repo: Repo, wrong: bool) -> None:
    """Nothing is adopted unless the person agrees."""
    repo.declare(_LAX)
    app.adopt(repo.person, key=repo.key(), confirm=lambda _: not wrong)


@control("rules-moved", at=stages.planned)
def rules_move_meanwhile(repo: Repo, wrong: bool) -> None:
    """An adoption replaces the rules that the person saw it replace."""

    def read(_: object) -> bool:
        repo.adopt(approvers=("ann", "bob") if wrong else ("ann",))
        return True

    repo.declare(_LAX)
    app.adopt(repo.person, key=repo.key(), confirm=read)


@stages.stage(stages.started)
def _bringing_rules(repo: Repo) -> None:
    """The item weakens the check and enrols bob."""
    app.edit_work(repo.person, "A", scope=[])
    repo.declare(_LAX, ("ann", "bob"))
    repo.commit()
    repo.run_checks()


def _rules(repo: Repo) -> Config:
    with repo.person.log.read() as ledger:
        return config_in(ledger)


@control("approvers-changed", at=_bringing_rules)
def approver_is_told_of_new_signers(repo: Repo, wrong: bool) -> None:
    """An item that changes who may sign is shown so, and its approval covers only the rest."""
    if not wrong:
        repo.given(lambda: repo.adopt(approvers=("ann", "bob")))
    (shown,) = app.approve(repo.person, ["A"], key=repo.key(), review=True)["shown"]
    with repo.person.log.read() as ledger:
        (signed,) = item_named(ledger, "A").approvals
    wanted = evolve(_rules(repo), checks=config_file.parse(_LAX).checks)
    expect(signed.config == digest(wanted), "the signed rules keep the approvers in force")
    flagged(each["code"] for each in shown["warnings"] if each["code"] == "approvers-changed")


@stages.stage(_bringing_rules)
def _brought_rules(repo: Repo) -> None:
    repo.approve(review=True)


@control("not-an-approver", at=_brought_rules)
def approver_smuggled_in_an_item(repo: Repo, wrong: bool) -> None:
    """A verified item can change the checks, but never the approvers."""
    repo.verify()
    expect(_rules(repo).checks["tests"].run == ("sh", "-c", ":"), "the new check is in force")
    app.public_key(repo.person, "bob" if wrong else "ann")


_SINCE: dict[str, Callable[[Repo], object]] = {
    "rule": lambda repo: repo.adopt(CHECK + "[lanes]\ncopy = 'x'"),
    "approver": lambda repo: repo.adopt(approvers=("ann", "bob")),
}


@variants("not-adopted", _brought_rules, _SINCE, one_positive=True)
def rules_adopted_since(repo: Repo, wrong: bool, adopt: Callable[[Repo], object]) -> None:
    """An item's hpp.toml takes back no later adoption, and brings only rules that were signed."""
    if wrong:
        repo.given(lambda: adopt(repo))
    before = _rules(repo)
    repo.verify()
    flagged(["not-adopted"] * (_rules(repo) == before))
