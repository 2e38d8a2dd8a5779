"""The parts of git that rules/policy/git.json cannot say: aliases, refspecs, paths or branches."""

from __future__ import annotations

import os

from hpp.policy import paths, programs
from hpp.policy.call import Call
from hpp.policy.tables import by_name, names
from hpp.policy.unknown import UNKNOWN, known


def git(call: Call) -> str:
    config = call.inquiry.git_config | _given_config(call)
    for variable in names(call.entry, "command_variables"):
        if known(text := call.shell.variable(variable)):
            call.script(text)
    if not call.operands:
        return UNKNOWN
    name, *rest = call.operands
    entry = by_name("git").get(name)
    if entry is None and f"alias.{name.lower()}" in config:
        return _alias(call, config[f"alias.{name.lower()}"], rest)
    if name == "clean" and "clean.requireforce" in config:
        rest.insert(0, "--force")
    if name == "push":
        rest += _configured_push(config, rest)
    if not known(name):
        call.report("hidden-code")
    inner = Call([name, *rest], entry or {}, call.shell, call.stdin)
    inner.argv = call.argv
    return programs.apply(inner)


def _given_config(call: Call) -> dict[str, str]:
    """The settings that `-c`, `--config-env` and the environment give to this one call."""
    variable = call.shell.variable
    pairs = [each.partition("=")[::2] for each in call.options.values("c")]
    for each in call.options.values("config-env"):
        key, _, name = each.partition("=")
        pairs.append((key, variable(name)))
    for name, key in call.shell.variables.items():
        if name.startswith("GIT_CONFIG_KEY_"):
            pairs.append((key, variable(name.replace("KEY", "VALUE"))))
    for each in call.shell.variables.get("GIT_CONFIG_PARAMETERS", "").split("' '"):
        pairs.append(each.replace("'", "").partition("=")[::2])
    for key, value in pairs:
        _check_setting(call, key.lower(), value)
    return {key.lower(): value for key, value in pairs}


def _check_setting(call: Call, key: str, value: str) -> None:
    if key == "core.hookspath":
        call.report("hook-wiring")
    runs = names(by_name("programs")["git"], "command_settings")
    if known(value) and any(paths.fits(key, pattern) for pattern in runs):
        call.script(value.removeprefix("!"))


def _alias(call: Call, text: str, rest: list[str]) -> str:
    if text.startswith("!"):
        return call.script(f'{text[1:]} "$@"', ["git", *rest], call.stdin)
    import shlex

    before = call.argv[: len(call.argv) - len(call.operands)]
    try:
        return call.shell.run_argv([*before, *shlex.split(text), *rest], call.stdin)
    except ValueError:
        call.report("unparsable")
        return UNKNOWN


def _configured_push(config: dict[str, str], rest: list[str]) -> list[str]:
    added = []
    for key, value in config.items():
        if paths.fits(key, "remote.*.mirror") and value.lower() not in ("false", "no", "off", "0"):
            added.append("--mirror")
        elif paths.fits(key, "remote.*.push"):
            added += [value] if rest else ["origin", value]
    return added


def config(call: Call) -> str:
    verb, words = "", call.operands
    if words and words[0] in names(call.entry, "verbs"):
        verb, *words = words
    if verb in ("get", "list") or not words:
        return UNKNOWN
    if len(words) > 1 or verb == "unset" or call.options.has("unset", "unset-all"):
        key, value = words[0].lower(), "".join(words[1:2])
        _check_setting(call, key, value)
        call.inquiry.git_config[key] = value
    return UNKNOWN


def push(call: Call) -> str:
    refspecs = call.operands[1:] or ([] if call.options.has("tags") else ["HEAD"])
    for refspec in refspecs:
        source, colon, destination = refspec.removeprefix("+").partition(":")
        destination = destination if colon else source
        if destination in ("HEAD", "@"):
            destination = call.inquiry.branch or UNKNOWN
        if refspec.startswith("+"):
            call.report("force-push")
        if refspec == ":" or _is_target(call, destination):
            call.report("main-push")
        if colon and not source:
            call.report("discard-history")
    if call.operands[:1] == ["."]:
        fetch(call)
    call.report("external-push")
    return UNKNOWN


def _is_target(call: Call, ref: str) -> bool:
    name = ref.removeprefix("refs/").removeprefix("heads/")
    return any(paths.fits(each, name) for each in call.inquiry.setting.targets)


def _check_forced(call: Call, refs: list[str]) -> None:
    """Setting the target branch to some commit drops whatever it had beyond that."""
    if any(_is_target(call, ref) for ref in refs):
        call.report("discard-history")


def _check_ref(call: Call, ref: str) -> None:
    if f"{ref}/".startswith(("refs/hpp/", "refs/*")):
        call.report("write-store")


def fetch(call: Call) -> str:
    for refspec in call.operands[1:] + call.options.values("refmap"):
        _check_ref(call, refspec.partition(":")[2])
        if refspec.startswith("+") or call.options.has("force"):
            _check_forced(call, [refspec.partition(":")[2]])
    return UNKNOWN


def update_ref(call: Call) -> str:
    """update-ref and symbolic-ref, which write when given a value or told to delete."""
    if len(call.operands) > 1 or call.options.has("delete"):
        _check_ref(call, "".join(call.operands[:1]))
        _check_forced(call, call.operands[:1])
    for line in call.stdin.splitlines() if call.options.has("stdin") else []:
        verb, _, rest = line.strip().partition(" ")
        _check_ref(call, rest)
        if verb == "delete" or not known(verb):
            call.report("discard-history")
    return UNKNOWN


def checkout(call: Call) -> str:
    """A lone operand is a path, and not a branch, if no branch can be so named or it exists."""
    if len(call.operands) == 1 and not call.options.has(*names(call.entry, "keeps")):
        word = call.operands[0]
        path = call.shell.path(word)
        no_branch = word.startswith((".", "/", ":")) or word.endswith("/") or paths.is_glob(word)
        if no_branch or (known(path) and os.path.lexists(path)):
            call.report("discard-work")
    return switch(call)


def switch(call: Call) -> str:
    _check_forced(call, call.options.values("B", "force-create"))
    created = call.options.values("b", "B", "create", "force-create", "orphan")
    if (created or call.operands) and not call.options.after_dashes:
        call.inquiry.branch = (created or call.operands)[0]
    return UNKNOWN


def rev_parse(call: Call) -> str:
    """Answers that paths and refspecs are commonly built from."""
    setting = call.inquiry.setting
    common = os.path.dirname(setting.store)
    if call.shell.cwd != setting.top and not call.shell.cwd.startswith(f"{setting.top}/"):
        return UNKNOWN
    if call.options.has("show-toplevel"):
        return setting.top
    if call.options.has("git-dir", "git-common-dir", "absolute-git-dir"):
        return common
    if call.options.has("git-path"):
        return f"{common}/{call.options.values('git-path')[0]}"
    current = call.options.has("abbrev-ref") and call.operands == ["HEAD"]
    return branch(call) if current else UNKNOWN


def branch(call: Call) -> str:
    if call.options.has("force") and not call.options.has("m", "c", "move", "copy"):
        _check_forced(call, call.operands[:1])
    asks = call.options.has("show-current", "abbrev-ref")
    return (call.inquiry.branch or UNKNOWN) if asks else UNKNOWN
