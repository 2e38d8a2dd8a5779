"""Follows a script as a shell would, but hands each simple command to the rules."""

from __future__ import annotations

from hpp.policy import paths, programs, syntax, words
from hpp.policy.lexer import Lexer
from hpp.policy.unknown import UNKNOWN, Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

    from hpp.policy.inquiry import Inquiry
    from hpp.policy.script import Script, Word

_DEEPEST = 80
_MOST_ROUNDS = 64
_BRANCHES = ("if_statement", "while_statement", "case_item", "elif_clause", "else_clause")
_COMPOUNDS = (
    *("subshell", "compound_statement", "for_statement"),
    *("if_statement", "while_statement", "case_statement"),
)
_DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")


class Shell:
    """One shell process. Running something gives its output, with marks for what is unknown."""

    def __init__(self, inquiry: Inquiry, cwd: str) -> None:
        self.inquiry = inquiry
        self.cwd = cwd
        self.variables: dict[str, str] = {}
        self.exported: set[str] = set()
        self.functions: dict[str, tuple[Node, Script]] = {}
        self.aliases: dict[str, str] = {}

    def fork(self) -> Shell:
        self.inquiry.spend(1 + (len(self.variables) + len(self.functions)) // 100)
        child = Shell(self.inquiry, self.cwd)
        child.variables = dict(self.variables)
        child.exported = set(self.exported)
        child.functions = dict(self.functions)
        child.aliases = dict(self.aliases)
        return child

    def variable(self, name: str) -> str:
        if name in self.variables:
            return self.variables[name]
        setting = self.inquiry.setting
        given = {
            "HOME": setting.home,
            "PWD": self.cwd,
            "TMPDIR": setting.temp,
            "XDG_CONFIG_HOME": setting.config_home,
            "IFS": " ",
            "SHELL": "sh",
            "BASH": "bash",
        }
        return given.get(name, UNKNOWN)

    def assign(self, assignment: str, export: bool = False) -> None:
        name, _, value = assignment.partition("=")
        if name.endswith("+"):
            name = name[:-1]
            value = self.variable(name) + words.ELEMENT + value
        elif "[" in name:
            name, value = name.partition("[")[0], UNKNOWN
        self.variables[name] = value
        if export:
            self.exported.add(name)

    def set_arguments(self, arguments: list[str]) -> None:
        self.variables = {k: v for k, v in self.variables.items() if not k.isdigit() or k == "0"}
        self.variables.update({str(at): each for at, each in enumerate(arguments[:9], 1)})
        self.variables["@"] = self.variables["*"] = words.ELEMENT.join(arguments)

    def path(self, word: str) -> str:
        return paths.absolute(word, self.cwd)

    def read(self, word: str) -> str | None:
        """What the command itself has put in a file, if anything."""
        return self.inquiry.files.get(self.path(word))

    def write(self, word: str, content: str, append: bool = False) -> None:
        path = self.path(word)
        self.inquiry.touch(path, "write")
        self.inquiry.spend(0, len(content))
        self.inquiry.files[path] = ((self.read(word) or "") if append else "") + content

    def run_text(self, text: str, stdin: str = "") -> str:
        lexer = Lexer(text)
        script = lexer.script()
        self.inquiry.spend(lexer.count // 4, len(text))
        return self._run(syntax.parse(script), script, stdin)

    def run_argv(self, argv: list[str], stdin: str) -> str:
        self._descend()
        try:
            return self._dispatch(argv, stdin) if argv else ""
        finally:
            self.inquiry.depth -= 1

    def substitute(self, kind: str, script: Script) -> str:
        """The value of `$(...)`, or the name of the file that `<(...)` or `>(...)` stands for."""
        output = self.fork()._run(syntax.parse(script), script, UNKNOWN if kind == "output" else "")
        if kind == "command":
            return output.rstrip("\n")
        name = f"/dev/fd/{len(self.inquiry.files) + 63}"
        self.inquiry.files[name] = output
        return name

    def _descend(self) -> None:
        self.inquiry.spend()
        if self.inquiry.depth > _DEEPEST:
            raise Unreadable("too-complex")
        self.inquiry.depth += 1

    def _dispatch(self, argv: list[str], stdin: str) -> str:
        name = argv[0]
        if name in self.aliases:
            inner = self.fork()
            inner.set_arguments(argv[1:])
            return inner.run_text(inner.aliases.pop(name) + ' "$@"', stdin)
        if name not in self.functions:
            return programs.run(argv, self, stdin)
        # Inside its own body the name is not followed again, so recursion ends.
        body = self.functions.pop(name)
        outer = self.variable("@")
        self.set_arguments(argv[1:])
        output = self._run(*body, stdin)
        self.set_arguments(outer.split(words.ELEMENT))
        self.functions[name] = body
        return output

    def _run(self, node: Node, script: Script, stdin: str) -> str:
        self._descend()
        try:
            if node.type == "command":
                return self._command([_word(each, script) for each in node.children], stdin)
            redirects = script.redirects.get(node.end_byte, []) if node.type in _COMPOUNDS else []
            stdin, targets = self._open(redirects, stdin)
            return self._deliver(self._compound(node, script, stdin), targets)
        finally:
            self.inquiry.depth -= 1

    def _compound(self, node: Node, script: Script, stdin: str) -> str:
        children = node.named_children
        if node.type in ("word", "extglob_pattern"):
            words.value(_word(node, script).parts, self)
            return ""
        if node.type == "function_definition":
            self.functions[_word(children[0], script).bare] = (children[-1], script)
            return ""
        if node.type == "pipeline":
            for stage in children:
                stdin = self.fork()._run(stage, script, stdin)
            return stdin
        if node.type == "for_statement":
            return self._loop(children, script, stdin)
        if node.type == "list":
            return self._chain(node, script, stdin)
        if node.type in _BRANCHES:
            return self._perhaps(children, script, stdin)
        shell = self.fork() if node.type == "subshell" else self
        return "".join([shell._run(child, script, stdin) for child in children])

    def _chain(self, node: Node, script: Script, stdin: str) -> str:
        links = []
        while node.type == "list":
            node, operator, last = node.children
            links.append((operator.type, last))
        output = self._run(node, script, stdin)
        for joint, link in reversed(links):
            if joint == "&&":
                output += self._run(link, script, stdin)
            else:
                output += self._perhaps([link], script, stdin)
        return output

    def _perhaps(self, nodes: list[Node], script: Script, stdin: str) -> str:
        """Run what the shell may skip. Whatever it changes is unknown afterwards."""
        before = self.fork()
        output = "".join([self._run(node, script, stdin) for node in nodes])
        for name, earlier in before.variables.items():
            if self.variables.get(name) != earlier:
                self.variables[name] = UNKNOWN
        if self.cwd != before.cwd:
            self.cwd = UNKNOWN
        return output

    def _loop(self, children: list[Node], script: Script, stdin: str) -> str:
        name, *listed, body = children
        values = [each for node in listed for each in words.fields(_word(node, script), self)]
        output = ""
        for each in values if 0 < len(values) <= _MOST_ROUNDS else [UNKNOWN]:
            self.variables[_word(name, script).bare] = each
            output += self._run(body, script, stdin)
        return output

    def _command(self, line: list[Word], stdin: str) -> str:
        argv: list[str] = []
        assignments: list[str] = []
        plain = [word for word in line if not word.operator]
        only_assigns = all(is_assignment(word.bare) for word in plain)
        for word in plain:
            if only_assigns:
                self.assign(words.value(word.parts, self))
            elif (not argv or argv[0] in _DECLARATIONS) and is_assignment(word.bare):
                (argv or assignments).append(words.value(word.parts, self))
            else:
                argv += words.fields(word, self)
        stdin, targets = self._open([word for word in line if word.operator], stdin)
        shell = self.fork() if assignments and argv else self
        for assignment in assignments:
            shell.assign(assignment, export=True)
        if not argv and any(word.operator == "<" for word in line):
            return stdin or UNKNOWN
        return self._deliver(shell.run_argv(argv, stdin), targets)

    def _open(self, redirects: list[Word], stdin: str) -> tuple[str, list[tuple[str, bool]]]:
        """Judge redirections. Gives the input, and the files that take the output."""
        targets = []
        for word in redirects:
            operator, text = word.operator, words.value(word.parts, self)
            if operator.startswith("<<"):
                stdin = text
            elif operator.endswith("&") and (text.isdigit() or text == "-"):
                continue
            elif operator == "<":
                self.inquiry.touch(self.path(text), "read")
                stdin = self.read(text) or ""
            elif word.descriptor in ("", "1"):
                targets.append((text, operator.endswith(">>")))
            else:
                self.write(text, UNKNOWN)
        return stdin, targets

    def _deliver(self, output: str, targets: list[tuple[str, bool]]) -> str:
        self.inquiry.spend(0, len(output))
        for name, append in targets:
            self.write(name, output, append)
        return "" if targets else output


def is_assignment(text: str) -> bool:
    name, equals, _ = text.partition("=")
    return bool(equals) and name.removesuffix("+").partition("[")[0].isidentifier()


def _word(node: Node, script: Script) -> Word:
    token = script.outline[node.start_byte : node.end_byte].strip()
    if not (token.startswith("w") and token[1:].isdigit()):
        raise Unreadable("unparsable")
    return script.words[int(token[1:])]
