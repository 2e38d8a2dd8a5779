"""A deliberate fault in one file, which good tests notice."""

import re

from hpp.protocol.frozen import Frozen

_BOM = "\ufeff"


class Mutant(Frozen):
    """`occurrence` and `line` count from 1; 0 is not given. `column` may count from 0 or 1."""

    id: str
    file: str
    find: str
    replace: str
    occurrence: int = 0
    line: int = 0
    column: int | None = None

    def applied_to(self, content: bytes) -> tuple[bytes, int]:
        """The faulty content and the fault's line. Raises ValueError unless one place is meant."""
        whole = content.decode(errors="surrogateescape")
        text = whole.removeprefix(_BOM)
        place = self._place(text)
        replace = _unix(self.replace).replace("\n", "\r\n" if "\r\n" in text else "\n")
        mutated = text[: place.start()] + replace + text[place.end() :]
        if mutated == text:
            raise ValueError("it changes nothing")
        mutated = _BOM * (text != whole) + mutated
        return mutated.encode(errors="surrogateescape"), text.count("\n", 0, place.start()) + 1

    def _place(self, text: str) -> re.Match[str]:
        pattern = re.compile("\r?\n".join(map(re.escape, _unix(self.find).split("\n"))))
        places, where = list(pattern.finditer(text)), ""
        if self.line:
            lines = text.split("\n")
            start = sum(len(each) + 1 for each in lines[: self.line - 1])
            width = len(lines[self.line - 1]) if self.line <= len(lines) else 0
            columns = range(width) if self.column is None else (self.column, self.column - 1)
            found = [pattern.match(text, start + each) for each in columns if 0 <= each < width]
            places = [each for each in found if each][: None if self.column is None else 1]
            where = f" at line {self.line}"
            where += "" if self.column is None else f", column {self.column}"
        if not self.occurrence and len(places) > 1:
            raise ValueError(f"its text is there {len(places)} times{where}: give `occurrence`")
        if len(places) < (self.occurrence or 1):
            often = f"there only {len(places)} times" if places else "not there"
            raise ValueError(f"its text is {often}{where}")
        return places[(self.occurrence or 1) - 1]


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")
