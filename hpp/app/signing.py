"""Finding the key with which the caller may sign."""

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
    names = {public: name for name, public in config.approvers.items()}
    key = keys.load(path or keys.find(names), passphrase)
    if name := names.get(keys.public_of(key)):
        return name, key
    message = f"that key is not enrolled. The approvers are {', '.join(config.approvers)}"
    raise refuse("not-an-approver", message, "hpp attest key")
