"""Run git on the private objects, out of reach of every config file, attribute and ref."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hpp.repo.git import Call, start
from hpp.repo.locate import Worktree
from hpp.repo.object_files import algorithm_of, path_in
from hpp.repo.private import Scratch, scratch_space, seeing_all

_CONFIG = """\
[core]
    repositoryFormatVersion = 1
    bare = true
    attributesFile = /dev/null
    quotePath = false
[extensions]
    objectFormat = {}
"""
_NO_OTHER_RULES = {
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


class Vault:
    """An empty bare repository that lasts for one call and writes to the private objects."""

    def __init__(self, worktree: Worktree, scratch: Scratch, any_id: str) -> None:
        self.worktree = worktree
        self.folder = scratch.folder
        self.objects = scratch.objects
        self._env = _NO_OTHER_RULES | {"GIT_DIR": self.folder, "GIT_OBJECT_DIRECTORY": self.objects}
        config = _CONFIG.format(algorithm_of(any_id))
        os.mkdir(f"{self.folder}/refs")
        for name, text in (("HEAD", "ref: refs/heads/none\n"), ("config", config)):
            with open(f"{self.folder}/{name}", "w") as file:
                file.write(text)

    def start(self, *args: str, input: bytes = b"", env: dict[str, str] | None = None) -> Call:
        """Start a command that also sees the repository's objects."""
        env = self._env | seeing_all(self.worktree) | (env or {})
        return start(self.folder, *args, input=input, env=env)

    def types(self, ids: Iterable[str]) -> dict[str, str]:
        """Each object's type, or "missing". A partial clone fetches nothing for this."""
        if not (listed := _lines(ids)):
            return {}
        asked = ("cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")
        words = self.start(*asked, input=listed).output().decode().split()
        return dict(zip(words[::2], words[1::2], strict=True))

    def take(self, ids: Iterable[str]) -> None:
        """Copy objects into the private store, where each has a file of its own."""
        new = (id for id in ids if not os.path.exists(path_in(self.objects, id)))
        self._copy(new, self.folder, self._env)

    def give(self, ids: Iterable[str]) -> None:
        """Copy objects into the repository."""
        self._copy(ids, self.worktree.top, {})

    def _copy(self, ids: Iterable[str], target: str, env: dict[str, str]) -> None:
        if not (listed := _lines(ids)):
            return
        # Through a file, so that a large blob is never held in this process's memory.
        with open(f"{self.folder}/pack", "w+b", buffering=0) as pack:
            packing = ("pack-objects", "--quiet", "--stdout", "--window=0")
            everything, fd = seeing_all(self.worktree), pack.fileno()
            start(self.worktree, *packing, input=listed, env=everything, files={1: fd}).output()
            pack.seek(0)
            start(target, "unpack-objects", "-q", env=env, files={0: fd}).output()


@contextmanager
def open_vault(worktree: Worktree, any_id: str) -> Iterator[Vault]:
    """`any_id` is a full object id, whose length tells the repository's hash."""
    with scratch_space(worktree) as scratch:
        yield Vault(worktree, scratch, any_id)


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{each}\n" for each in ids).encode()
