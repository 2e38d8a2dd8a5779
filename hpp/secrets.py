"""Finding text that is shaped like a secret. One with no telling shape or name is not found.

Every pattern starts with a literal and never rescans what it has passed, so the time is linear.
"""

import re
from collections.abc import Iterator, Mapping

MARKER = "[secret]"

# Each kind, the literals that it starts with, and the pattern of the rest.
_TOKENS = (
    ("anthropic-key", b"sk-ant-", rb"[\w-]{24,}"),
    ("openai-key", b"sk-proj- sk-svcacct- sk-admin-", rb"[\w-]{32,}"),
    ("api-key", b"sk-", rb"(?<![a-ln-z]sk-)(?:or-v1-)?[A-Za-z0-9]{32,}"),
    ("api-key", b"gsk_ xai- pplx-", rb"[A-Za-z0-9]{48,}"),
    ("aws-key", b"AKIA ASIA", rb"(?<![A-Z0-9].{4})[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("github-token", b"ghp_ gho_ ghu_ ghs_ ghr_", rb"[A-Za-z0-9]{30,}"),
    ("github-token", b"github_pat_", rb"\w{50,}"),
    ("gitlab-token", b"glpat- glrt- gldt-", rb"[\w.-]{20,}"),
    ("google-key", b"AIza", rb"(?<![A-Z0-9+/]AIza)[\w-]{35}(?![\w+/-])"),
    ("google-key", b"GOCSPX- ya29.", rb"[\w.-]{28,}"),
    ("huggingface-token", b"hf_", rb"[A-Za-z0-9]{34,}"),
    ("npm-token", b"npm_", rb"[A-Za-z0-9]{36,}"),
    ("pypi-token", b"pypi-AgE", rb"[\w-]{50,}"),
    ("sendgrid-key", b"SG.", rb"[\w-]{22}\.[\w-]{43}"),
    ("slack-token", b"xoxb- xoxp- xoxa- xoxs- xapp-", rb"\d[A-Za-z0-9-]{20,}"),
    ("slack-token", b"hooks.slack.com/services/", rb"[\w/]{40,}"),
    ("stripe-key", b"sk_live_ rk_live_ sk_test_ whsec_", rb"[A-Za-z0-9]{24,}"),
    ("age-key", b"AGE-SECRET-KEY-1", rb"[A-Z0-9]{58}"),
)
# The rest is optional so that a near miss is consumed, not scanned again from its next "eyJ".
_JWT = rb"eyJ[\w-]{8,}+(\.eyJ[\w-]{8,}+\.[\w-]{16,}+)?"
# Logs put prefixes, quotes and escapes between the lines of a key, and may cut its end off.
_BETWEEN = rb"(?:(?!-----).){0,200}?"
_PRIVATE_KEY = (
    rb"(?s)-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:" + _BETWEEN + rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}+)++"
    rb"(?:" + _BETWEEN + rb"-----END [A-Z0-9 ]{0,40}-----)?"
)
_ASSIGNED = (
    rb"(?:\\?[\"'])?\]?[ \t]{0,8}+(?::=|=>|=|:)[ \t]{0,8}+"
    rb"(?:\\?[\"'](?P<quoted>[^\s\"'\\]{6,}+)|(?P<bare>[^\s\"'`\\,;&=][^\s\"'`\\,;&]{5,}+))"
)
_NAMES = b"password passwd passphrase secret token apikey api_key api-key access_key secret_key"
# Each kind, the lower-case literals that announce a value, and the pattern that captures it.
_ANNOUNCED = (
    ("url-credentials", b"://", rb"[^\s/:@\"']{0,256}+:(?P<url>[^\s/@\"']{3,256}+)@"),
    ("authorization", b"bearer", rb" {1,8}(?P<header>[\w.~+/=-]{16,}+)"),
    (
        "authorization",
        b"authorization",
        rb"[\"':= ]{1,8}(?:basic|token) (?P<header>[\w+/=-]{8,}+)",
    ),
    ("assignment", _NAMES + b" private_key accountkey", _ASSIGNED),
)
_PLACEHOLDER = (
    rb"(?i)example|placeholder|change.?me|redacted|dummy|your[_-]|xxxxx|0{8}|\*\*\*|\.\.\."
)
_REFERENCE = rb"(?i)[$<{\[(%]|(?:pass(?:word|wd)?|secret|token|none|null|false|true|string)\W*$"
_CODE = rb"[A-Za-z_][\w.]*+[(\[<]|[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++\W*$|[A-Za-z]*+_[A-Za-z_]*+\W*$"
# Short hashes, git ids, SHA-256 digests and UUIDs.
_IDENTIFIER = rb"(?i)(?:sha\d+:)?(?:[\da-f]{,31}|[\da-f]{40}|[\da-f]{64}|\w{8}(?:-\w{4}){3}-\w{12})"
_CURSOR = rb"(?:next|page|continuation|pagination|sync|client|request|change|lock)[_-]?$"
_JWT_SIGN, _KEY_SIGN = b".eyJ", b"PRIVATE KEY"
# Text that has none of these, in lower case, holds nothing that is looked for.
_LITERALS = b" ".join(literals for _, literals, _ in (*_TOKENS, *_ANNOUNCED)).split()
_SIGNS = [each.decode().lower() for each in (*_LITERALS, _JWT_SIGN, _KEY_SIGN)]
_SHORT = 1000

