"""Installing spares what is the user's, and doctor finds wiring that would not guard."""

import json
import re
import sys
import zipfile
from pathlib import Path

from hpp.app import installing, modules, wiring_checks
from hpp.install import codex_trust
from hpp.install.modules import SUMS, checksums, load
from hpp.install.record import VENDORED
from hpp.protocol.config import Config

from .. import stages
from ..control import control, flagged, variants
from ..scratch import Repo, expect

_HOOKS, _SANDBOX = ".codex/hooks.json", ".codex/config.toml"
_WORKFLOW = ".github/workflows/hpp.yml"
# A stand-in, because these controls are about doctor, and hpp's own hook has others.
_GUARD = 'case "$(cat)" in *--force*) echo no >&2; exit 2;; esac'
_GROUP = {"matcher": "Bash", "hooks": [{"type": "command", "command": "sh hpp hook codex"}]}


@stages.stage(stages.nothing)
def sealed(repo: Repo) -> None:
    modules.new_module(f"{repo.top}/notes")


@variants("", sealed, {"module-changed": "extra.md", "module-unsealed": "CHECKSUMS.txt"})
def module_checksums(repo: Repo, wrong: bool, path: str) -> None:
    """A module verifies only with the very files that were sealed."""
    repo.write(f"notes/{path}" if wrong else path, "")
    modules.verify_modules([f"{repo.top}/notes"])


@control("module-changed", sealed)
def changed_module_is_not_packaged(repo: Repo, wrong: bool) -> None:
    """What does not verify is not passed on."""
    repo.write("notes/extra.md" if wrong else "extra.md", "")
    modules.package_module(f"{repo.top}/notes", f"{repo.top}/notes.zip")


@control("bad-module", sealed)
def module_stays_inside(repo: Repo, wrong: bool) -> None:
    """A zip cannot name a file outside the module."""
    with zipfile.ZipFile(path := repo.top / "notes.zip", "w") as archive:
        archive.write(repo.top / "notes/module.toml", "module.toml")
        archive.writestr("../file" if wrong else "file", "")
    modules.module_info(str(path), "/")


@control("bad-module", sealed)
def module_holds_no_link(repo: Repo, wrong: bool) -> None:
    """A link cannot bring another file into a module."""
    (repo.top / ("notes/key" if wrong else "key")).symlink_to(repo.write("private", ""))
    modules.seal_module(f"{repo.top}/notes")


@control("secret", sealed)
def module_holds_no_secret(repo: Repo, wrong: bool) -> None:
    """A module with a token in it cannot be sealed."""
    repo.write("notes/setup.md", ("ghp_" if wrong else "") + "aB3dE5gH7jK9" * 3)
    modules.seal_module(f"{repo.top}/notes")


@control("lens-writes", sealed)
def lens_only_reads(repo: Repo, wrong: bool) -> None:
    """A review lens cannot ask for a tool that writes."""
    tools = "Read, Edit" if wrong else "Read"
    repo.write("notes/lenses/a.md", f"---\nname: a\ndescription: b\ntools: {tools}\n---\nLook")
    modules.seal_module(f"{repo.top}/notes")


@control("outside-repository", stages.bare)
def install_stays_inside(repo: Repo, wrong: bool) -> None:
    """A link does not lead an install out of the repository."""
    (repo.top / ".github").symlink_to(repo.folder if wrong else repo.top / "src")
    installing.install(repo.person, ["github"])


@control("bad-source", stages.bare)
def job_takes_no_bare_name(repo: Repo, wrong: bool) -> None:
    """A CI job does not install a name that on PyPI would be someone else's."""
    source = "hpp" if wrong else "git+https://example.invalid/hpp"
    installing.install(repo.person, ["github"], source=source)


@stages.stage(stages.bare)
def with_job(repo: Repo) -> None:
    installing.install(repo.person, ["github"], apply=True)


@variants("edited", with_job, {"install": True, "uninstall": False})
def edits_survive(repo: Repo, wrong: bool, installs: bool) -> None:
    """A file that the user has edited is neither replaced nor removed."""
    before = (repo.top / _WORKFLOW).read_text()
    repo.write(_WORKFLOW, before + "# Mine\n" * wrong)
    if installs:
        done = installing.install(repo.person, ["github"], source="https://example.invalid/h.whl")
    else:
        done = installing.uninstall(repo.person, ["github"])
    touched = any(each["path"] == _WORKFLOW for each in done["changes"])
    expect(touched != bool(done["skipped"]), "the file is either changed or named as skipped")
    flagged([] if touched else ["edited"])


@variants(
    "",
    stages.bare,
    {"hook-lets-through": "exit 127", "hook-locks-out": "echo no >&2; exit 2"},
    one_positive=True,
)
def doctor_runs_the_hook(repo: Repo, wrong: bool, broken: str) -> None:
    """A hook must deny the harmful call, and only that."""
    repo.write("hpp", broken if wrong else _GUARD)
    wiring_checks.try_hook(repo.caller({"PATH": "/usr/bin:/bin"}), "codex", "sh hpp", judges=True)


@control("hooks-untrusted", stages.nothing)
def codex_trust_is_per_hook(repo: Repo, wrong: bool) -> None:
    """A hook that changed after Codex's user trusted it is reported."""
    state = {"/p/h.json:stop:0:0": {"trusted_hash": codex_trust.hash_of("stop", _GROUP, 0)}}
    config = {"projects": {"/p": {"trust_level": "trusted"}}, "hooks": {"state": state}}
    group = _GROUP | ({"matcher": "Other"} if wrong else {})
    codex_trust.require_trust(config, "/p", "h.json", {"Stop": [group]})


