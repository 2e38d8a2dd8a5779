"""Approvers' private keys, which are OpenSSH key files outside the repository.

cryptography's `serialization` takes a fifth of a command to import, so it is loaded on use.
"""

import base64
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from hpp.errors import Refusal, refuse
from hpp.protocol import openssh

AskPassphrase = Callable[[str], str]

# How the file of a key with no passphrase begins (PROTOCOL.key in OpenSSH).
_NO_CIPHER = base64.b64encode(b"openssh-key-v1\0\0\0\0\4none\0")


def folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "hpp" / "keys"


def public_of(key: Ed25519PrivateKey) -> str:
    return openssh.public_line(key.public_key().public_bytes_raw())


def create(path: Path, passphrase: str) -> str:
    """Write a new key and its `.pub` file, and return the public key. Never overwrites."""
    from cryptography.hazmat.primitives import serialization

    key = Ed25519PrivateKey.generate()
    protection = (
        serialization.BestAvailableEncryption(passphrase.encode())
        if passphrase
        else serialization.NoEncryption()
    )
    form = serialization.PrivateFormat.OpenSSH
    content = key.private_bytes(serialization.Encoding.PEM, form, protection)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
    Path(f"{path}.pub").write_text(public_of(key) + "\n")
    return public_of(key)


def read_public(path: str | Path) -> str:
    try:
        return openssh.public_line(openssh.raw_public(Path(path).read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise refuse("bad-key", f"cannot enrol {path}: {error}", "hpp init --help") from error


def find(enrolled: Iterable[str]) -> Path:
    """The first of these public keys whose `.pub` file and private half are in the usual places."""
    here: dict[str, Path] = {}
    for public in [*sorted(folder().glob("*.pub")), *sorted(Path.home().glob(".ssh/*.pub"))]:
        if public.with_suffix("").is_file():
            with suppress(Refusal):
                here.setdefault(read_public(public), public.with_suffix(""))
    for line in enrolled:
        if line in here:
            return here[line]
    message = f"no enrolled key is in {folder()} or ~/.ssh: name yours with --key FILE"
    raise refuse("no-key", message, "hpp doctor")


def is_unprotected(path: Path) -> bool:
    with suppress(OSError):
        return _NO_CIPHER in path.read_bytes()
    return False


def load(path: str | Path, ask: AskPassphrase | None) -> Ed25519PrivateKey:
    from cryptography.hazmat.primitives import serialization

    try:
        content = Path(path).read_bytes()
        try:
            key: object = serialization.load_ssh_private_key(content, None)
        except (TypeError, ValueError) as error:
            if ask is None or "password" not in str(error).lower():
                raise
            passphrase = ask(f"Passphrase for {path}: ")
            key = _unlock(content, passphrase, path)
    except (OSError, TypeError, ValueError, UnsupportedAlgorithm) as error:
        raise refuse("bad-key", f"cannot use the key {path}: {error}", "hpp doctor") from error
    if not isinstance(key, Ed25519PrivateKey):
        raise refuse("bad-key", f"{path} is not an Ed25519 key", "hpp doctor")
    return key


def _unlock(content: bytes, passphrase: str, path: str | Path) -> object:
    from cryptography.hazmat.primitives import serialization

    try:
        return serialization.load_ssh_private_key(content, passphrase.encode())
    except (TypeError, ValueError) as error:
        raise refuse("wrong-passphrase", f"wrong passphrase for {path}", "hpp approve") from error


def pem(public_line: str) -> str:
    from cryptography.hazmat.primitives import serialization

    key = Ed25519PublicKey.from_public_bytes(openssh.raw_public(public_line))
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_bytes(serialization.Encoding.PEM, form).decode()
