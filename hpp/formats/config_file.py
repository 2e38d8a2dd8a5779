"""`hpp.toml`."""

import importlib
import re
import shlex
from collections.abc import Mapping
from typing import cast, get_args

from hpp import text
from hpp.errors import Refusal
from hpp.formats import documents
from hpp.formats.table import Table
from hpp.protocol import openssh, scope
from hpp.protocol.config import FILE, Config, Lanes, Measurement, Requirements, Signers
from hpp.protocol.runs import Check

# For each of `Config.sections`, the module whose `read_NAME(top)` checks it.
_SECTIONS = {
    **dict.fromkeys(("policy", "hooks", "health"), "host_sections"),
    **dict.fromkeys(("agents", "run"), "agent_sections"),
}


def parse(content: str, source: str = FILE) -> Config:
    known = ("target", "checks", "approvers", "families", "lanes", "require", *_SECTIONS)
    top = Table(documents.parse(content, "toml", source), known, source)
    target = top.text("target", Config().target)
    if not re.fullmatch(r"[^-/\s~^:?*\[\\][^\s~^:?*\[\\]*", target) or ".." in target:
        raise top.error("target", f"{target!r} cannot be the name of a branch")
    return Config(
        target,
        {name: _check(top, name, value) for name, value in top.named("checks")},
        {name: _public_key(top, name, value) for name, value in top.named("approvers")},
        {name: _family(top, name, value) for name, value in top.named("families")},
        _lanes(top.table("lanes", _LANE_KEYS)),
        _requirements(top),
        {name: _section(top, name) for name in _SECTIONS if top.raw(name)},
    )


def _section(top: Table, name: str) -> object:
    return getattr(importlib.import_module(f"hpp.formats.{_SECTIONS[name]}"), f"read_{name}")(top)


def _requirements(top: Table) -> Requirements:
    table = top.table("require", ("evidence", "mutants", "origin", "signers"))
    kinds = sorted(
        {table.one_of(each, "evidence", get_args(Measurement)) for each in table.texts("evidence")}
    )
    return Requirements(
        cast("tuple[Measurement, ...]", tuple(kinds)),
        table.text("mutants", ""),
        table.choice("origin", ("run",), "") == "run",
        tuple(_signers(top, row) for row in table.items("signers")),
    )


def _signers(top: Table, row: object) -> Signers:
    table = Table(row, ("paths", "count", "names"), top.source, "require.signers")
    enrolled = tuple(name for name, _ in top.named("approvers"))
    names, count = table.texts("names"), table.whole("count", 1)
    for name in names:
        if name not in enrolled:
            raise table.error("names", f"{name!r} is no approver{text.suggestion(name, enrolled)}")
    if count > len(enrolled):
        raise table.error("count", f"expected a whole number up to {len(enrolled)}, the approvers")
    try:
        paths = tuple(map(scope.normal, table.texts("paths") or ["**"]))
    except Refusal as refusal:
        raise table.error("paths", str(refusal)) from refusal
    return Signers(paths, count, names)


def _check(top: Table, name: str, value: object) -> Check:
    fields = value if isinstance(value, dict) else {"run": value}
    table = Table(fields, ("run", "timeout", "junit", "artifacts"), top.source, f"checks.{name}")
    if not (command := table.command("run")):
        raise table.error("run", "this is missing or empty")
    timeout = table.number("timeout", Check(()).timeout)
    return Check(command, timeout, table.text("junit", ""), table.texts("artifacts"))


def _public_key(top: Table, name: str, value: object) -> str:
    try:
        return openssh.public_line(openssh.raw_public(top.as_text(value, f"approvers.{name}")))
    except ValueError as error:
        raise top.error(f"approvers.{name}", str(error)) from error


def _family(top: Table, model: str, value: object) -> str:
    if family := top.as_text(value, f"families.{model}").casefold():
        return family
    raise top.error(f"families.{model}", "this is empty")


_LANE_KEYS = ("setup", "setup_timeout", "copy", "folder", "suspect_after", "dead_after")


def _lanes(table: Table) -> Lanes:
    usual = Lanes()
    dead_after = table.number("dead_after", usual.dead_after)
    suspect_after = table.number("suspect_after", min(usual.suspect_after, dead_after))
    if suspect_after > dead_after:
        raise table.error("suspect_after", "this is later than dead_after")
    copy = table.texts("copy")
    if outside := [glob for glob in copy if glob.startswith("/") or ".." in glob.split("/")]:
        raise table.error("copy", f"{outside[0]!r} is outside the repository")
    return Lanes(
        table.command("setup"),
        table.number("setup_timeout", usual.setup_timeout),
        copy,
        table.text("folder", ""),
        suspect_after,
        dead_after,
    )


def extended(
    content: str,
    target: str,
    checks: Mapping[str, Check],
    settings: Mapping[str, Mapping[str, object]],
) -> str:
    """The file with these settings put in, and its other settings and comments as they were."""
    if content.strip() and not checks and not any(settings.values()):
        return content
    import tomlkit

    document = tomlkit.parse(content)

    def section(name: str, nested: bool = False) -> dict[str, object]:
        key = next((each for each in document if each.casefold() == name), name)
        return document.setdefault(key, tomlkit.table(nested))  # type: ignore[no-any-return]

    if not content.strip():
        document["target"] = target
    for name, check in checks.items():
        report = {"junit": check.junit} if check.junit else {}
        fields = {"run": shlex.join(check.run), "timeout": int(check.timeout), **report}
        section("checks", nested=True)[name] = fields
    for name, values in settings.items():
        for key, value in values.items():
            section(name, nested=isinstance(value, dict))[key] = value
    return tomlkit.dumps(document)
