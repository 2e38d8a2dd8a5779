"""The log as the files of a commit. A write touches its last segment only, however long it is."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, Protocol

from hpp.errors import Refusal

LINES = 100
_MOST_READ_AT_ONCE = 64

# What went wrong, if anything did, and what that says: the ref was not at the old commit, the
# remote said no for another reason, or nothing is known.
Pushed = tuple[Refusal, Literal["moved", "declined", "unknown"]] | None
# Each path with its content. There may be more of them than memory holds.
Files = Iterable[tuple[str, bytes]]


class Remote(Protocol):
    """A ref of a git remote."""

    name: str

    def fetch(self, *, whole: bool = False) -> str:
        """Its commit, or nothing if there is no such ref. The `whole` log may take long."""

    def read(self, commit: str, paths: Sequence[str]) -> list[bytes | None]: ...

    def commit(
        self, parent: str, files: Files, needed: Iterable[str], *, whole: bool = False
    ) -> str:
        """With the `needed` commits as further parents. Unless `whole`, it keeps other files."""

    def push(self, old: str, new: str, *, whole: bool = False) -> Pushed:
        """Compare and swap."""


def path_of(number: int) -> str:
    """A hundred to a folder, so that the trees which a write replaces stay small too."""
    return f"log/{number // 10_000:02}/{number // 100 % 100:02}/{number % 100:02}.jsonl"


def blob_path(digest: str) -> str:
    return f"blobs/{digest[:2]}/{digest}"


def lines_from(remote: Remote, commit: str, first: int) -> Iterator[bytes]:
    """From the start of segment `first` to the end of the log."""
    count = 2
    while commit:
        for content in remote.read(commit, [path_of(first + each) for each in range(count)]):
            lines = (content or b"").split(b"\n")[:-1]
            yield from lines
            if len(lines) != LINES:
                return
        first, count = first + count, min(4 * count, _MOST_READ_AT_ONCE)


def files_of(first: int, lines: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    """The lines begin at the start of segment `first`."""
    rest = iter(lines)
    for number, some in enumerate(iter(lambda: list(islice(rest, LINES)), []), first):
        yield path_of(number), b"\n".join(some) + b"\n"
