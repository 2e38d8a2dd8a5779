"""A program's output in constant memory: a digest of all of it, and its two ends."""

import hashlib

from hpp.secrets import scrub

KEPT_BYTES = 10 << 20
_HALF = KEPT_BYTES // 2
# A secret that the gap cuts has lost its shape, so this much on each side is scrubbed with the
# rest and then dropped. The longest private keys take 13 KB.
_MARGIN = 64 << 10


class Output:
    def __init__(self) -> None:
        self.size = 0
        self._digest = hashlib.sha256()
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._digest.update(chunk)
        room = _HALF - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-_HALF]

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    def kept(self) -> bytes:
        """At most KEPT_BYTES, scrubbed. Bytes that are not UTF-8 stay as they are."""
        if self.size <= KEPT_BYTES:
            head = tail = _scrubbed(self._head + self._tail)
            if len(head) <= KEPT_BYTES:
                return head
        else:
            head, tail = _scrubbed(self._head), _scrubbed(self._tail)
        gap = f"\n[hpp left out the middle of {self.size} bytes of output]\n".encode()
        return head[:_HALF][:-_MARGIN] + gap + tail[-_HALF:][_MARGIN:]


def _scrubbed(data: bytearray) -> bytes:
    return scrub(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