_Found = tuple[int, int, str, bool]
"""Start, end, kind, and whether it is sure enough to refuse a write for."""


def scrub(text: str) -> str:
    """The text with a marker in place of all that may be a secret."""
    pieces, done = [], 0
    for start, end, _, _ in sorted(_search(text)):
        if start >= done:
            pieces += [text[done:start], MARKER]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def scrub_fields(fields: Mapping[str, object]) -> dict[str, object]:
    """JSON values, of which one may be a secret only by the name that it stands under."""
    return {scrub(str(name)): _scrub_named(value, str(name)) for name, value in fields.items()}


def _scrub_named(value: object, name: str) -> object:
    if isinstance(value, dict):
        return scrub_fields(value)
    if isinstance(value, list):
        return [_scrub_named(each, name) for each in value]
    prefix, plain = f'{name}="', str(value)
    # A password may hold spaces and quotes, at which the search of running text would stop.
    joined = prefix + re.sub(r"""[\s"'\\]""", "~", plain)
    if isinstance(value, str | int) and scrub(joined) == prefix + MARKER:
        return MARKER
    if not isinstance(value, str):
        return value
    labelled = scrub(f'{prefix}{value}"')
    return labelled[len(prefix) : -1] if labelled.startswith(prefix) else scrub(value)


def find(text: str) -> list[str]:
    """The kinds of secret in the text. Unlike `scrub`, it passes over weak and doubtful ones."""
    kinds, done = [], 0
    # Of two findings at one place the stable sort keeps the first, which is the more exact.
    for start, end, kind, sure in sorted(_search(text), key=lambda found: found[0]):
        if sure and start >= done:
            kinds.append(kind)
            done = end
    return list(dict.fromkeys(kinds))


def _search(text: str) -> Iterator[_Found]:
    # An import scrubs many thousands of titles, and setting the search up is most of its cost.
    if len(text) < _SHORT and not any(map(text.lower().__contains__, _SIGNS)):
        return
    # One byte for each character, so that offsets hold for the text, even in lower case.
    data = text.encode("ascii", "replace")
    yield from _shaped(data)
    yield from _announced(data)


def _matches(literals: bytes, rest: bytes, data: bytes) -> Iterator[re.Match[bytes]]:
    for literal in literals.split():
        if literal in data:
            yield from re.finditer(re.escape(literal) + rest, data)


def _shaped(data: bytes) -> Iterator[_Found]:
    for kind, literals, rest in _TOKENS:
        for match in _matches(literals, rest, data):
            yield *match.span(), kind, _is_varied(match[0])
    if _JWT_SIGN in data:
        for match in re.finditer(_JWT, data):
            if match[1]:
                yield *match.span(), "jwt", True
    if _KEY_SIGN in data:
        for match in re.finditer(_PRIVATE_KEY, data):
            yield *match.span(), "private-key", True


def _announced(data: bytes) -> Iterator[_Found]:
    lower = data.lower()
    for kind, literals, rest in _ANNOUNCED:
        for match in _matches(literals, rest, lower):
            start, end = match.span(match.lastindex or 0)
            value = data[start:end]
            if re.match(_REFERENCE, value):
                continue
            if match.lastgroup == "bare" and _is_code(value, before=data[start - 1 : start]):
                continue
            shortest = 10 if kind == "url-credentials" or match[0].startswith(b"pass") else 16
            sure = len(value) >= shortest and _is_random(value)
            if sure and match[0].startswith(b"token"):
                sure = not re.search(_CURSOR, lower[max(0, match.start() - 16) : match.start()])
            yield start, end, kind, sure


def _is_code(value: bytes, before: bytes) -> bool:
    """Whether an unquoted value is an expression, a type, or the next word of a sentence."""
    word = value.rstrip(b".:)")
    if before != b"=" and (word.isalpha() or word.endswith((b"Key", b"Token", b"Secret"))):
        return True
    return re.match(_CODE, value) is not None


def _is_varied(value: bytes) -> bool:
    return len(set(value[-16:])) >= 6 and not re.search(_PLACEHOLDER, value)


def _is_random(value: bytes) -> bool:
    """Whether letters and digits mix as they do in a generated value, and not in a name or id."""
    if not _is_varied(value) or re.fullmatch(_IDENTIFIER, value):
        return False
    return len(re.findall(rb"\d[A-Za-z]", value[:256])) >= 2
