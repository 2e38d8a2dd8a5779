"""One request to a server that stays up, where nothing that goes wrong may end the process."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from hpp.app.project import Project
from hpp.errors import Refusal, internal

T = TypeVar("T")


def answer(
    folder: str, use: Callable[[Project], T], environment: Mapping[str, str] | None = None
) -> T:
    """Call `use` with a project of its own. Whatever it raises comes out as a `Refusal`."""
    try:
        with Project(folder, environment) as project:
            try:
                return use(project)
            except Refusal as refusal:
                if refusal.codes != ["index-damaged"]:
                    raise
                return use(project)
    except Refusal:
        raise
    except Exception as error:
        raise internal(error) from error
