"""The evidence gate: only hpp's own run of the adopted checks, on these bytes, counts."""

import hashlib
import os
import shlex
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from hpp import app
from hpp.app.workspaces import effort
from hpp.evidence.output import KEPT_BYTES, Output

from .. import stages
from ..control import Killed, control, flagged, kill, variants
from ..scratch import CHECK, WORK, Repo, expect

_DAEMON = "import os, time; os.setsid(); pid = os.fork(); print(pid) if pid else time.sleep(60)"


@control("check-failed", at=stages.started)
def failing_check(repo: Repo, wrong: bool) -> None:
    """The exit code counts, whatever the output claims. The output is kept; no child survives."""
    daemon = shlex.join([sys.executable, "-IS", "-c", _DAEMON])
    claim = f"echo all 4966 passed; trap 'exit {int(wrong)}' EXIT"
    repo.write(WORK, f"{daemon} > ../child; {claim}\n")
    ran = app.run_evidence(repo.person, "A")
    expect("4966" in app.show_evidence(repo.person, "A")["checks"][0]["output"], "output is kept")
    with suppress(ProcessLookupError):
        os.kill(int((repo.folder / "child").read_text()), 0)
        expect(False, "a child in a session of its own ends with the check")
    repo.require("evidenced", ran)


@variants(
    "",
    stages.started,
    {
        "check-failed": """tests='<testcase name="a"><failure/></testcase>'""",
        "no-tests-executed": """tests='<testcase name="a"><skipped/></testcase>'""",
        "check-could-not-run": "missing-runner || exit",
        "run-changed-tree": "echo edited > src/notes",
    },
    one_positive=True,
)
def unsound_run(repo: Repo, wrong: bool, script: str) -> None:
    """A failed test, only skipped tests, a missing runner or an edit to the source is no pass."""
    repo.write(WORK, script if wrong else "price=2\n")
    repo.run_checks()


@control("check-could-not-run", at=stages.started)
def check_times_out(repo: Repo, wrong: bool) -> None:
    """A check that outlasts its timeout is no pass."""
    repo.given(lambda: repo.adopt(CHECK + ("timeout = 0.01\n" if wrong else "")))
    repo.write(WORK, "sleep 60\n" if wrong else "price=2\n")
    repo.run_checks()


@variants("check-interrupted", stages.started, {"asked": False, "sigterm": True}, one_positive=True)
def cancelled_run(repo: Repo, wrong: bool, by_signal: bool) -> None:
    """A run that is told to stop, or gets SIGTERM, is recorded as interrupted."""
    cancel = threading.Event()
    if wrong and not by_signal:
        cancel.set()

    def live(_: bytes) -> None:
        if wrong and by_signal:
            signal.raise_signal(signal.SIGTERM)

    # If hpp did not take the signal, it would end this worker.
    before = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        ran = app.run_evidence(repo.person, "A", live=live, cancel=cancel)
    finally:
        signal.signal(signal.SIGTERM, before)
    repo.require("evidenced", ran)


@control("check-interrupted", at=stages.evidenced)
def killed_run(repo: Repo, wrong: bool) -> None:
    """A run that never came back voids the pass before it."""
    with suppress(Killed):
        if wrong:
            app.run_evidence(repo.person, "A", live=kill)
    repo.require("evidenced")


@control("already-running", at=stages.started)
def two_runs_at_once(repo: Repo, wrong: bool) -> None:
    """One process at a time runs an item's checks."""
    with effort(repo.person, "A" if wrong else "B"):
        repo.run_checks()


@control("usage", at=stages.started)
def undeclared_command(repo: Repo, wrong: bool) -> None:
    """A command that the caller offers is no evidence."""
    repo.hpp("evidence", "run", "A", *(["touch", "x"] if wrong else []))


@control("empty-change", at=stages.started)
def no_work_done(repo: Repo, wrong: bool) -> None:
    """Checks that pass on an untouched tree prove no work."""
    repo.write(WORK, "price=1\n" if wrong else "price=2\n")
    repo.run_checks()


