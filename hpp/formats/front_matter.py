"""A skill, a command or a lens: Markdown under a YAML header."""

import re
from typing import Any, NamedTuple

from hpp.formats import documents


class Page(NamedTuple):
    fields: dict[str, Any]
    body: str

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return " ".join(value.split()) if isinstance(value, str) else ""


def parse(content: bytes, source: str) -> Page:
    text = documents.decode(content, source).replace("\r\n", "\n")
    if not (found := re.match(r"(?ms)---[ \t]*\n(.*?)^---[ \t]*$", text)):
        raise documents.bad_file(source, "it must begin with a header between two lines of ---")
    fields = documents.parse(found[1], "yaml", source)
    if not isinstance(fields, dict):
        raise documents.bad_file(source, "its header must be lines of `key: value`")
    return Page(fields, text[found.end() :].strip())
