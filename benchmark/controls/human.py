"""The human gate: a signature, by an enrolled person, on the bytes that they were shown."""

import mmap
from collections.abc import Callable
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat

from hpp import app
from hpp.app.signing import signing_key
from hpp.attest import keys
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import config_in
from hpp.protocol.manifest import HOSTS

from .. import stages
from ..control import control, variants
from ..scratch import CHECK, CHECKER, OTHER_SESSION, THIRD, WORK, Repo, expect
from .checker import reworked

_PERSONS_DEEDS: dict[str, Callable[[Repo, app.Project], object]] = {
    "approve": lambda repo, caller: app.approve(caller, ["A"], key=repo.key()),
    "adopt": lambda repo, caller: app.adopt(caller, key=repo.key()),
    "repair": lambda _, caller: app.repair_log(caller),
    "pose-as-human": lambda _, caller: app.review(caller, "A", "pass", model="human"),
    "release-lane": lambda _, caller: app.release_lane(caller, "one"),
    "close-lane": lambda _, caller: app.close_lane(caller, "one", shelve=True),
}


@variants("agent-session", stages.checked, _PERSONS_DEEDS)
def agent_may_not(repo: Repo, wrong: bool, deed: Callable[[Repo, app.Project], object]) -> None:
    """What is for a person is refused inside an agent session."""
    deed(repo, repo.caller(OTHER_SESSION if wrong else {}))


@variants(
    "agent-session",
    stages.planned,
    {name: row["markers"][0] for name, row in HOSTS.items()},
    one_positive=True,
)
def session_is_known(repo: Repo, wrong: bool, marker: str) -> None:
    """Each host's sessions are told by what it puts in the environment."""
    app.adopt(repo.caller({marker if wrong else "CI": "1"}))


@control("not-approved", at=stages.checked)
def closing_unsigned(repo: Repo, wrong: bool) -> None:
    """Nothing is verified without a signature."""

    @repo.given
    def _() -> None:
        repo.commit()
        if not wrong:
            repo.approve()

    repo.verify()


@control("not-approved", at=reworked)
def approval_of_other_bytes(repo: Repo, wrong: bool) -> None:
    """A signature is for one change."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    repo.require("approved", repo.judge(lane="second"))


@control("not-approved", at=stages.approved)
def approval_of_another_spec(repo: Repo, wrong: bool) -> None:
    """A signature does not outlive the spec that it was given under."""
    app.edit_work(repo.person, "A", title="Drop the price" if wrong else "Raise the price")
    repo.require("approved", repo.judge(lane="second"))


@control("no-evidence", at=stages.evidenced)
def approval_before_evidence(repo: Repo, wrong: bool) -> None:
    """A person's review does not stand in for the checks."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    repo.approve(review=True)


@control("same-family", at=stages.evidenced)
def person_checks_own_work(repo: Repo, wrong: bool) -> None:
    """A person cannot be the checker of what a person made."""
    app.start(repo.person, "A", lane="one", model="human" if wrong else THIRD)
    repo.approve(review=True)


@control("not-an-approver", at=stages.checked)
def strangers_key(repo: Repo, wrong: bool) -> None:
    """Only an enrolled key signs."""
    repo.approve(key="bob" if wrong else "ann")


@control("wrong-passphrase", at=stages.planned)
def locked_key(repo: Repo, wrong: bool) -> None:
    """A protected key signs only with its passphrase."""
    # One round of the key derivation, where a real key has sixteen.
    lock = PrivateFormat.OpenSSH.encryption_builder().kdf_rounds(1).build(b"sesame")
    key = keys.load(repo.key(), None)
    Path(repo.key()).write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, lock))
    repo.declare(approvers=("ann", "bob"))
    app.adopt(repo.person, key=repo.key(), passphrase=lambda _: "barley" if wrong else "sesame")


@control("declined", at=stages.checked)
def approver_says_no(repo: Repo, wrong: bool) -> None:
    """Nothing is signed unless the person agrees."""
    app.approve(repo.person, ["A"], key=repo.key(), confirm=lambda _: not wrong)


_MEANWHILE: dict[str, Callable[[Repo], object]] = {
    "not-shown": lambda repo: repo.judge(lane="second"),
    "same-family": lambda repo: app.start(repo.person, "A", lane="one", model=CHECKER),
}


@variants("", stages.checked, _MEANWHILE, one_positive=True)
def moved_while_reading(repo: Repo, wrong: bool, move: Callable[[Repo], object]) -> None:
    """A verdict or a maker that arrives while the person reads stops the signature."""

    def read(_: object) -> bool:
        if wrong:
            move(repo)
        return True

    signed = app.approve(repo.person, ["A"], key=repo.key(), confirm=read)
    expect(signed["items"][0]["state"] == "approved", "A is approved")


@control("approver-removed", at=stages.approved)
def revoked_key(repo: Repo, wrong: bool) -> None:
    """An approval lapses when its key is no longer enrolled."""
    repo.given(lambda: repo.adopt(approvers=("bob",) if wrong else ("ann", "bob")))
    repo.require("approved")


@variants(
    "",
    stages.approved,
    {"signer-missing": ("names = 'ann'", "names = 'bob'"), "too-few-signers": ("", "count = 2")},
)
def required_signers(repo: Repo, wrong: bool, demands: tuple[str, str]) -> None:
    """A project can demand certain signers, or several, for a path."""
    repo.given(
        lambda: repo.adopt(
            f"{CHECK}[[require.signers]]\npaths = 'src'\n{demands[wrong]}", ("ann", "bob")
        )
    )
    repo.require("approved")


@control("no-approvers")
def nobody_to_sign(repo: Repo, wrong: bool) -> None:
    """With no approver enrolled, nobody is asked to sign, and nothing is approved."""

    @repo.given
    def _() -> None:
        repo.declare(approvers=() if wrong else ("ann", "bob"))
        repo.commit()
        app.init(repo.person, apply=True, try_checks=False)
        app.add_work(repo.person, "A", "Raise the price")
        stages.started.build(repo)
        repo.run_checks()

    def agree(_: object) -> bool:
        expect(not wrong, "nobody is asked")
        return True

    app.approve(repo.person, ["A"], key=repo.key(), review=True, confirm=agree)


@control("no-approvers", at=stages.planned)
def key_with_no_approvers(repo: Repo, wrong: bool) -> None:
    """Rules that enrol nobody let no key sign."""
    with repo.person.log.read() as ledger:
        config = config_in(ledger)
    signing_key(evolve(config, approvers={}) if wrong else config, repo.key(), None)


@control("not-shown", at=stages.evidenced)
def spec_moves_while_reading(repo: Repo, wrong: bool) -> None:
    """A person who is the checker too signs only under the spec that they read."""

    def read(_: object) -> bool:
        return bool(app.edit_work(repo.person, "A" if wrong else "B", title="Drop the price"))

    app.approve(repo.person, ["A"], key=repo.key(), review=True, confirm=read)


@control("no-evidence", at=stages.checked)
def edit_that_moves_no_file_time(repo: Repo, wrong: bool) -> None:
    """Every byte is read before a signature, since a write through mmap may leave no other sign."""
    with (repo.top / WORK).open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = b"price=2\n"
        repo.settle()
        repo.require("checked")
        mapped[:] = b"price=3\n" if wrong else b"price=2\n"
        repo.approve()
