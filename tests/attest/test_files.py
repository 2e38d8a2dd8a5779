"""`hpp attest create`, `verify FILE` and `key`."""

import base64
import json
import os
import shutil
import socket
import subprocess

import pytest

from hpp.attest import keys
from tests.shop import Shop

VERIFY = ("attest", "verify")


@pytest.fixture
def file(shop, tmp_path):
    shop.start().advance("approved")
    made = shop.ok("attest", "create", "--output", tmp_path / "out/A.json")
    assert shop.follow(made["next"])["approver"] == "me"
    return tmp_path / "out/A.json"


def test_it_holds_for_the_same_bytes_anywhere(shop, file, tmp_path):
    assert shop.refused(*VERIFY, file, "--rev", "HEAD") == ["stale"]
    shop.commit()
    shop.git("worktree", "add", "-q", "--detach", tmp_path / "second")
    shop.git("clone", "-q", ".", tmp_path / "clone")
    shutil.copy(file, tmp_path / "clone/A.json")
    for place in ("shop/shop", "second"):
        assert shop.at(tmp_path / place).ok(*VERIFY, file)["valid"]
    assert shop.at(tmp_path / "clone").ok(*VERIFY, "A.json")["valid"]
    shop.write("shop/a.py", "a = 2\n")
    assert "shop/a.py" in shop.hpp(*VERIFY, file).err
    assert shop.ok(*VERIFY, file, "--rev", "HEAD")["valid"]
    assert shop.refused(*VERIFY, file, "--rev", "nope") == ["unknown-revision"]


def test_quiet_changes_make_it_stale(shop, file):
    (shop.top / "check.sh").chmod(0o755)
    assert shop.refused(*VERIFY, file) == ["stale"]
    (shop.top / "check.sh").chmod(0o644)
    shop.write(".git/info/exclude", "hidden.py\n")
    assert shop.ok(*VERIFY, file)["valid"]
    shop.write("hidden.py", "")
    assert shop.refused(*VERIFY, file) == ["stale"]


def test_a_dirty_submodule_makes_it_stale(shop, tmp_path):
    shop.start().git("clone", "-q", ".", "inner")
    shop.advance("approved").ok("attest", "create", "--output", tmp_path / "A.json")
    assert shop.ok(*VERIFY, tmp_path / "A.json")["valid"]
    shop.write("inner/README.md", "edited\n")
    assert shop.refused(*VERIFY, tmp_path / "A.json") == ["stale"]


def test_an_edited_or_broken_file_is_refused(shop, file):
    sealed = json.loads(file.read_text())
    file.write_bytes(json.dumps(sealed, indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    assert shop.ok(*VERIFY, file)["valid"]
    payload = base64.b64decode(sealed["payload"]).replace(b'"declared"', b'"run"')
    file.write_text(json.dumps(sealed | {"payload": base64.b64encode(payload).decode()}))
    assert shop.refused(*VERIFY, file) == ["bad-signature"]
    for content in ("[]", "null", "{}", "{}\n{}"):
        file.write_text(content)
        assert shop.refused(*VERIFY, file) == ["bad-attestation"]
    for content in ("", "{", "[" * 100_000):
        file.write_text(content)
        assert shop.refused(*VERIFY, file)


def test_only_approved_work_is_written_out_and_never_into_its_tree(shop, file):
    create = ("attest", "create", "A", "--output")
    refusal = shop.hpp(*create, "A.json", "--json")
    assert refusal.codes == ["output-in-tree"]
    shop.follow(refusal.json["next"])
    assert shop.refused(*create, file.parent) == ["cannot-write"]
    shop.write("shop/a.py", "a = 2\n")
    assert "not-approved" in shop.refused(*create, file)


def test_an_unborn_head_and_a_name_that_is_not_utf8(tmp_path):
    shop = Shop(tmp_path / "shop", tmp_path / "key")
    shop.write(os.fsdecode(b"caf\xe9"), "")
    keys.create(shop.key, "")
    shop.git("init", "-q")
    shop.ok("init", "--apply", "--yes", "--check", "t=true", "--approver", f"me={shop.key}.pub")
    shop.start().advance("approved").ok("attest", "create", "--output", tmp_path / "A.json")
    assert shop.ok(*VERIFY, tmp_path / "A.json")["valid"]
    shop.commit()
    assert shop.ok(*VERIFY, "--range", f"{'0' * 40}..HEAD")["valid"]


def test_the_key_is_printed_as_pem(shop):
    assert shop.hpp("attest", "key").out.startswith("-----BEGIN PUBLIC KEY-----\n")
    assert shop.ok("attest", "key", "me")["openssh"] == keys.read_public(f"{shop.key}.pub")
    assert shop.refused("attest", "key", "you") == ["not-an-approver"]


@pytest.mark.slow
def test_cosign_verifies_an_attestation(shop, file, tmp_path, outer_environment):
    cosign = shutil.which(
        outer_environment.get("HPP_COSIGN", "cosign"), path=outer_environment["PATH"]
    )
    if not cosign:
        pytest.skip("cosign is not on PATH, and HPP_COSIGN does not name it")
    (tmp_path / "me.pem").write_text(shop.hpp("attest", "key").out)
    (tmp_path / "other.pem").write_text(keys.pem(keys.create(tmp_path / "other", "")))
    signed = shop.ok(*VERIFY, file)

    def accepts(pem="me.pem", kind=signed["predicate_type"], digest=signed["change"]):
        what = ("--key", pem, "--signature", file, "--type", kind, "--digest", digest)
        how = ("--digestAlg", "sha256", "--insecure-ignore-tlog", "--new-bundle-format=false")
        # With a key and no log it needs no network. Should it try, it meets a closed port.
        offline = os.environ | dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), proxy)
        argv = [cosign, "verify-blob-attestation", *what, *how]
        return not subprocess.run(argv, cwd=tmp_path, env=offline, timeout=120).returncode

    # A port of our own that is bound and does not listen refuses every connection.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert accepts()
        assert not accepts(pem="other.pem")
        assert not accepts(digest="0" * 64)
        assert not accepts(kind="urn:hpp:adoption:v1")
