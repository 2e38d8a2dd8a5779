"""DSSE envelopes (github.com/secure-systems-lab/dsse) signed with Ed25519."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from hpp.errors import Refusal, refuse
from hpp.protocol import openssh
from hpp.protocol.statement import Approved, Claim, Envelope, claim_in, predicate_in

PAYLOAD_TYPE = "application/vnd.in-toto+json"


def seal(payload: bytes, key: Ed25519PrivateKey) -> Envelope:
    signature = key.sign(_signed_bytes(payload))
    key_id = _key_id(openssh.public_line(key.public_key().public_bytes_raw()))
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": key_id, "sig": base64.b64encode(signature).decode()}],
    }


def unseal(envelope: Envelope, approvers: dict[str, str]) -> tuple[str, bytes]:
    """The key id is only a hint that anyone can write, so every enrolled key is tried."""
    try:
        if envelope["payloadType"] != PAYLOAD_TYPE:
            raise ValueError(f"its payload type is not {PAYLOAD_TYPE}")
        payload = _decode(envelope["payload"])
        signatures = [_decode(each["sig"]) for each in envelope["signatures"]]
    except (KeyError, TypeError, ValueError) as error:
        message = f"this is not a DSSE envelope from hpp: {error!r}"
        raise refuse("bad-attestation", message, "hpp attest create --help") from error
    for name, line in approvers.items():
        key = Ed25519PublicKey.from_public_bytes(openssh.raw_public(line))
        for signature in signatures:
            try:
                key.verify(signature, _signed_bytes(payload))
            except InvalidSignature:
                continue
            return name, payload
    raise refuse(
        "bad-signature",
        "the signature is not by an enrolled approver, or what it signs was edited",
        "hpp approve",
    )


def claim_of(envelope: Envelope) -> Approved | None:
    """What an envelope says, unchecked: only good for finding the keys to check it with."""
    try:
        return predicate_in(_decode(envelope["payload"]), Approved)
    except (Refusal, KeyError, TypeError, ValueError, RecursionError):
        return None


def claim_of_file(content: bytes) -> Claim | None:
    """Only good for choosing the files to check."""
    try:
        return claim_in(_decode(json.loads(content)["payload"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def signed_among(files: Iterable[bytes], keys: Iterable[str]) -> Iterator[tuple[str, bytes, bytes]]:
    """The key, the payload and the whole of each file that one of the public keys signed.

    Anyone may have written the files, so each gets one try: its first signature, with the key
    that it names.
    """
    by_id = {_key_id(line): line for line in keys}
    for content in files:
        with suppress(Refusal, ValueError, LookupError, TypeError, RecursionError):
            envelope = json.loads(content)
            first = envelope["signatures"][0]
            line = by_id[first["keyid"]]
            yield *unseal({**envelope, "signatures": [first]}, {line: line}), content


def _signed_bytes(payload: bytes) -> bytes:
    kind = PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _decode(text: str) -> bytes:
    # DSSE has verifiers accept both the standard and the URL-safe alphabet.
    is_url_safe = "-" in text or "_" in text
    return base64.b64decode(text, altchars=b"-_" if is_url_safe else None, validate=True)


def _key_id(public_line: str) -> str:
    """The fingerprint that `ssh-keygen -l` prints."""
    digest = hashlib.sha256(base64.b64decode(public_line.split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
