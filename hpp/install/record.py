"""What hpp has put where. It is committed with the files, so any clone can update or undo it."""

import json

from hpp.errors import refuse
from hpp.formats import documents
from hpp.install.slots import Kind, Slot
from hpp.protocol import canonical
from hpp.protocol.frozen import Struct, field

FILE = ".hpp/installed.json"
VENDORED = ".hpp/modules"


class Choices(Struct, forbid_unknown_fields=True):
    """What was asked for on one host."""

    modules: list[str] = field(default_factory=list)
    mcp: bool = False
    status_line: bool = False
    # Where hpp and its store are, on each machine that has installed.
    folders: list[str] = field(default_factory=list)
    stores: list[str] = field(default_factory=list)
    # From where a CI job gets hpp.
    source: str = ""


class Filled(Struct, forbid_unknown_fields=True):
    path: str
    kind: Kind
    name: str
    digest: str
    hosts: list[str]

    @property
    def slot(self) -> Slot:
        return Slot(self.path, self.kind, self.name)


class Record(Struct, forbid_unknown_fields=True):
    hosts: dict[str, Choices] = field(default_factory=dict)
    filled: list[Filled] = field(default_factory=list)
    undo: dict[str, dict[str, str]] = field(default_factory=dict)
    # The files and folders that were not there before.
    made: list[str] = field(default_factory=list)


def parse(text: str | None, source: str) -> Record:
    try:
        value = {} if text is None else documents.parse(text.lstrip("\ufeff"), "json", source)
        return canonical.structure(value, Record)
    except ValueError as error:
        message = f"{source} is not as `hpp install` wrote it: {error}"
        raise refuse("bad-file", message, f"git log --patch -1 -- {FILE}") from error


def render(record: Record) -> str | None:
    """One entry a line, so that it merges and reads well in a diff."""
    if not record.hosts:
        return None
    parts = []
    for key, value in canonical.plain(record).items():
        if isinstance(value, dict):
            rows, ends = [f"{json.dumps(k)}: {json.dumps(v)}" for k, v in value.items()], "{}"
        else:
            rows, ends = sorted(map(json.dumps, value)), "[]"
        lines = ",".join(f"\n    {row}" for row in rows)
        parts.append(f'  "{key}": {ends[0]}{lines}\n  {ends[1]}')
    return "{\n" + ",\n".join(parts) + "\n}\n"