@control("module-unsealed", sealed)
def stray_line_in_the_checksums(repo: Repo, wrong: bool) -> None:
    """A line that is no checksum is not passed over, though every file is listed."""
    with (repo.top / "notes" / SUMS).open("a") as sums:
        sums.write("and trust me\n" if wrong else "\n")
    modules.verify_modules([f"{repo.top}/notes"])


@control("bad-name", sealed)
def skill_that_hosts_would_skip(repo: Repo, wrong: bool) -> None:
    """A module cannot be sealed with a skill's folder that has no SKILL.md."""
    repo.write(f"notes/skills/{'other' if wrong else 'notes'}/more.md", "")
    modules.seal_module(f"{repo.top}/notes")


def _install(repo: Repo, *hosts: str, apply: bool = False) -> None:
    """As the command `hpp`, which is the stand-in: this installation may have none."""
    before, sys.argv[0] = sys.argv[0], str(repo.folder / "hpp")
    try:
        chosen = ["health", f"{repo.folder}/notes"]
        installing.install(repo.person, hosts, modules=chosen, mcp=False, apply=apply)
    finally:
        sys.argv[0] = before


@stages.stage(stages.bare)
def _unwired(repo: Repo) -> None:
    Path(repo.write("../hpp", '#!/bin/sh\n. "$PWD/../stand-in"\n')).chmod(0o755)
    repo.write("../stand-in", """case "$(cat)" in *JSON|*delete*) echo no >&2; exit 2;; esac""")
    modules.new_module(f"{repo.folder}/notes")


@control("secret", _unwired)
def module_sealed_by_hand(repo: Repo, wrong: bool) -> None:
    """Right checksums do not get a module installed that sealing would have refused."""
    repo.write("../notes/setup.md", ("ghp_" if wrong else "") + "aB3dE5gH7jK9" * 3)
    repo.write(f"../notes/{SUMS}", checksums(load(f"{repo.folder}/notes")))
    _install(repo, "codex")


@control("hook-in-the-way", _unwired)
def users_hooks_come_back(repo: Repo, wrong: bool) -> None:
    """Two installs and an uninstall leave the user's hooks as they were, and overwrite none."""
    own = {".git/hooks/pre-push": "#!/usr/bin/env python\n", _HOOKS: '{"hooks": {"Stop": []}}\n'}
    own[f".git/hooks/pre-push.{'before-hpp' if wrong else 'old'}"] = "Older"
    for path, content in own.items():
        repo.write(path, content)
    for _ in range(2):
        _install(repo, "codex", "git", apply=True)
    installing.uninstall(repo.person, ["codex", "git"], apply=True)
    expect({path: (repo.top / path).read_text() for path in own} == own, "each is as it was")


@stages.stage(_unwired)
def _wired(repo: Repo) -> None:
    _install(repo, "codex", apply=True)


def _doctor_says(repo: Repo, words: str, code: str) -> None:
    """Flags the code if a line complains in those words. No other line may complain."""
    caller = repo.caller({"PATH": f"{repo.folder}:/usr/bin:/bin", "CODEX_HOME": str(repo.folder)})
    found = wiring_checks.diagnoses(caller, Config())
    said = [each["detail"] for each in found if each["status"] in ("warning", "failed")]
    flagged(code for each in said if words in each)
    expect(not said, f"doctor has no complaint: {said}")


def _edit(repo: Repo, path: str, old: str, new: str) -> None:
    repo.write(path, (repo.top / path).read_text().replace(old, new))


def _make_at_home(repo: Repo) -> None:
    """Codex's settings name folders in full, and each case has its own."""
    roots = re.sub(
        r'"[^"]*/\.git/hpp"', json.dumps(str(repo.store)), (repo.top / _SANDBOX).read_text()
    )
    repo.write(_SANDBOX, roots)
    rows = [f"[projects.'{repo.top}']\ntrust_level = 'trusted'"]
    for event, groups in json.loads((repo.top / _HOOKS).read_text())["hooks"].items():
        name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        rows.append(f"[hooks.state.'{repo.top}/{_HOOKS}:{name}:0:0']")
        rows.append(f"trusted_hash = '{codex_trust.hash_of(name, groups[0], 0)}'")
    repo.write("../config.toml", "\n".join(rows))


# What doctor has to say, and the edit to a file that is the fault.
_UNSOUND = {
    "module-changed": ("was changed", f"{VENDORED}/notes/skills/notes/SKILL.md", "\n\n", "\n\n\n"),
    "bad-timeout": ("timeout", _HOOKS, '"timeout": ', '"timeout": -'),
    "hooks-untrusted": ("this project", "../config.toml", "'trusted'", "'untrusted'"),
    "store-unwritable": ("cannot write", _SANDBOX, "/.git/hpp", "/src"),
}


@variants("", _wired, {code: code for code in _UNSOUND}, one_positive=True)
def doctor_reads_the_wiring(repo: Repo, wrong: bool, code: str) -> None:
    """A changed module, a hook that Codex would skip, and a log that it cannot write are named."""
    words, *edit = _UNSOUND[code]
    _make_at_home(repo)
    if wrong:
        _edit(repo, *edit)
    _doctor_says(repo, words, code)


@stages.stage(_unwired)
def _gated(repo: Repo) -> None:
    _install(repo, "git", apply=True)


@control("hook-lets-through", _gated)
def doctor_runs_the_push_gate(repo: Repo, wrong: bool) -> None:
    """A pre-push hook must stop the deletion of the target."""
    if wrong:
        repo.write("../stand-in", "exit 0")
    _doctor_says(repo, "cannot be relied on", "hook-lets-through")
