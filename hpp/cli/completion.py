"""Shell completion. Each script hands the line back to hpp, which reads its own parsers."""

import shlex
from argparse import SUPPRESS, Action
from contextlib import suppress
from itertools import dropwhile

from hpp.cli.commands import COMMANDS
from hpp.cli.dispatch import parser_for
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply
from hpp.errors import Refusal

# No name starts with a colon, so this can stand for "complete a path".
_FILES = ":files"
_PATHS = ("FILE", "DIR", "SPEC", "SUITE")
_NAMED = {"ID": "item", "LANE": "lane", "AGENT": "agent", "item": "item", "lane": "lane"}

_SCRIPTS = {
    "bash": r"""
_hpp() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        [[ $word == :files ]] && return
        COMPREPLY+=("$word")
    done < <(command hpp completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
    compopt +o default 2>/dev/null
    return 0
}
complete -o default -F _hpp hpp
""",
    "zsh": r"""
#compdef hpp
_hpp() {
    local -a before found
    before=("${(@)words[1,CURRENT-1]}")
    found=(${(f)"$(command hpp completion zsh --line="$before $PREFIX" 2>/dev/null)"})
    compset -P 1 '--*='
    if [[ $found[1] == :files ]]; then _files; else compadd -a found; fi
}
if [[ $funcstack[1] == _hpp ]]; then _hpp "$@"; else compdef _hpp hpp; fi
""",
    "fish": r"""
function __hpp_complete
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    set -l found (command hpp completion fish --line="$line" 2>/dev/null)
    set -l token (commandline --current-token --cut-at-cursor)
    set -l flag (string match --regex -- '^--[^=]*=' "$token")
    if test "$found[1]" = :files
        set found (__fish_complete_path (string replace --regex -- '^--[^=]*=' '' "$token"))
    end
    string join -- \n "$flag"$found
end
complete --command hpp --no-files --arguments '(__hpp_complete)'
""",
}


def define_completion(parser: Parser) -> None:
    parser.runs(_completion, 'eval "$(hpp completion bash)"')
    parser.add_argument("shell", type=str.lower, choices=tuple(_SCRIPTS))
    parser.add_argument("--line", metavar="TEXT", help="print what can complete this command line")


def _completion(given: Arguments) -> Reply:
    if given.line is None:
        script = _SCRIPTS[given.shell].lstrip()
        return Reply({"shell": given.shell, "script": script}, script)
    found = _candidates(*_words(given.line))
    return Reply({"candidates": found}, "\n".join(found))


def _words(line: str) -> tuple[list[str], str]:
    """The finished words after the program's name, and the one that is being typed."""
    # The mark keeps a last word that is still empty. The quote closes one that is still open.
    for closing in ("", '"', "'"):
        with suppress(ValueError):
            *before, last = shlex.split(f"{line}\0{closing}")
            command = list(dropwhile(lambda word: "=" in word, before))
            return command[1:], last.removesuffix("\0")
    return [], ""


def _candidates(before: list[str], typed: str) -> list[str]:
    if before[:1] in (["help"], ["--json"]):
        before = before[1:]
    if not before:
        return _starting(typed, ["--help", "--version"] if typed.startswith("-") else [*COMMANDS])
    if before[0] not in COMMANDS:
        return []
    parser, waiting, positionals = _walk(parser_for(before[0]), before[1:])
    flags = parser._option_string_actions
    flag, equals, value = typed.partition("=")
    if equals and flag in flags:
        return _values(parser, flags[flag], value)
    if waiting:
        return _values(parser, waiting, typed)
    if not typed.startswith("-"):
        if parser.children and not positionals:
            return _starting(typed, [*parser.children])
        for place, action in enumerate(parser._get_positional_actions()):
            if place == positionals or action.nargs in ("*", "+"):
                return _values(parser, action, typed)
    return _starting(typed, [name for name in flags if flags[name].help != SUPPRESS])


def _walk(parser: Parser, words: list[str]) -> tuple[Parser, Action | None, int]:
    """The parser reached, the option that waits for its value, and the positionals so far."""
    waiting, positionals = None, 0
    for word in words:
        if waiting:
            waiting = None
        elif word.startswith("-") and word != "-":
            option = parser._option_string_actions.get(word)
            waiting = option if option and option.nargs != 0 else None
        elif word in parser.children and not positionals:
            parser = parser.children[word]
        else:
            positionals += 1
    return parser, waiting, positionals


def _values(parser: Parser, action: Action, typed: str) -> list[str]:
    """An argument is known by its choices, its metavar or its name."""
    if action.choices:
        return _starting(typed, [str(choice) for choice in action.choices])
    metavar = str(action.metavar or "")
    kind = _NAMED.get(metavar) or _NAMED.get(action.dest)
    if action.dest == "agent" or parser.prog in ("hpp lane close", "hpp lane release"):
        kind = "agent" if action.dest == "agent" else "lane"
    if kind:
        return _names(kind, typed)
    return [_FILES] if not metavar or metavar.endswith(_PATHS) else []


def _names(kind: str, typed: str) -> list[str]:
    from hpp.app.naming import names_starting
    from hpp.app.project import Project

    try:
        with Project() as project:
            return names_starting(project, kind, typed)
    except Refusal:
        # Outside a repository there is nothing to offer, and no place to say so.
        return []


def _starting(typed: str, words: list[str]) -> list[str]:
    return sorted(word for word in words if word.startswith(typed))
