"""Judges one simple command by its program's entry in rules/policy/programs.json."""

from __future__ import annotations

from hpp.policy.call import Call
from hpp.policy.options import parse
from hpp.policy.tables import by_name, names, table
from hpp.policy.unknown import FETCHED, MARKS, UNKNOWN, known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.shell import Shell

_LONGEST_NAME = 1024


def program_name(word: str) -> str:
    """`/usr/bin/Python3.12.exe` and `hpp-harness@1.0` go by the names that the table uses."""
    name = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
    if name in by_name("programs"):
        return name
    plain = name.partition("@")[0].partition("==")[0].partition(".")[0].rstrip("0123456789")
    versioned = by_name("programs").get(plain, {}).get("versioned")
    return plain if versioned else name


def run(argv: list[str], shell: Shell, stdin: str) -> str:
    name = program_name(argv[0])
    if name.startswith("git-") and name[4:] in by_name("git"):
        name, argv = "git", ["git", name[4:], *argv[1:]]
    shell.inquiry.spend(len(argv) // 8)
    shell.inquiry.calls.append([name, *argv[1:]])
    if shell.inquiry.setting.additions.get("rules"):
        from hpp.policy.additions import matching

        for rule in matching(shell.inquiry.setting.additions["rules"], argv):
            shell.inquiry.report(rule, " ".join(argv))
    entry = by_name("programs").get(name)
    call = Call(argv, entry or {}, shell, stdin)
    if "/" in argv[0] and (written := shell.read(argv[0])):
        return _run_written(call, written)
    if entry is None:
        return _unlisted(call, name)
    return apply(call)


def apply(call: Call) -> str:
    """Judge a call by its entry, and give its output."""
    entry, options = call.entry, call.options
    if options.has("help", *names(entry, "idle")) and not entry.get("literal"):
        return UNKNOWN
    for case in entry.get("cases", ()):
        if options.meet(case):
            call.report(case["rule"])
    if "chdir" in entry or "runs" in entry:
        call.shell = call.shell if entry.get("builtin") else call.shell.fork()
        for folder in options.values(*names(entry, "chdir")):
            call.shell.cwd = call.shell.path(folder)
    _files(call)
    for text in options.values(*names(entry, "scripts")):
        call.script(text, stdin=call.stdin)
    for text in call.operands if entry.get("types") else ():
        call.suspect(text)
    if "logic" in entry:
        module, _, function = entry["logic"].partition(".")
        logic = getattr(__import__(f"hpp.policy.{module}", fromlist=[function]), function)
        output: str = logic(call)
        return output
    if "commands" in entry:
        return subcommand(call)
    return unwrap(call) if "runs" in entry else _output(call)


def subcommand(call: Call) -> str:
    first = call.operands[0].lower() if call.operands else ""
    for listed, entry in call.entry["commands"].items():
        if first in listed.split():
            chosen = call.entry if entry.get("again") else entry
            inner = Call(call.operands, chosen, call.shell, call.stdin)
            inner.argv = call.argv
            return apply(inner)
    _check_reads(call, call.operands)
    return _output(call)


def unwrap(call: Call) -> str:
    """Run the command that follows a wrapper's own arguments."""
    entry, shell = call.entry, call.shell
    argv = call.operands[entry["runs"] :]
    for text in call.options.values(*names(entry, "splits")):
        shell.set_arguments(argv)
        return shell.run_text(f'env {text} "$@"', call.stdin)
    cleared = call.options.has(*names(entry, "clears"))
    if "clears" in entry and argv[:1] == ["-"]:
        cleared, argv = True, argv[1:]
    removed = table("words")["markers"] if cleared else []
    for name in [*removed, *call.options.values(*names(entry, "unsets"))]:
        shell.assign(f"{name}=", export=True)
    while entry.get("assigns") and argv and "=" in argv[0]:
        shell.assign(argv.pop(0), export=True)
    if entry.get("elsewhere"):
        shell.cwd = UNKNOWN
    if entry.get("joins") and argv:
        output = call.script(" ".join(argv), stdin=call.stdin)
        # Some options keep the words apart, as `watch -x` does, so both readings are judged.
        if len(argv) == 1:
            return output
    if not argv and call.options.has(*names(entry, "shell")):
        argv = ["sh"]
    return shell.run_argv(argv, call.stdin)


def _files(call: Call) -> None:
    entry = call.entry
    if not entry.keys() & {"runs", "commands", "blind"}:
        _check_reads(call, [*call.operands, *call.options.values(*call.options.given)])
    for word in call.options.values(*names(entry, "outputs")):
        call.touch(word, "write")
    if "writes" in entry and call.options.meet(entry["writes"]):
        for word in call.operands[entry["writes"].get("from", 0) :]:
            call.touch(word, entry["writes"].get("access", "write"))


def _check_reads(call: Call, arguments: list[str]) -> None:
    """Any argument may name a file to read, also as `@file` or `field=@file`."""
    access = "search" if call.entry.get("searches") else "read"
    for word in dict.fromkeys(arguments):
        if len(word) < _LONGEST_NAME and "\n" not in word:
            name = word.rpartition("=")[2].lstrip("@<").removeprefix("file://")
            call.touch(name, access)


def _run_written(call: Call, content: str) -> str:
    """Run a file that this very command wrote, with the program that its first line names."""
    first = content.partition("\n")[0]
    if first.startswith("#!"):
        return call.shell.run_argv([*first[2:].split(), *call.argv], call.stdin)
    if content.strip() == UNKNOWN:
        return UNKNOWN
    return call.script(content, call.argv, call.stdin)


def _unlisted(call: Call, name: str) -> str:
    _files(call)
    if "*" in name or "?" in name:
        name = UNKNOWN
    if not known(name):
        _computed(call, name)
        return call.output()
    # It may be a wrapper that the table lacks.
    telling = table("words")["telling"]
    for at, word in enumerate(call.arguments, 1):
        if word.rpartition("/")[2] in telling:
            call.shell.fork().run_argv(call.argv[at:], call.stdin)
            break
    call.suspect(call.stdin)
    return _output(call)


def _output(call: Call) -> str:
    """What `pyenv init` and its kin print is meant for `eval`, and counts as a no-op there."""
    asked = not set(call.arguments[:2]).isdisjoint(table("words")["set_up"])
    sets_up = call.entry.get("sets_up", asked and call.entry.keys() <= {"commands", "options"})
    output = call.output()
    return f": {UNKNOWN}" if sets_up and output == UNKNOWN else output


def _computed(call: Call, name: str) -> None:
    """A program named by a variable is judged by what its arguments look like."""
    if call.argv[0].startswith(FETCHED):
        call.report("pipe-to-shell")
    elif not call.arguments and not call.argv[0].strip(MARKS):
        call.report("hidden-code")
    elif not name.strip(MARKS):
        flags = parse(call.arguments, by_name("programs")["rm"]["options"])
        bare = flags.given.keys() == {"recursive", "force"}
        guesses = ["rm"] if bare else ["git"]
        if call.operands[:1] in (["approve"], ["config"], ["event"]):
            guesses.append("hpp")
        if call.arguments[:1] in (["-m"], ["-c"]):
            guesses = ["python"]
        for guess in guesses:
            call.shell.run_argv([guess, *call.arguments], call.stdin)
