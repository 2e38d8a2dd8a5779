"""The steps that ask no agent: a command, and the things that hpp can `do` itself."""

import json
import os
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hpp.agents import identity, listening
from hpp.agents.contract import Answer, Request
from hpp.app.project import Project
from hpp.errors import refuse, require
from hpp.evidence import process
from hpp.evidence.output import Output
from hpp.evidence.standby import Standby
from hpp.protocol import canonical, gates
from hpp.protocol.agents import Agent
from hpp.protocol.config import Config
from hpp.protocol.flows import FlowRun
from hpp.protocol.frozen import Frozen, asdict, evolve
from hpp.protocol.replies import Slot
from hpp.protocol.steps import Flow
from hpp.repo import history, objects, refs
from hpp.repo.git import git, records
from hpp.repo.locate import Worktree
from hpp.store import files

_OUTPUT_CHARACTERS = 2000


def run_command(argv: tuple[str, ...], request: Request, standby: Standby) -> Answer:
    """Unlike an agent, a command may succeed in silence."""
    out, errors = listening.Whole(), Output()
    ended = process.run(
        argv,
        cwd=request.folder,
        env=request.environment,
        timeout=request.timeout,
        stdin=request.prompt.encode(errors="backslashreplace"),
        on_output=out.add,
        on_error=errors.add,
        cancel=request.cancel,
        start=standby.start,
    )
    if out.cut:
        return listening.failure(listening.TOO_LONG)
    trouble = listening.trouble(ended, errors.kept().decode(errors="replace").strip() or out.text)
    return evolve(trouble or Answer("answered"), text=out.text)


class Builtins(Frozen):
    config: Config
    worktree: Worktree
    agents: Mapping[str, Agent]
    environment: Mapping[str, str]

    def basis(
        self, flow: Flow, inputs: Mapping[str, Any], tree: str, earlier: FlowRun | None
    ) -> dict[str, str]:
        """For each of them that the flow uses, all that it depends on besides the tree."""
        used, basis = {step.do for step in flow.steps}, {}
        if "change" in used:
            # Committing the same bytes moves the merge base, and is no reason to ask again.
            kept = earlier.basis.get("change") if earlier and earlier.tree == tree else None
            named = str(inputs.get("base") or "")
            basis["change"] = self._base(named) if named or kept is None else kept
        if "checks" in used:
            require(gates.checks_declared(self.config))
            basis["checks"] = canonical.digest(self.config.checks)
        if "preflight" in used:
            top, agents = self.worktree.top, self.agents.values()
            paths = [identity.path_of(agent, top, self.environment) for agent in agents]
            basis["preflight"] = canonical.digest([dict(self.agents), files.stamp(*paths)])
        return basis

    def do(self, project: Project, slot: Slot, tree: str, cancel: threading.Event) -> Answer:
        """The slot's prompt is the basis."""
        if (what := slot.step.do) == "checks":
            return self._checks(project, cancel)
        if what == "change":
            return self._change(slot.prompt, tree, after_edits=bool(slot.since))
        return Answer("answered", self._files() if what == "files" else self._preflight())

    def _base(self, named: str) -> str:
        if named and not (found := refs.resolve(self.worktree, named)):
            raise refuse("unknown-revision", f"the base {named!r} is no commit", "git branch -a")
        head = refs.resolve(self.worktree, "HEAD") or ""
        tips = [found or ""] if named else refs.targets(self.worktree, self.config.target).values()
        return history.merge_base(self.worktree, head, tips) or head

    def _change(self, base: str, tree: str, after_edits: bool) -> Answer:
        objects.keep(self.worktree, base, tree)
        patch = objects.diff(self.worktree, base, tree)
        same = f"No file differs from the commit {base}."
        if after_edits and not patch:
            return Answer("failed", detail=f"the step that was to edit files did not. {same}")
        if patch:
            return Answer("answered", patch)
        note = (
            f"the diff from {base[:12] or 'nothing'} is empty, so the files are judged as they are"
        )
        return Answer("answered", f"{same} Judge the files as they are.", detail=note)

    def _files(self) -> str:
        listing = git(self.worktree, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return "\n".join(sorted(map(os.fsdecode, records(listing))))

    def _preflight(self) -> str:
        """No model is asked, so it shows what would be started and not that anyone is logged in."""

        def row(agent: Agent) -> dict[str, Any]:
            program = identity.program_of(agent, self.worktree.top, self.environment)
            return {"agent": agent.name, "model": agent.model, **asdict(program)}

        with ThreadPoolExecutor() as pool:
            rows = pool.map(row, self.agents.values())
            return json.dumps(dict(zip(self.agents, rows, strict=True)), indent=2)

    def _checks(self, project: Project, cancel: threading.Event) -> Answer:
        from hpp.evidence.check import run_check

        said, blobs = [], project.log.blobs
        for name, check in self.config.checks.items():
            with project.log.writable():
                result = run_check(name, check, self.worktree.top, keep=blobs.put, cancel=cancel)
            ran = f", {result.tests.executed} tests executed" if result.tests else ""
            said.append(f"{name}: {result.outcome}{ran}")
            if result.outcome == "interrupted":
                return Answer("interrupted")
            if unmet := next(gates.check_passed(result, "", ""), None):
                output = blobs.shown(result.output_blob).decode(errors="replace")
                tail = output[-_OUTPUT_CHARACTERS:]
                return Answer("failed", "\n".join([*said, tail]), unmet.message)
        return Answer("answered", "\n".join(said))
