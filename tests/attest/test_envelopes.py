"""Keys and envelopes, against OpenSSH and the DSSE and in-toto specifications."""

import base64
import json
import stat
import subprocess

import pytest
from cryptography.hazmat.primitives import serialization

from hpp.attest import envelope, keys
from hpp.errors import Refusal


def keygen(*args):
    done = subprocess.run(["ssh-keygen", "-q", *args], check=True, capture_output=True, text=True)
    return done.stdout.split()


def refusal(call, *args):
    with pytest.raises(Refusal) as raised:
        call(*args)
    return raised.value.codes[0]


def test_a_new_key_is_private_protected_and_read_by_openssh(tmp_path):
    path = tmp_path / "keys/key"
    public = keys.create(path, "sésame")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert keygen("-y", "-P", "sésame", "-f", path) == public.split()
    assert refusal(keys.load, path, lambda _: "sesame") == "wrong-passphrase"
    assert refusal(keys.load, path, lambda _: "") == "wrong-passphrase"
    assert refusal(keys.load, path, None) == "bad-key"
    with pytest.raises(FileExistsError):
        keys.create(path, "")
    assert keys.read_public(f"{path}.pub") == public


def test_an_existing_openssh_key_is_found_and_unlocked(home):
    path = home / ".ssh/id.work"
    path.parent.mkdir()
    keygen("-t", "ed25519", "-a", "1", "-N", "secret", "-C", "a comment", "-f", path)
    keygen("-t", "ecdsa", "-N", "", "-f", home / ".ssh/ecdsa")
    public = keys.read_public(f"{path}.pub")
    (home / ".ssh/a-copy.pub").write_text(public)
    assert keys.find([public]) == path
    key = keys.load(path, lambda _: "secret")
    assert keys.public_of(key) == public
    assert envelope.seal(b"", key)["signatures"][0]["keyid"] == keygen("-lf", f"{path}.pub")[1]
    assert refusal(keys.find, [keys.create(home / "elsewhere", "")]) == "no-key"
    for other in ("ecdsa", "id.work.pub", "missing", ""):
        assert refusal(keys.load, home / ".ssh" / other, lambda _: "") == "bad-key"
    for other in ("ecdsa.pub", "id.work", "missing"):
        assert refusal(keys.read_public, home / ".ssh" / other) == "bad-key"


@pytest.fixture
def key(tmp_path):
    keys.create(tmp_path / "signer", "")
    return keys.load(tmp_path / "signer", None)


def test_an_envelope_signs_the_pre_authentication_encoding(key):
    sealed = envelope.seal(b"hello world", key)
    assert set(sealed) == {"payload", "payloadType", "signatures"}
    assert sealed["payload"] == "aGVsbG8gd29ybGQ="
    outside = serialization.load_pem_public_key(keys.pem(keys.public_of(key)).encode())
    signature = base64.b64decode(sealed["signatures"][0]["sig"])
    outside.verify(signature, b"DSSEv1 28 application/vnd.in-toto+json 11 hello world")


def test_what_dsse_has_a_verifier_accept(key):
    payload, approvers = b"\xff\xfe\xfd>>>???", {"me": keys.public_of(key)}
    own = envelope.seal(payload, key)
    signature = base64.b64decode(own["signatures"][0]["sig"])
    url_safe = {"sig": base64.urlsafe_b64encode(signature).decode()}
    for changes in (
        {"payload": base64.urlsafe_b64encode(payload).decode(), "signatures": [url_safe]},
        {"signatures": [{"keyid": "wrong", "sig": "AAAA"}, *own["signatures"]]},
        {"unknown": "field"},
    ):
        assert envelope.unseal(own | changes, approvers) == ("me", payload)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"payload": "AAAA"}, "bad-signature"),
        ({"signatures": []}, "bad-signature"),
        ({"payloadType": "text/plain"}, "bad-attestation"),
        ({"payload": "not base64!"}, "bad-attestation"),
        ({"payload": None}, "bad-attestation"),
        ({"payload": ["-"]}, "bad-attestation"),
        ({"signatures": "none"}, "bad-attestation"),
        ({"signatures": [{"sig": 1}]}, "bad-attestation"),
    ],
)
def test_what_it_refuses(key, changes, code):
    sealed = envelope.seal(b"payload", key) | changes
    assert refusal(envelope.unseal, sealed, {"me": keys.public_of(key)}) == code


def test_the_payload_is_an_in_toto_statement(shop, tmp_path):
    shop.start().advance("verified")
    made = shop.ok("attest", "create", "A", "--output", tmp_path / "A.json")
    payload = base64.b64decode(json.loads((tmp_path / "A.json").read_text())["payload"])
    statement = json.loads(payload)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["predicateType"] == made["predicate_type"]
    assert [each["digest"] for each in statement["subject"]] == [
        {"gitTree": shop.git("rev-parse", "HEAD^{tree}")},
        {"sha256": shop.status()["change"]},
    ]
    said = statement["predicate"]
    assert (said["item"], said["change"]["base"]) == ("A", shop.git("rev-parse", "HEAD~"))
    assert (said["makers"][0]["family"], said["checker"]["family"]) == ("claude", "gpt")
    assert f'"{said["log_head"]}"' in shop.log.read_text()
    assert str(tmp_path).encode() not in payload
