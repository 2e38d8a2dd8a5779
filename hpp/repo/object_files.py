"""Objects read from and written to git's loose files, which is far quicker than starting git.

A command needs a handful of trees, and those of a snapshot or a kept change are always loose.
"""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile

from hpp.repo.git import git
from hpp.repo.locate import Worktree
from hpp.repo.private import Scratch, roots, seeing_all
from hpp.repo.ref_files import is_id

# An object's type and content.
Object = tuple[bytes, bytes]

_SHA1_LENGTH = 40
_CHUNK = 1 << 20


def algorithm_of(id: str) -> str:
    return "sha1" if len(id) == _SHA1_LENGTH else "sha256"


def read(worktree: Worktree, ids: Iterable[str]) -> dict[str, Object]:
    """Those that exist. Git is asked, once, for all that have no sound file of their own."""
    loose = {id: _loose([*roots(worktree), worktree.common_dir], id) for id in ids}
    found = {id: each for id, each in loose.items() if each}
    if packed := "".join(f"{id}\n" for id in loose if id not in found):
        asked = ("cat-file", "--buffer", "--batch")
        found.update(_batch(git(worktree, *asked, input=packed.encode(), env=seeing_all(worktree))))
    return found


def loose_commit(worktree: Worktree, id: str) -> list[str]:
    """Its tree, then its parents. Empty means "ask git"."""
    found = _loose([worktree.common_dir], id) if is_id(id) else None
    lines = found[1].split(b"\n") if found and found[0] == b"commit" else []
    links = takewhile(lambda line: line.startswith((b"tree ", b"parent ")), lines)
    return [os.fsdecode(line.partition(b" ")[2]) for line in links]


def write(scratch: Scratch, algorithm: str, kind: bytes, content: bytes) -> bytes:
    """Into the private store. Returns the id."""
    whole = _header(kind, len(content)) + content
    id = hashlib.new(algorithm, whole).hexdigest()
    if not is_in(scratch.objects, id):
        path = path_in(scratch.objects, id)
        draft = f"{scratch.folder}/object"
        with open(draft, "wb") as file:
            file.write(zlib.compress(whole, 1))
        folder = os.path.dirname(path)
        # Whatever the umask: in a repository that a group shares, the others write here too.
        with suppress(FileExistsError, PermissionError):
            os.mkdir(folder)
            os.chmod(folder, os.stat(scratch.objects).st_mode)
        os.replace(draft, path)
    return id.encode()


def path_in(objects: str, id: str) -> str:
    return f"{objects}/{id[:2]}/{id[2:]}"


def is_in(objects: str, id: str) -> bool:
    """A power cut can leave an object's file empty."""
    try:
        return os.path.getsize(path_in(objects, id)) > 0
    except OSError:
        return False


def blob_id(algorithm: str, path: bytes, *, is_link: bool) -> bytes:
    """Of a file's bytes as they are, or of a symlink's target.

    Unlike git, it cannot tell a crafted SHA-1 collision. Git reads each file that a change keeps.
    """
    if is_link:
        target = os.readlink(path)
        return hashlib.new(algorithm, _header(b"blob", len(target)) + target).hexdigest().encode()
    # What was a file a moment ago may be a link or a pipe by now.
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        left = os.fstat(file).st_size
        digest = hashlib.new(algorithm, _header(b"blob", left))
        while left and (chunk := os.read(file, min(left, _CHUNK))):
            digest.update(chunk)
            left -= len(chunk)
    finally:
        os.close(file)
    return digest.hexdigest().encode()


def _header(kind: bytes, size: int) -> bytes:
    return b"%s %d\0" % (kind, size)


def _loose(places: list[str], id: str) -> Object | None:
    for root in places:
        with suppress(OSError, zlib.error), open(path_in(f"{root}/objects", id), "rb") as file:
            whole = zlib.decompress(file.read())
            if hashlib.new(algorithm_of(id), whole).hexdigest() == id:
                header, _, content = whole.partition(b"\0")
                return header.partition(b" ")[0], content
    return None


def _batch(output: bytes) -> Iterator[tuple[str, Object]]:
    """Git does not check that an object is what its name says."""
    at = 0
    while at < len(output):
        end = output.index(b"\n", at)
        id, kind, *size = output[at:end].split()
        at = end + 1
        if size:
            content = output[at : at + int(size[0])]
            at += len(content) + 1
            whole = _header(kind, len(content)) + content
            if hashlib.new(algorithm_of(id.decode()), whole).hexdigest().encode() == id:
                yield id.decode(), (kind, content)
