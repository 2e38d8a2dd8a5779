"""The last gate, and that no state is reached except through the gates."""

import json
from collections.abc import Callable

from hpp import app, data
from hpp.protocol.manifest import TRANSITIONS

from .. import stages
from ..control import control, variants
from ..scratch import WORK, Repo, expect


@control("no-evidence", at=stages.approved)
def edit_after_approval(repo: Repo, wrong: bool) -> None:
    """An edit after the approval stops the closure; committing the approved bytes does not."""
    repo.write(WORK, "exit 1\n" if wrong else "price=2\n")
    repo.commit()
    repo.verify()


@control("no-evidence", at=stages.approved)
def remembered_status(repo: Repo, wrong: bool) -> None:
    """A status that hpp remembers is dropped after an edit, and the new one names the path."""
    repo.settle()
    repo.require("approved")
    if wrong:
        repo.write(WORK, "price=3\n")
        repo.settle()
    status = app.item_status(repo.person, "A")
    if status["state"] != "approved":
        expect(status["stale"] and status["stale"]["paths"] == [WORK], "the edit is named")
    repo.require("approved", status)


@control("uncommitted", at=stages.approved)
def closing_loose_files(repo: Repo, wrong: bool) -> None:
    """`verified` names a commit."""
    if not wrong:
        repo.commit()
    repo.verify()


@stages.stage(stages.committed)
def stacked(repo: Repo) -> None:
    """C is approved and committed, on top of A."""
    repo.start("C")
    repo.write("src/show.sh", "shown=1\n")
    repo.commit()
    repo.run_checks("C")
    repo.approve("C", review=True)


@control("dependency-unverified", at=stacked)
def closing_out_of_order(repo: Repo, wrong: bool) -> None:
    """An item is verified only after its dependencies."""
    repo.verify("C" if wrong else "A")


@variants(
    "gated-event",
    stages.planned,
    {step["event"]: step["event"] for step in TRANSITIONS},
    one_positive=True,
)
def event_evidence_gate(repo: Repo, wrong: bool, kind: str) -> None:
    """No event that moves an item can be appended by hand."""
    app.append_note(repo.person, "Done", item="A", kind=kind if wrong else "note")


@control("below-state", at=stages.checked)
def manifest_contract(repo: Repo, wrong: bool) -> None:
    """A manifest in the repository that skips the gates has no effect on `status --require`."""
    protocol = json.loads(data.read("manifest/protocol.json"))
    protocol["transitions"] = [{**TRANSITIONS[0], "to": "verified"}]
    for name in ("hpp.manifest.json", "manifest/protocol.json"):
        repo.write(name, json.dumps(protocol))
    repo.hpp("status", "A", "--require", "verified" if wrong else "active")


_ON_OPEN_ITEMS: dict[str, Callable[[app.Project], object]] = {
    "edit": lambda caller: app.edit_work(caller, "B", title="Add two libraries"),
    "cancel": lambda caller: app.cancel_work(caller, "B"),
    "compete": lambda caller: app.compete(caller, "best", ["A", "B"]),
}


@variants("item-closed", stages.planned, _ON_OPEN_ITEMS)
def closed_is_final(repo: Repo, wrong: bool, act: Callable[[app.Project], object]) -> None:
    """An item that is closed cannot be changed."""
    app.cancel_work(repo.person, "B" if wrong else "C")
    act(repo.person)


def _restore(repo: Repo, item: str) -> None:
    repo.given(lambda: app.save_checkpoint(repo.person, "A"))
    app.restore(repo.person, item)


_ON_STARTED_ITEMS: dict[str, Callable[[Repo, str], object]] = {
    "evidence": Repo.run_checks,
    "verify-evidence": lambda repo, item: app.verify_evidence(repo.person, item),
    "review": lambda repo, item: repo.judge("fail", item),
    "checkpoint": lambda repo, item: app.save_checkpoint(repo.person, item),
    "approve": Repo.approve,
    "restore": _restore,
}


@variants("not-started", stages.checked, _ON_STARTED_ITEMS)
def skipping_the_start(repo: Repo, wrong: bool, act: Callable[[Repo, str], object]) -> None:
    """No later step is open to an item that never passed the scope gate."""
    act(repo, "B" if wrong else "A")
