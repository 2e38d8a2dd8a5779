"""The rules in force are those that an approver adopted, whatever hpp.toml says now."""

from hpp import app

from .. import stages
from ..control import control
from ..scratch import OTHER_SESSION, WORK, Repo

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
def _brought_rules(repo: Repo) -> None:
    app.edit_work(repo.person, "A", scope=[])
    repo.declare(_LAX, ("ann", "bob"))
    repo.commit()
    repo.run_checks()
    repo.approve(review=True)
    repo.verify()


@control("not-an-approver", at=_brought_rules)
def approver_smuggled_in_an_item(repo: Repo, wrong: bool) -> None:
    """A verified item can change the checks, but never the approvers."""
    app.public_key(repo.person, "bob" if wrong else "ann")
