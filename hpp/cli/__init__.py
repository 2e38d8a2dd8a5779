"""The command line. Only this package prints or exits."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.app.witness import Witness

_REMEMBERED = ("status", "resume")
_BEFORE_EVERY_TOOL = ("hook", "policy")


def main() -> int:
    argv = sys.argv[1:]
    witness = _answer_from_memory(argv) if argv and argv[0] in _REMEMBERED else None
    if argv and argv[0] in _BEFORE_EVERY_TOOL:
        from hpp.cli.quick import answer

        if (code := answer(argv)) is not None:
            os._exit(code)
    import gc

    # Looking for cycles among the modules, as they load and again at exit, is a tenth of a command.
    gc.set_threshold(100_000)
    from hpp.cli.dispatch import dispatch

    code = dispatch(argv, witness)
    gc.freeze()
    return code


def screen() -> tuple[int, bool]:
    """The width to fit, 0 in a pipe, and whether to use colour."""
    try:
        width = os.get_terminal_size(sys.stdout.fileno()).columns or 80
    except (OSError, ValueError):
        return 0, False
    return width, not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def question(argv: list[str]) -> str:
    """Everything besides the repository that the printed answer depends on."""
    return repr((argv, screen(), sys.stdout.encoding))


def _answer_from_memory(argv: list[str]) -> "Witness | None":
    """Print what these very arguments printed last time and exit, if that still holds.

    If it does not, this gives what was looked at to find that out.
    """
    from hpp.app.witness import Witness
    from hpp.repo.locate import locate

    try:
        witness = Witness(locate("."))
        known = witness.recall(question(argv))
        if isinstance(known, str):
            sys.stdout.buffer.write(known.encode(sys.stdout.encoding, "backslashreplace"))
            sys.stdout.buffer.flush()
            # Nothing is open, and tearing the interpreter down would take a tenth of the time.
            os._exit(0)
    except Exception:
        # The slow way meets the same trouble, and explains it.
        return None
    return witness
