"""How a host's shell finds this hpp, in a line that can be committed for a whole team."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence

from hpp.errors import refuse

# Gemini CLI fills $HOME in before a shell sees the line, so no escape would be safe everywhere.
_PLAIN = re.compile(r'(\$HOME)?/[^"$`\\:\n]*')


def this_one() -> str:
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    for path in (sys.argv[0], *(f"{sysconfig.get_path('scripts', s)}/hpp" for s in schemes)):
        if os.path.basename(path) == "hpp" and shutil.which(os.path.abspath(path)):
            return os.path.abspath(path)
    message = "this hpp has no `hpp` command of its own that a hook could start"
    raise refuse("not-installed", message, "pipx install PATH_OR_URL_OF_HPP")


def folders(known: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """The known folders if they lead to this hpp, and else with its own folder first."""
    program, home = this_one(), environment.get("HOME", "").rstrip("/")
    found = shutil.which("hpp", path=":".join(each.replace("$HOME", home) for each in known))
    if found and os.path.samefile(found, program):
        return list(known)
    own = os.path.dirname(program)
    if home and own.startswith(f"{home}/"):
        own = "$HOME" + own.removeprefix(home)
    return [own, *(each for each in known if each != own)]


def search_path(folders: Sequence[str]) -> str:
    """An assignment to put before the command. Login shells and IDEs have a PATH of their own."""
    for folder in folders:
        if not _PLAIN.fullmatch(folder):
            message = f"a hook's command line cannot name the folder {folder!r}"
            raise refuse("odd-folder", message, "pipx install PATH_OR_URL_OF_HPP")
    return f'PATH="{":".join([*folders, "$PATH"])}"'
