"""Large values, stored beside the log under their SHA-256."""

import hashlib
import os
from collections.abc import Callable, Iterable

from hpp.errors import refuse
from hpp.protocol.canonical import sha256
from hpp.store import files, team

_ELSEWHERE = "output and prompts stay on the clone that made them, and {} is not here"


class Blobs:
    def __init__(self, store: str) -> None:
        self._store = store

    def path(self, digest: str) -> str:
        return f"{self._store}/blobs/{os.path.basename(digest)}"

    def put(self, content: bytes) -> str:
        """The blob is on disk before this returns, and so before any event can name it."""
        digest = sha256(content)
        if self._read(digest) != content:
            files.replace(self.path(digest), content, durable=True)
        return digest

    def put_pieces(self, pieces: Callable[[], Iterable[bytes]]) -> tuple[int, str]:
        """For content that memory may not hold, which is read twice. Gives its size and digest."""
        size, whole = 0, hashlib.sha256()
        for piece in pieces():
            size += len(piece)
            whole.update(piece)
        files.replace(self.path(whole.hexdigest()), pieces(), durable=True)
        return size, whole.hexdigest()

    def get(self, digest: str) -> bytes:
        content = self._read(digest)
        if content is None and team.member(self._store).ever_joined:
            raise refuse("blob-elsewhere", _ELSEWHERE.format(digest), "hpp status")
        if content is None or sha256(content) != digest:
            message = f"the blob {self.path(digest)} is missing or was edited"
            raise refuse("blob-damaged", message, "hpp doctor")
        return content

    def shown(self, digest: str) -> bytes:
        """Output to put before a reader. In a team, only the clone that made it has it."""
        if (
            digest
            and not os.path.exists(self.path(digest))
            and team.member(self._store).ever_joined
        ):
            return f"[{_ELSEWHERE.format(digest)}]".encode()
        return self.get(digest) if digest else b""

    def _read(self, digest: str) -> bytes | None:
        try:
            with open(self.path(digest), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return None
