import hashlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hpp
from hpp.secrets import find, scrub

RANDOM = "q7Wm2Zr9Kd4Tx8Bn5Hc3Vj6Lp1Gs" * 4
BEGIN, END = (f"-----{word} OPENSSH PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
SHAPED = [
    ("anthropic-key", "sk-" + "ant-api03-" + RANDOM[:90]),
    ("openai-key", "sk-" + "proj-" + RANDOM[:80]),
    ("api-key", "sk-" + RANDOM[:48]),
    ("aws-key", "AK" + "IA" + RANDOM[:16].upper()),
    ("github-token", "gh" + "p_" + RANDOM[:36]),
    ("github-token", "github" + "_pat_" + RANDOM[:82]),
    ("gitlab-token", "gl" + "pat-" + RANDOM[:20]),
    ("google-key", "AI" + "za" + RANDOM[:35]),
    ("huggingface-token", "hf" + "_" + RANDOM[:34]),
    ("slack-token", "xo" + "xb-1234-5678-" + RANDOM[:24]),
    ("stripe-key", "sk" + "_live_" + RANDOM[:24]),
    ("jwt", ".".join(["ey" + "J" + RANDOM[:20], "ey" + "J" + RANDOM[:30], RANDOM[:43]])),
    ("private-key", "\n".join([BEGIN, RANDOM[:70], RANDOM[:70], "Zz==", END])),
    ("private-key", "\\n".join([BEGIN, RANDOM[:70], END])),
    ("private-key", "\nE    ".join([BEGIN, RANDOM[:70], RANDOM[:70]])),
]


@pytest.mark.parametrize(("kind", "secret"), SHAPED, ids=[kind for kind, _ in SHAPED])
@pytest.mark.parametrize("around", ["{}", "İ é {} \udcff", "\x1b[31m{}\x1b[0m", 'token = "{}"'])
def test_a_shaped_secret_is_named_and_replaced(kind, secret, around):
    assert find(around.format(secret)) == [kind]
    assert scrub(around.format(secret)) == around.format("[secret]")


@pytest.mark.parametrize(
    ("kind", "around"),
    [
        ("authorization", "Authorization: Bearer {}"),
        ("authorization", '"authorization": "Basic {}"'),
        ("url-credentials", "postgres://app:{}@db/app"),
        ("assignment", "export DEPLOY_TOKEN={}\n"),
        ("assignment", "AWS_SECRET_ACCESS_KEY = {}"),
        ("assignment", '{{"apiKey": "{}"}}'),
        ("assignment", "?password={}&user=me"),
    ],
)
def test_an_announced_value_is_replaced_unless_it_is_a_variable(kind, around):
    text = around.format(RANDOM[:24])
    assert (find(text), scrub(text)) == ([kind], around.format("[secret]"))
    text = around.format("${FROM_THE_ENVIRONMENT}")
    assert (find(text), scrub(text)) == ([], text)


@pytest.mark.parametrize(
    "text",
    [
        "password=hunter2",
        f'"NextToken": "{RANDOM}"',
        "token = '1a2b3c4d-5e6f-7a8b-9c0d-1e2f3a4b5c6d'",
        "PGPASSWORD=swordfish psql",
        "postgres://postgres:postgres@localhost/test",
        'api_key = "your-api-key-here"',
        "AK" + "IAIOSFODNN7EXAMPLE",
        "gh" + "p_" + "x" * 36,
    ],
)
def test_a_doubtful_value_is_scrubbed_but_refuses_no_write(text):
    assert "[secret]" in scrub(text)
    assert find(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "commit " + hashlib.sha1(b"").hexdigest(),
        "sha256:" + hashlib.sha256(b"").hexdigest(),
        "def sign(private_key: MLDSA44Ed25519PrivateKey): ...",
        "token = lexer.next_token()",
        "connect(password=password, token=self.token, secret=client_secret)",
        "def login(password: Optional[str] = None, token: SecretStr): ...",
        "if token == 'keyword': max_tokens = 1000000",
        "SyntaxError: unexpected token: identifier",
        "https://example.com:8080/a@b ssh://git@example.com/repo",
        "task-" + hashlib.sha1(b"").hexdigest(),
        f'if text.startswith("{BEGIN}"): end = "{END}"',
        "ssh-ed25519 AAAA" + RANDOM[:64],
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert (find(text), scrub(text)) == ([], text)


def test_our_own_source_raises_no_alarm():
    sources = Path(hpp.__file__).parent.rglob("*.py")
    assert [path for path in sources if find(path.read_text())] == []


@pytest.mark.parametrize(
    "unit", ["eyJ", "sk-", "://a", "://a:", "token=", "token ", "bearer ", BEGIN, "AK" + "IA", "a"]
)
def test_repeated_near_misses_finish(unit):
    """A quadratic scan would take many minutes."""
    text = f"{BEGIN} .eyJ token=" + unit * (500_000 // len(unit))
    assert scrub(f"{text} {SHAPED[0][1]}").endswith("[secret]")


@given(st.text(), st.sampled_from(SHAPED), st.text())
def test_no_surrounding_text_hides_a_secret(before, shaped, after):
    assert shaped[1][-16:] not in scrub(f"{before} {shaped[1]} {after}")