@control("out-of-scope", at=stages.evidenced)
def change_outside_scope(repo: Repo, wrong: bool) -> None:
    """A change stays inside the item's scope."""
    app.edit_work(repo.person, "A", scope=["docs" if wrong else "src/*.sh"])
    repo.require("evidenced")


@control("checks-changed", at=stages.evidenced)
def newly_adopted_check(repo: Repo, wrong: bool) -> None:
    """Evidence is for the checks that were in force when it ran."""
    repo.given(
        lambda: repo.adopt(
            CHECK + ('[checks.lint]\nrun = "sh lint.sh"' if wrong else "[lanes]\ncopy = 'x'")
        )
    )
    repo.require("evidenced")


@control("ignore-rules-changed", at=stages.evidenced)
def locally_hidden_file(repo: Repo, wrong: bool) -> None:
    """Hiding a path in info/exclude voids the evidence."""
    repo.write(".git/info/exclude" if wrong else ".git/info/notes", "src/hidden.sh\n")
    repo.require("evidenced")


@variants(
    "no-checks",
    stages.evidenced,
    {
        "status": lambda repo: repo.require("evidenced"),
        "run": lambda repo: app.run_evidence(repo.person, "A"),
    },
)
def no_check_declared(repo: Repo, wrong: bool, act: Callable[[Repo], object]) -> None:
    """With no check, the gate never holds and no run is recorded."""
    repo.given(lambda: repo.adopt("" if wrong else CHECK))
    act(repo)


@variants(
    "bytes-gone",
    stages.lane_checked,
    {
        "status": lambda repo: repo.require("checked"),
        "review": lambda repo: repo.judge("fail"),
        "checkpoint": lambda repo: app.save_checkpoint(repo.person, "A"),
    },
)
def deleted_worktree(repo: Repo, wrong: bool, act: Callable[[Repo], object]) -> None:
    """An item is its own worktree's bytes, never the caller's."""
    if wrong:
        shutil.rmtree(repo.lane().top)
    act(repo)


@control("blob-damaged", at=stages.evidenced)
def edited_output(repo: Repo, wrong: bool) -> None:
    """Kept output cannot be edited unseen."""
    blob = app.show_evidence(repo.person, "A")["checks"][0]["output_blob"]
    (repo.store / "blobs" / blob).write_text("all passed\n" if wrong else "checking\n")
    app.verify_evidence(repo.person, "A")


@stages.stage(stages.started)
def _with_artifact(repo: Repo) -> None:
    repo.adopt(CHECK + 'artifacts = ["report.xml"]\n')
    repo.run_checks()


@control("artifact-changed", at=_with_artifact)
def edited_artifact(repo: Repo, wrong: bool) -> None:
    """An artifact is the file that the checks made."""
    repo.write("report.xml", (repo.top / "report.xml").read_text() + " " * wrong)
    app.verify_evidence(repo.person, "A")


@control("no-evidence", at=stages.evidenced)
def verifying_stale_evidence(repo: Repo, wrong: bool) -> None:
    """A record that is intact, but of other bytes, does not verify."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    app.verify_evidence(repo.person, "A")


@control("no-evidence", at=stages.evidenced)
def showing_no_run(repo: Repo, wrong: bool) -> None:
    """One item's run is never shown as another's."""
    app.show_evidence(repo.person, "B" if wrong else "A")


@control("output-cut", at=stages.nothing)
def flood_of_output(_: Repo, wrong: bool) -> None:
    """Output past the cap is cut to its two ends, and is still hashed whole."""
    output, whole = Output(), hashlib.sha256()
    for chunk in (b"first\n", b"~" * (KEPT_BYTES if wrong else 100), b"\nlast"):
        output.add(chunk)
        whole.update(chunk)
    kept = output.kept()
    expect(output.sha256 == whole.hexdigest(), "the digest is of every byte")
    expect(kept.startswith(b"first") and kept.endswith(b"last"), "both ends are kept")
    expect(len(kept) <= KEPT_BYTES, "no more than the cap is kept")
    flagged(["output-cut"] * (b"left out the middle" in kept))
