"""Noticing that something worth showing has changed."""

from hpp.app.progress import status
from hpp.app.project import Project
from hpp.errors import Refusal
from hpp.protocol.canonical import digest
from hpp.store import files


def log_mark(project: Project) -> str:
    """Differs after any write to the log. It costs two stat calls."""
    return digest(files.log_stamp(project.here.store))[:16]


def work_mark(project: Project) -> str:
    """Differs when an item's files or standing do. It costs a look at each busy worktree."""
    try:
        return digest(status(project)["items"])[:16]
    except Refusal as refusal:
        return digest(refusal.codes)[:16]
