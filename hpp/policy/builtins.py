"""Commands that change the shell's own state, or whose output is plain to see."""

from __future__ import annotations

from hpp.policy import programs
from hpp.policy.tables import table
from hpp.policy.unknown import UNKNOWN, derived, known
from hpp.policy.words import ELEMENT, unescaped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.call import Call


def silent(call: Call) -> str:
    return ""


def cd(call: Call) -> str:
    shell = call.shell
    word = call.operands[0] if call.operands else shell.variable("HOME")
    back = word == "-" or call.argv[0] == "popd"
    folder = shell.variable("OLDPWD") if back else shell.path(word)
    shell.variables["OLDPWD"] = UNKNOWN if back else shell.cwd
    shell.cwd = folder
    return ""


def pwd(call: Call) -> str:
    return f"{call.shell.cwd}\n"


def declare(call: Call) -> str:
    exports = call.argv[0] == "export" or call.options.has("x")
    for word in call.operands:
        if "=" in word:
            call.shell.assign(word, exports)
        elif call.options.has("n") or "+x" in call.operands:
            call.shell.assign(f"{word}=")
        elif exports:
            call.shell.exported.add(word)
    return ""


def unset(call: Call) -> str:
    for name in call.operands:
        call.shell.functions.pop(name, None)
        call.shell.assign(f"{name}=", export=True)
    return ""


def read(call: Call) -> str:
    lines = call.stdin.splitlines()
    single = len(lines) == 1 and len(call.operands) == 1
    for name in call.operands or ["REPLY"]:
        call.shell.variables[name] = lines[0] if single else derived(call.stdin)
    return ""


def set_(call: Call) -> str:
    if call.options.after_dashes:
        call.shell.set_arguments(call.operands)
    return ""


def shift(call: Call) -> str:
    arguments = call.shell.variable("@")
    certain = known(arguments) and not call.operands
    call.shell.set_arguments(arguments.split(ELEMENT)[1:] if certain else [UNKNOWN])
    return ""


def alias(call: Call) -> str:
    for word in call.operands:
        name, equals, text = word.partition("=")
        if equals:
            call.shell.aliases[name] = text
    return ""


def eval_(call: Call) -> str:
    words = call.arguments[1:] if call.arguments[:1] == ["--"] else call.arguments
    return call.shell.run_text(" ".join(words), call.stdin)


def trap(call: Call) -> str:
    if len(call.operands) > 1:
        call.shell.fork().run_text(call.operands[0])
    return ""


def source(call: Call) -> str:
    text = _program_file(call, call.operands[0]) if call.operands else ""
    return call.shell.run_text(text)


def shell(call: Call) -> str:
    """sh and its kin: code comes from `-c`, from a file, or from the input."""
    operands = call.operands
    if operands and operands[0].startswith("+"):
        rest = operands[2 if operands[0] in ("+o", "+O") else 1 :]
        before = call.argv[: len(call.argv) - len(operands)]
        return call.shell.run_argv(before + rest, call.stdin)
    if call.options.has("c"):
        return call.script(operands[0], operands[1:], call.stdin) if operands else ""
    if call.options.has("s") or not operands:
        call.inquiry.opens_shell |= not call.stdin
        return call.script(call.stdin, ["sh", *operands])
    return call.script(_program_file(call, operands[0]), operands, call.stdin) or UNKNOWN


def _program_file(call: Call, word: str) -> str:
    """The code in a file, where the command itself supplies it. Other files are not read."""
    if word in table("words")["stdin"]:
        text, call.stdin = call.stdin, ""
        return text
    text = call.shell.read(word) or ""
    return "" if text.strip() == UNKNOWN and not word.startswith("/dev/fd/") else text


def echo(call: Call) -> str:
    words = call.arguments
    while words and words[0].startswith("-") and words[0][1:] and not words[0][1:].strip("neE"):
        words = words[1:]
    text = " ".join(words)
    return (unescaped(text) if call.options.has("e") else text) + "\n"


def printf(call: Call) -> str:
    if not call.operands:
        return ""
    form, *values = call.operands
    head, *slots = unescaped(form).replace("%%", UNKNOWN).split("%")
    text = ""
    for start in range(0, max(len(values), 1), len(slots) or len(values) or 1):
        call.inquiry.spend(1, len(form))
        text += head
        for slot, value in zip(slots, values[start : start + len(slots)], strict=False):
            text += (value if slot[:1] in "sbq" else UNKNOWN) + slot[1:]
    for name in call.options.values("v"):
        call.shell.variables[name] = text
        return ""
    return text


def cat(call: Call) -> str:
    inputs = table("words")["stdin"]
    contents = [call.stdin if w in inputs else call.shell.read(w) for w in call.operands or ["-"]]
    call.inquiry.spend(0, sum(len(content or "") for content in contents))
    return "".join(content or UNKNOWN for content in contents)


def tee(call: Call) -> str:
    for word in call.operands:
        call.shell.write(word, call.stdin, call.options.has("append"))
    return call.stdin


def which(call: Call) -> str:
    return "".join(f"{name}\n" for name in call.operands)


def command(call: Call) -> str:
    if call.options.has("v", "V"):
        return which(call)
    return programs.run(call.operands, call.shell, call.stdin) if call.operands else ""


def resolve(call: Call) -> str:
    return f"{call.shell.path(call.operands[0])}\n" if len(call.operands) == 1 else UNKNOWN


def dirname(call: Call) -> str:
    if len(call.operands) != 1 or not known(call.operands[0]):
        return UNKNOWN
    folder, slash, _ = call.operands[0].rstrip("/").rpartition("/")
    return f"{folder or slash or '.'}\n"


def mktemp(call: Call) -> str:
    """A fresh name, whose folder may be deleted again wherever it is."""
    folder = "".join(call.options.values("tmpdir", "p")[-1:]) or call.shell.variable("TMPDIR")
    path = call.shell.path(f"{folder}/tmp.{len(call.inquiry.folders)}")
    call.inquiry.touch(path, "write")
    call.inquiry.folders.add(path)
    return f"{path}\n"


def decode(call: Call) -> str:
    """base64 -d, so that what it feeds to a shell is judged like any other text."""
    if not call.options.has("decode") or call.operands or not known(call.stdin):
        return call.output()
    import binascii

    try:
        return binascii.a2b_base64(call.stdin).decode(errors="replace") or UNKNOWN
    except ValueError:
        return UNKNOWN


def hpp(call: Call) -> str:
    changed = not call.shell.variables.keys().isdisjoint(table("words")["markers"])
    if changed and "--help" not in call.arguments:
        call.report("session-marker")
    return programs.subcommand(call)
