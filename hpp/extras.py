"""Commands that need libraries which hpp does not install by default."""

import shlex
import sys
from importlib import util

from hpp.errors import refuse


def require_extra(command: str, extra: str, *modules: str) -> None:
    if missing := [name for name in modules if not util.find_spec(name)]:
        message = f"`{command}` needs the extra `{extra}`: {', '.join(missing)} is not installed"
        raise refuse("missing-extra", message, install_command(extra))


def install_command(extra: str) -> str:
    """Names the libraries themselves, so that it works wherever hpp was installed from."""
    from importlib import metadata

    rows = (each.partition(";") for each in metadata.requires("hpp-harness") or ())
    needs = [name.strip() for name, _, marker in rows if marker.strip(" '\"").endswith(extra)]
    # An environment that uv made has no pip.
    if util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *needs])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *needs])
