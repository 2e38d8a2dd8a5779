"""A set of small files kept on a ref, whose commit has the commits that they need as parents.

A file's name is its blob id and is never read. So two shelves always merge, and nothing that a
stranger stored can take the place of another file.
"""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from hpp.repo import history, objects, refs
from hpp.repo.git import git, git_text, records, start
from hpp.repo.locate import Worktree
from hpp.repo.private import scratch_space

MOST_BYTES = 1 << 20
# Files are stored as deltas of each other, which each git process has to unpack anew.
_BYTES_READ_AT_ONCE = 32 << 20
_MOST_PARENTS = 500


class Shelf(NamedTuple):
    commit: str
    blobs: frozenset[str]


def at(worktree: Worktree, revision: str) -> Shelf:
    """Empty unless the revision is a commit."""
    commit = refs.resolve(worktree, revision) if revision else ""
    listing = git(worktree, "ls-tree", "-rlz", commit) if commit else b""
    rows = (record.partition(b"\t")[0].decode().split() for record in records(listing))
    small = (blob for _, _, blob, size in rows if size.isdecimal() and int(size) <= MOST_BYTES)
    return Shelf(commit, frozenset(small))


def read(worktree: Worktree, blobs: Iterable[str]) -> Iterator[bytes]:
    """In the order of their ids."""
    lines = [f"{blob}\n".encode() for blob in sorted(blobs)]
    sizes = _cat(worktree, "--batch-check", lines).split() if lines else []
    ends = zip(lines, accumulate(map(int, sizes)), strict=True)
    for _, batch in groupby(ends, lambda pair: pair[1] // _BYTES_READ_AT_ONCE):
        output = _cat(worktree, "--batch", (line for line, _ in batch))
        offset = 0
        while offset < len(output):
            body = output.index(b"\n", offset) + 1
            offset = body + int(output[offset:body]) + 1
            yield output[body : offset - 1]


def _cat(worktree: Worktree, option: str, lines: Iterable[bytes]) -> bytes:
    return git(worktree, "cat-file", "--buffer", f"{option}=%(objectsize)", input=b"".join(lines))


def id_of(content: bytes, any_id: str) -> str:
    """The blob id that the content has in the repository of `any_id`."""
    algorithm = "sha1" if len(any_id) == 2 * hashlib.sha1().digest_size else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()


def of(worktree: Worktree, files: Iterable[bytes], needed: Iterable[str]) -> Shelf:
    """A new shelf that no ref names yet."""
    script = b"".join(
        b"blob\nmark :1\ndata %d\n%b\nget-mark :1\n" % (len(content), content) for content in files
    )
    blobs = frozenset(git_text(worktree, "fast-import", "--quiet", input=script).split())
    return _commit(worktree, blobs, list(dict.fromkeys(needed)))


def joined(worktree: Worktree, one: Shelf, other: Shelf) -> Shelf:
    for whole, part in ((one, other), (other, one)):
        if part.blobs <= whole.blobs and history.is_ancestor(worktree, part.commit, whole.commit):
            return whole
    return _commit(worktree, one.blobs | other.blobs, [one.commit, other.commit])


def add(worktree: Worktree, ref: str, shelf: Shelf) -> tuple[Shelf, Shelf]:
    """Join a shelf to the one on a ref, whoever else is doing so. Gives the old and the new."""
    while True:
        named = refs.resolve(worktree, ref, "object")
        old = at(worktree, named)
        new = joined(worktree, old, shelf)
        if new.commit == old.commit:
            return old, new
        waiting = ("-c", "core.filesRefLockTimeout=5000")
        call = start(worktree, *waiting, "update-ref", ref, new.commit, named).wait()
        if not call.code or refs.resolve(worktree, ref, "object") == named:
            call.output()
            return old, new


def _commit(worktree: Worktree, blobs: frozenset[str], parents: list[str]) -> Shelf:
    entries = "".join(f"100644 {blob}\t{blob[:2]}/{blob}.json\n" for blob in sorted(blobs))
    with scratch_space(worktree) as scratch:
        env, plain = {"GIT_INDEX_FILE": f"{scratch.folder}/index"}, ("-c", "core.splitIndex=false")
        git(worktree, *plain, "update-index", "--index-info", input=entries.encode(), env=env)
        tree = git_text(worktree, *plain, "write-tree", env=env)
    made: list[str] = []
    for first in range(0, len(parents) or 1, _MOST_PARENTS):
        some = [*made, *parents[first : first + _MOST_PARENTS]]
        made = [objects.commit(worktree, tree, some, "Keep signed statements")]
    return Shelf(made[0], blobs)
