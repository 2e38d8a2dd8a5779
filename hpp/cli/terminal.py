"""Talking with the person at the terminal. Questions go to stderr, so stdout stays the answer."""

import codecs
import re
import sys
import warnings
from collections.abc import Callable

from hpp import text


def tell(words: str) -> None:
    print(words, file=sys.stderr, flush=True)


def agrees(question: str, *, default: bool = False) -> bool:
    """No answer at all is a no."""
    print(
        text.line(question), "[Y/n]" if default else "[y/N]", end=" ", file=sys.stderr, flush=True
    )
    answer = sys.stdin.readline()
    if not answer:
        tell("")
    return answer.strip().casefold() in ("y", "yes") or (default and answer in ("\n", "\r\n"))


def passphrase(prompt: str) -> str:
    import getpass

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", getpass.GetPassWarning)
        try:
            return getpass.getpass(text.line(prompt))
        except EOFError:
            return ""


def live_output(as_json: bool) -> Callable[[bytes], None]:
    """Passes a program's output on as it comes, less the sequences that could steer a terminal."""
    stream = sys.stderr if as_json else sys.stdout
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    steering = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")

    def show(chunk: bytes) -> None:
        stream.write(steering.sub("", decoder.decode(chunk)))
        stream.flush()

    return show
