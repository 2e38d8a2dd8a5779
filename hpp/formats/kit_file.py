"""A kit's `bundle.json`: which run its answers are for, and who gave them."""

import json
import os

from hpp.formats import documents
from hpp.formats.table import Table
from hpp.protocol.frozen import Frozen, asdict, field

FILE = "bundle.json"
UNFILLED = "TODO(hpp)"


class Entry(Frozen):
    # Empty where the prompt was handed out before all that it quotes was known.
    prompt_sha256: str = ""
    model: str = ""


class Bundle(Frozen):
    run: str
    # Another repository may have a run of the same id, but hardly one begun at the same time.
    began: str
    model: str = ""
    source: str = ""
    blocked: str = ""
    answers: dict[str, Entry] = field(default_factory=dict)


def load(folder: str) -> Bundle:
    path = os.path.join(folder, FILE)
    top = Table(
        documents.load(path), ("run", "began", "model", "source", "blocked", "answers"), path
    )
    rows = (
        (key, Table(value or {}, ("prompt_sha256", "model"), path, f"answers.{key}"))
        for key, value in top.named("answers")
    )
    return Bundle(
        top.text("run"),
        top.text("began"),
        top.text("model", ""),
        top.text("source", ""),
        top.text("blocked", ""),
        {
            key: Entry(row.text("prompt_sha256", "").lower(), row.text("model", ""))
            for key, row in rows
        },
    )


def encoded(bundle: Bundle) -> str:
    return json.dumps(asdict(bundle), indent=2, ensure_ascii=False) + "\n"
