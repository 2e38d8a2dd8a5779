"""Finding the key with which the caller may sign."""

from collections.abc import Sequence

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hpp.attest import keys
from hpp.errors import refuse
from hpp.protocol.config import Config


def require_approvers(config: Config) -> None:
    if not config.approvers:
        raise refuse("no-approvers", "no approver is enrolled yet", "hpp init --apply")


def signing_key(
    config: Config, path: str | None, passphrase: keys.AskPassphrase | None
) -> tuple[str, Ed25519PrivateKey]:
    """The approver's name and private key."""
    require_approvers(config)
    return key_among([config], path, passphrase)


def key_among(
    configs: Sequence[Config], path: str | None, passphrase: keys.AskPassphrase | None
) -> tuple[str, Ed25519PrivateKey]:
    """Of a person's several keys, one that the last of these rules enrols is found first."""
    names = {key: name for each in configs[::-1] for name, key in each.approvers.items()}
    key = keys.load(path or keys.find(names), passphrase)
    if name := names.get(keys.public_of(key)):
        return name, key
    message = f"that key is not enrolled. The approvers are {', '.join(configs[-1].approvers)}"
    raise refuse("not-an-approver", message, "hpp attest key")
