"""Programs that talk to other machines. Fetching is allowed, and so is anything on loopback."""

from __future__ import annotations

from hpp.policy import programs
from hpp.policy.tables import names
from hpp.policy.unknown import FETCHED, MARKS, UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.policy.call import Call

_READING = ("GET", "HEAD", "OPTIONS")


def _loopback(address: str) -> bool:
    scheme, marker, rest = address.partition("://")
    authority = rest if marker and scheme.isalpha() else address
    for end in "/?#":
        authority = authority.partition(end)[0]
    authority = authority.rpartition("@")[2].lower()
    host = authority.partition(":")[0]
    if host.startswith("127.") and not host.strip("0123456789."):
        return True
    local = host in ("localhost", "0.0.0.0") or host.endswith(".localhost")
    return local or authority.startswith(("[::1]", ":"))


def _send(call: Call, addresses: list[str]) -> None:
    if not all(map(_loopback, addresses)):
        call.report("external-send")


def http(call: Call) -> str:
    """curl and wget."""
    options, entry = call.options, call.entry
    urls = call.operands + options.values("url")
    changes = any(each.upper() not in _READING for each in options.values("method"))
    sends = options.has(*names(entry, "sends")) and not options.has("get")
    if (changes or sends) and not options.has("unix-socket"):
        _send(call, urls or [UNKNOWN])
    saved = options.values("output")
    if not saved and (entry.get("saves") or options.has("remote-name")):
        saved = [url.partition("?")[0].rpartition("/")[2] for url in urls]
    for name in saved:
        if name and name != "-":
            call.shell.write(name, FETCHED)
    return FETCHED


def httpie(call: Call) -> str:
    words, method = call.operands, ""
    if len(words) > 1 and words[0].isalpha() and words[0].upper() in names(call.entry, "methods"):
        method, *words = words
    fields = any("==" not in word and ("=" in word or "@" in word) for word in words[1:])
    if fields or call.stdin or (method and method.upper() not in _READING):
        _send(call, words[:1])
    return FETCHED


def _remote(word: str) -> bool:
    place, colon, _ = word.partition(":")
    return bool(colon and place) and "/" not in place


def transfer(call: Call) -> str:
    """scp, rsync and cloud copies: the last operand is where the files go."""
    if len(call.operands) < 2:
        return UNKNOWN
    *sources, destination = call.operands
    for source in sources:
        call.touch(source, "search")
    if _remote(destination):
        _send(call, [destination])
    else:
        call.touch(destination, "write")
    if any(name.startswith("del") for name in call.options.given):
        call.delete(UNKNOWN if _remote(destination) else destination, recursive=True)
    return FETCHED


def socket(call: Call) -> str:
    """nc and its kin, which send whatever they are given."""
    hosts = [word for word in call.operands if not word.strip(MARKS).isdigit()]
    _send(call, hosts[:1])
    return FETCHED


def ssh(call: Call) -> str:
    if len(call.operands) == 1:
        call.operands.append("sh")
    if call.stdin and call.operands[1:2] not in (["sh"], ["bash"]):
        _send(call, call.operands[:1])
    programs.unwrap(call)
    return FETCHED


def api(call: Call) -> str:
    """`gh api`, which posts once it has a field. GraphQL queries travel that way too."""
    methods = [each.upper() for each in call.options.values("method")]
    query = call.operands == ["graphql"] and not any("mutation" in w for w in call.arguments)
    posts = call.options.has("field", "raw-field", "input") and not query
    if methods[-1] not in _READING if methods else posts:
        call.report("external-send")
    return FETCHED
