"""Installing spares what is the user's, and doctor finds wiring that would not guard."""

import zipfile

from hpp.app import installing, modules, wiring_checks
from hpp.install import codex_trust

from .. import stages
from ..control import control, flagged, variants
from ..scratch import Repo, expect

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
    "", stages.bare, {"hook-lets-through": "exit 127", "hook-locks-out": "echo no >&2; exit 2"}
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
