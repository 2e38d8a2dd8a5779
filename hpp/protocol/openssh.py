"""Ed25519 public keys as OpenSSH writes them (RFC 8709).

cryptography reads these too, but its SSH module takes longer to import than a verification takes.
"""

import base64

_TYPE = "ssh-ed25519"
_HEADER = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"


def public_line(raw: bytes) -> str:
    return f"{_TYPE} {base64.b64encode(_HEADER + raw).decode()}"


def raw_public(line: str) -> bytes:
    """Raises ValueError for anything but an Ed25519 public key."""
    kind, encoded, *_ = [*line.split(), "", ""]
    blob = base64.b64decode(encoded, validate=True) if kind == _TYPE else b""
    if not blob.startswith(_HEADER) or len(blob) != len(_HEADER) + 32:
        raise ValueError(f"it is not an OpenSSH Ed25519 public key ({_TYPE} AAAA...)")
    return blob[len(_HEADER) :]
