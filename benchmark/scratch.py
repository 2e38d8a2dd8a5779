"""The scratch repository that one case of a control works in."""

import io
import json
import resource
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stdout
from itertools import count
from pathlib import Path
from typing import Any

from hpp import app
from hpp.attest import keys
from hpp.cli.dispatch import dispatch
from hpp.errors import Refusal, Unmet
from hpp.protocol.manifest import EXIT_CODES, reaches
from hpp.repo.git import git_text

from . import copies

MAKER, CHECKER, THIRD = "claude-opus-4-1", "gpt-5", "gemini-2.5-pro"
MAKERS_SESSION = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "one"}
OTHER_SESSION = {"CODEX_THREAD_ID": "two"}

# The project's one check runs this file as shell, so what a control writes there is what it does.
WORK = "src/work.sh"
CHECK = '[checks.tests]\nrun = "sh check.sh"\njunit = "report.xml"\n'


class Broken(Exception):
    """hpp answered, but not with what it promises."""


def expect(holds: object, promise: str) -> None:
    if not holds:
        raise Broken(f"expected that {promise}")


def refusal_of(unmet: list[dict[str, str]]) -> Refusal:
    return Refusal(*(Unmet(**each) for each in unmet))


@contextmanager
def little_room() -> Iterator[None]:
    """No file can grow past 200 kB, as if the disk were full."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class Repo:
    """One worktree. `folder` holds the repository, its lanes, and the keys `ann` and `bob`."""

    def __init__(self, folder: Path, top: str = "repo") -> None:
        self.folder, self.top = folder, folder / top
        self.store = folder / "repo/.git/hpp"
        self.log = self.store / "events.jsonl"
        self.arranged = False
        self.on_arranged: Callable[[], object] = lambda: None
        self._projects: list[app.Project] = []

    def copy_from(self, image: Path) -> None:
        copies.make(str(image), str(self.folder))

    def given(self, arrange: Callable[[], object]) -> None:
        """Costly set-up of this case alone, before all else. Like a stage, it runs only once."""
        if not self.arranged:
            try:
                arrange()
            except Refusal as refusal:
                raise Broken(f"its set-up was refused: {refusal}") from refusal
            self.close()
            self.on_arranged()

    def close(self) -> None:
        while self._projects:
            self._projects.pop().close()

    def at(self, top: str) -> "Repo":
        other = Repo(self.folder, top)
        other._projects = self._projects
        return other

    def lane(self, item: str = "A") -> "Repo":
        """The worktree that hpp made for an item."""
        return self.at(f"repo-lanes/{item}")

    def caller(self, environment: Mapping[str, str]) -> app.Project:
        self._projects.append(project := app.Project(self.top, environment))
        return project

    @property
    def person(self) -> app.Project:
        return self.caller({})

    @property
    def maker(self) -> app.Project:
        return self.caller(MAKERS_SESSION)

    def overtaken(self, meanwhile: Callable[[], object], write: int = 1) -> app.Project:
        """A person who loses a race: `meanwhile` runs just before their n-th write."""
        project, writes = self.person, count(1)
        take_the_lock = project.log.write

        def late(*args: Any, **options: Any) -> Any:
            if next(writes) == write:
                meanwhile()
            return take_the_lock(*args, **options)

        project.log.write = late  # type: ignore[method-assign]
        return project

    def git(self, *args: str) -> str:
        return git_text(str(self.top), *args)

    def hpp(self, *args: str) -> Any:
        """Through the command line, whose exit code has to agree with its answer."""
        with chdir(self.top), redirect_stdout(io.StringIO()) as output:
            code = dispatch([*args, "--json"])
        answer = json.loads(output.getvalue())
        if code == EXIT_CODES["refused"]:
            raise refusal_of(answer["unmet"])
        expect(code == EXIT_CODES["ok"], f"hpp {args[0]} exits with 0 or 2, not {code}")
        return answer

    def write(self, path: str, content: str) -> str:
        """Returns the full path."""
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).write_text(content)
        return str(self.top / path)

    def commit(self) -> None:
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def settle(self) -> None:
        """Wait until file times can be trusted, which is when hpp starts to use its caches."""
        time.sleep(0.03)

    def key(self, name: str = "ann") -> str:
        return str(self.folder / name)

    def declare(self, rules: str = CHECK, approvers: tuple[str, ...] = ("ann",)) -> None:
        enrolled = (f'{name} = "{keys.read_public(self.key(name) + ".pub")}"' for name in approvers)
        self.write("hpp.toml", "\n".join([rules, "[approvers]", *enrolled, ""]))

    def adopt(self, rules: str = CHECK, approvers: tuple[str, ...] = ("ann",)) -> None:
        """Put other rules in force, and leave the files as they were."""
        before = (self.top / "hpp.toml").read_text()
        self.declare(rules, approvers)
        app.adopt(self.person, key=self.key())
        self.write("hpp.toml", before)

    def start(self, item: str, lane: str = "two", *, worktree: bool = False) -> None:
        started = app.start(self.person, item, model=THIRD, lane=lane, worktree=worktree)
        expect(started["lane"] == lane, f"the lane {lane} holds {item}")

    def run_checks(self, item: str = "A") -> None:
        """Refuses with what the evidence gate found, unless it holds."""
        self.require("evidenced", app.run_evidence(self.person, item))

    def judge(
        self, verdict: str = "pass", item: str = "A", lane: str = "checker", model: str = CHECKER
    ) -> Mapping[str, Any]:
        return app.review(self.person, item, verdict, lane=lane, model=model)

    def approve(self, item: str = "A", key: str = "ann", *, review: bool = False) -> None:
        signed = app.approve(self.person, [item], key=self.key(key), review=review)
        expect(signed["approver"] == key, f"the signature is that of {key}")

    def verify(self, item: str = "A") -> None:
        expect(app.verify(self.person, item)["state"] == "verified", f"{item} is verified")

    def require(self, state: str, status: Mapping[str, Any] | None = None) -> None:
        """Refuses with what the next gate lacks, unless the status, or A's, is at that state."""
        status = status or app.item_status(self.person, "A")
        if not reaches(status["state"], state):
            raise refusal_of(status["unmet"])
