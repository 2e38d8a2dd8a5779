"""Which program an agent is, found without asking a model anything."""

import hashlib
import os
import shutil
from collections.abc import Mapping

from hpp.agents import launch, listening
from hpp.agents.contract import Request
from hpp.protocol.agents import Agent
from hpp.protocol.turns import Program
from hpp.secrets import scrub

_VERSION_SECONDS = 30


def path_of(agent: Agent, folder: str, environment: Mapping[str, str]) -> str:
    """The file that a turn in this folder would start. Empty if there is none."""
    name = agent.run[0] if agent.run else launch.PROGRAMS.get(agent.transport, "")
    wanted = os.path.join(folder, name) if "/" in name else name
    found = shutil.which(wanted, path=os.pathsep.join(os.get_exec_path(environment)))
    return os.path.realpath(found) if found else ""


def program_of(agent: Agent, folder: str, environment: Mapping[str, str]) -> Program:
    """Only a host is asked for its version: another program might take the flag for a task."""
    try:
        with open(path := path_of(agent, folder, environment), "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return Program()
    if agent.transport not in launch.PROGRAMS:
        return Program(path, digest)
    out = listening.Whole()
    request = Request("", folder, environment, True, _VERSION_SECONDS)
    ended, _ = listening.run([*launch.split_run(agent)[0], "--version"], request, out.add)
    version = scrub(out.text.strip().partition("\n")[0])[:100] if ended.exit_code == 0 else ""
    return Program(path, digest, version)
