"""Whether the installed wiring works. Hook commands are run as their host would run them."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from hpp import text
from hpp.app import installing
from hpp.app.checklist import Diagnosis, checked, refused, unverified
from hpp.app.project import Project
from hpp.errors import Refusal, refuse, require
from hpp.formats.documents import edit_command
from hpp.install import codex_trust, json_text, lint, program
from hpp.install import hosts as wiring
from hpp.install.codex_trust import setting
from hpp.install.draft import Draft
from hpp.install.git_hook import HOOK, HookDraft
from hpp.install.hosts import LAYOUTS
from hpp.install.slots import OUR_HOOK, commands_in
from hpp.protocol.config import Config
from hpp.protocol.manifest import HOSTS
from hpp.repo.locate import worktree_named, worktrees

_SECONDS = 20
# These are judged, and never run.
_HARMLESS, _HARMFUL = "git status", "git push --force"
_GATE_LINE = r"(?m)^printf .*? \| (.* attest pre-push \S+) \|\| exit 1$"
_OFF_SWITCHES = {
    ".claude/settings.json": (("disableAllHooks",), True),
    ".claude/settings.local.json": (("disableAllHooks",), True),
    ".gemini/settings.json": (("hooksConfig", "enabled"), False),
}


class _Answer(NamedTuple):
    code: int | None
    out: str
    said: str


def diagnoses(project: Project, config: Config | None) -> Iterator[Diagnosis]:
    """With no rules in force there is no `config`."""
    try:
        draft = Draft(project.here.top)
        hook = HookDraft(project.here)
    except Refusal as refusal:
        yield refused("wiring", refusal, "failed")
        return
    wired = [
        host for host in LAYOUTS if host in draft.record.hosts or _has_hooks(draft, host, ["hooks"])
    ]
    if not wired:
        yield unverified("hooks", "no agent host is wired here", "hpp install --host claude-code")
    else:
        yield checked("path", partial(_on_path, project), "warning", "command -v hpp")
    for host in wired:
        yield from _Host(project, config or Config(), draft, host).diagnoses()
    if hook.record.hosts and not config:
        yield unverified("git hook", "it gates nothing until hpp is set up", "hpp init --apply")
    elif hook.record.hosts and config:
        yield checked(
            "git hook", partial(_gate, project, config, hook), command="hpp attest pre-push"
        )
    for host in (each for each in draft.record.hosts if each not in LAYOUTS):
        files = checked(f"{host} files", partial(_files, project, draft, host), "warning")
        source = draft.record.hosts[host].source or "the CI variable HPP_SOURCE"
        why = f"only {host} can run it, and require it. It gets hpp from {source}"
        yield from (files, unverified(f"{host} job", why, "git push"))


def _again(host: str) -> str:
    return f"hpp install --host {host} --apply"


def _settings(draft: Draft, path: str) -> Any:
    return json_text.value((draft.text(path) or "").strip() or "{}", path)


def _has_hooks(draft: Draft, host: str, places: Sequence[str] = ("hooks", "local_hooks")) -> bool:
    paths = filter(None, map(LAYOUTS[host].get, places))
    try:
        return any(OUR_HOOK.search(draft.text(path) or "") for path in paths)
    except Refusal:
        return False


def _on_path(project: Project) -> str:
    if found := shutil.which("hpp", path=project.environment.get("PATH", "")):
        return f"an agent's shell finds {found}"
    fix = f"export {program.search_path(program.folders([], project.environment))}"
    raise refuse("not-on-path", "hpp is not on PATH, so an agent's shell would not find it", fix)


def _files(project: Project, draft: Draft, host: str) -> str:
    own = [each for each in draft.record.filled if host in each.hosts]
    if gone := sorted({each.path for each in own if not draft.found(each.slot)}):
        raise refuse("wiring-missing", f"hpp's part of {text.listed(gone)} is gone", _again(host))
    edited = sorted({each.path for each in own if draft.found(each.slot) != each.digest})
    remarks = [f"you have edited {text.listed(edited)}"] if edited else []
    if installing.uncommitted(project, [each.path for each in own]):
        remarks.append("not committed yet")
    return "; ".join(["all are in place", *remarks])


def _run(project: Project, command: str, stdin: str, *arguments: str) -> _Answer:
    from hpp.evidence import process
    from hpp.evidence.output import Output

    out, errors, top = Output(), Output(), project.here.top
    env = {name: value for name, value in project.environment.items() if name[:4] != "HPP_"}
    ended = process.run(
        ["/bin/sh", "-c", command, "sh", *arguments],
        cwd=top,
        env=env | {"CLAUDE_PROJECT_DIR": top, "GEMINI_PROJECT_DIR": top},
        timeout=_SECONDS,
        stdin=stdin.encode(errors="surrogateescape"),
        on_output=out.add,
        on_error=errors.add,
    )
    if ended.how == "interrupted":
        raise KeyboardInterrupt
    printed, said = (each.kept().decode(errors="replace").strip() for each in (out, errors))
    return _Answer(ended.exit_code, printed, said[-300:] or ended.detail)


def _how(answer: _Answer) -> str:
    return f"exit code {answer.code}: {answer.said or answer.out[:300] or 'no output'}"


def _require_telling_apart(
    allowed: _Answer, denied: _Answer, denies: Callable[[_Answer], bool], what: str, fix: str
) -> None:
    if denies(allowed):
        raise refuse("hook-locks-out", f"it denies what is harmless, with {_how(allowed)}", fix)
    if not denies(denied) or allowed.code != 0:
        how = _how(allowed if denies(denied) else denied)
        raise refuse("hook-lets-through", f"it cannot be relied on to deny {what}: {how}", fix)


def try_hook(project: Project, host: str, command: str, *, judges: bool, fix: str = "") -> str:
    """A hook that `judges` no commands must still deny a payload that it cannot read."""

    def payload(line: str) -> str:
        call = {"tool_name": _name(host, "tools", "shell"), "tool_input": {"command": line}}
        where = {"session_id": "doctor", "cwd": project.here.top}
        return json.dumps(
            {"hook_event_name": _name(host, "events", "before-tool"), **where, **call}
        )

    allowed = _run(project, command, payload(_HARMLESS))
    denied = _run(project, command, payload(_HARMFUL) if judges else "not JSON")
    what = f"`{_HARMFUL}`" if judges else "a broken payload"
    _require_telling_apart(allowed, denied, partial(_denies, host), what, fix or _again(host))
    return f"allowed `{_HARMLESS}`, denied {what}"


def _name(host: str, kind: str, meaning: str) -> str:
    return str(next(name for name, means in HOSTS[host][kind].items() if means == meaning))


def _denies(host: str, answer: _Answer) -> bool:
    if answer.code == 2:
        return bool(answer.said)
    try:
        said = json.loads(answer.out) if answer.code == 0 else None
    except ValueError:
        return False
    word = HOSTS[host]["denies_with"]
    keys = [word] if word == "decision" else ["hookSpecificOutput", word]
    return bool(setting(said, *keys) == "deny")


def _gate(project: Project, config: Config, hook: HookDraft) -> str:
    """Only hpp's own line is run: the rest of the hook is the user's, and may do anything."""
    path, what = f"{hook.top}/{HOOK}", f"deleting {config.target}"
    found = re.search(_GATE_LINE, hook.text(HOOK) or "")
    if not found or not os.access(path, os.X_OK):
        fix = shlex.join(["chmod", "+x", path]) if found else _again("git")
        raise refuse("hook-not-wired", f"{path} has lost its gate, or is not executable", fix)
    deletion = f"(delete) {'0' * 40} refs/heads/{config.target} {'1' * 40}\n"
    allowed, denied = (_run(project, found[1], lines, "origin") for lines in ("", deletion))
    _require_telling_apart(allowed, denied, lambda answer: answer.code != 0, what, _again("git"))
    return f"allowed an empty push, denied {what}"


class _Host:
    def __init__(self, project: Project, config: Config, draft: Draft, host: str) -> None:
        self._project, self._draft, self._host = project, draft, host
        self._path: str = LAYOUTS[host]["hooks"]
        self._audit = config.sections.get("hooks", {}).get("mode") == "audit"
        self._choices = draft.record.hosts.get(host)
        # An install skips what a user has edited, and so would not mend it.
        self._edit = edit_command(f"{draft.top}/{self._path}")

    def diagnoses(self) -> Iterator[Diagnosis]:
        host = self._host
        if self._choices:
            yield checked(
                f"{host} files", partial(_files, self._project, self._draft, host), "warning"
            )
        try:
            duties, commands = self._duties(), self._commands()
            if not duties and not commands:
                return
            self._require_firing(duties, commands)
        except Refusal as refusal:
            yield refused(f"{host} hooks", refusal, "failed")
            return
        for command in commands:
            yield checked(f"{host} hooks", partial(self._try, command, duties), command=command)
        yield checked(f"{host} worktrees", self._worktrees, "warning")
        if host == "codex":
            yield checked("codex trust", self._trust, "warning")
            yield checked("codex store", self._store, "warning")
        if host == "gemini":
            yield unverified("gemini trust", "it loads hooks only in a trusted folder", "gemini")

    def _duties(self) -> set[str]:
        names = self._choices.modules if self._choices else []
        modules = [installing.installed_module(self._draft.top, name) for name in names]
        require(fault for module in modules for fault in lint.faults(module))
        return wiring.duties_on(self._host, modules)

    def _events(self) -> dict[str, list[Any]]:
        events = setting(_settings(self._draft, self._path), "hooks")
        rows = events.items() if isinstance(events, dict) else ()
        return {event: groups for event, groups in rows if isinstance(groups, list)}

    def _commands(self) -> list[str]:
        groups = (group for groups in self._events().values() for group in groups)
        return list(dict.fromkeys(c for g in groups for c in commands_in(g) if OUR_HOOK.search(c)))

    def _require_firing(self, duties: set[str], commands: list[str]) -> None:
        host, events = self._host, self._events()
        for path, (keys, off) in _OFF_SWITCHES.items():
            is_own = path.startswith(LAYOUTS[host]["folder"])
            if is_own and setting(_settings(self._draft, path), *keys) is off:
                fix = edit_command(f"{self._draft.top}/{path}")
                raise refuse("hook-not-wired", f"{'.'.join(keys)} in {path} turns hooks off", fix)
        ours = {
            event: [group for group in groups if set(commands_in(group)) & set(commands)]
            for event, groups in events.items()
        }
        if lost := [event for event in wiring.hook_groups(host, duties, "") if not ours.get(event)]:
            message = f"{self._path} has no hook of hpp's for {', '.join(lost)}"
            raise refuse("hook-not-wired", message, _again(host))
        found = lint.hooks({"hooks": {e: g for e, g in ours.items() if g}}, host, self._draft.top)
        require(lint.unmet(f"{self._draft.top}/{self._path}", found))
        event, shell = _name(host, "events", "before-tool"), _name(host, "tools", "shell")
        matchers = [str(group.get("matcher") or "*") for group in ours.get(event, [])]
        if matchers and not any(m == "*" or re.search(m, shell) for m in matchers):
            message = f"the matcher of {event} leaves {shell} out"
            raise refuse("hook-not-wired", message, self._edit)

    def _try(self, command: str, duties: set[str]) -> str:
        is_edited = any(
            self._draft.found(each.slot) != each.digest
            for each in self._draft.record.filled
            if each.kind == "hook" and self._host in each.hosts
        )
        fix = self._edit if is_edited or not self._choices else ""
        has_policy = "policy" in duties if self._choices else "--only" not in command
        judges = has_policy and not self._audit
        seen = try_hook(self._project, self._host, command, judges=judges, fix=fix)
        return seen + ("; in audit mode it stops no command" if self._audit else "")

    def _worktrees(self) -> str:
        every = [each.top for each in worktrees(self._project.here)]
        if bare := [top for top in every if not _has_hooks(Draft(top), self._host)]:
            fix = shlex.join(
                ["hpp", "install", "--host", self._host, "--target", bare[0], "--apply"]
            )
            message = f"no hook fires in {text.listed(bare)}: merge the wiring in, or install there"
            raise refuse("worktree-unwired", message, fix)
        return f"hooks are in {len(every)} of {len(every)}"

    def _trust(self) -> str:
        """Codex takes a linked worktree's hooks for those of the main checkout."""
        main = worktree_named(self._project.here, "") or self._project.here
        config = codex_trust.user_config(self._project.environment)
        codex_trust.require_trust(config, main.top, self._path, self._events())
        return "the project and each hook are trusted"

    def _store(self) -> str:
        store = self._project.here.store
        settings = wiring.codex_settings(self._draft.text(LAYOUTS["codex"]["mcp"]))
        if store not in (wiring.writable_roots(settings) or ()) or not os.path.isdir(store):
            message = f"Codex's sandbox cannot write {store}, so hpp's commands fail in it"
            raise refuse("store-unwritable", message, _again("codex"))
        return f"{store} is a writable root"
