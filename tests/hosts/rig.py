"""The real Claude Code, Codex and Gemini CLIs, cut off from everything but a scripted model.

    pytestmark = pytest.mark.slow

    def test_it(rig):                       # the fixture is in tests/hosts/conftest.py
        shop = Shop.create(rig.folder)      # not under /tmp, where Codex's sandbox may write
        rig.model.script = steps(Shell("touch made"), Say("DONE"))
        done = rig.agent("codex", "Make it", shop.top)          # a headless maker
        done = rig.run(["hpp", "run"], shop.top)                # or a program that starts them
        assert "Make it" in rig.model.requests[0].text

A script is any function from a `model.Request` to a `Say`, `Shell`, `Write`, `Tool` or `Fail`.
`rig.run` is the only way to start a CLI. It gives an environment built from nothing, with a scratch
HOME, dummy keys, and a PATH that holds hpp, the three CLIs and a few tools, in a network namespace
that has only loopback. It needs Linux with user namespaces, `unshare`, `nsenter`, Node and npm.

Codex's mock provider is in the scratch HOME's config.toml. With `--ignore-user-config`, add
`rig.codex_provider`. Gemini needs `-m`. The CLIs are installed once, into $HPP_TEST_HOSTS.
"""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.hosts.model import Model

FOLDER = Path(os.environ.get("HPP_TEST_HOSTS", "/var/tmp/hpp-hosts"))
PACKAGES = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@openai/codex": "0.177.4",
    "@google/gemini-cli": "0.72.0",
}
MAKERS = {
    "claude-code": "claude -p --output-format json --permission-mode acceptEdits"
    " --allowedTools Bash",
    "codex": "codex exec --json -s workspace-write -c approval_policy=never -",
    "gemini": "gemini -o json -m gemini-2.5-pro --approval-mode yolo",
}

_MACHINE_PATH = os.environ["PATH"]
_TOOLS = """
    node git sh bash env cat cp mv rm ln ls mkdir touch chmod test true false echo printf sleep head
    tail grep sed tr sort cut wc id ps pgrep setsid uname basename dirname readlink which bwrap
"""
# Runs inside the new namespace: raises loopback, hands a listening socket out, and stays.
_KEEPER = """
import fcntl, socket, struct, sys
SET_FLAGS, UP = 0x8914, 1
listener = socket.socket()
fcntl.ioctl(listener, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
assert [name for _, name in socket.if_nameindex()] == ["lo"]
listener.bind(("127.0.0.1", 0))
listener.listen(64)
line = socket.socket(fileno=0)
socket.send_fds(line, [b"."], [listener.fileno()])
line.recv(1)
"""


def install(environment, packages=PACKAGES, folder=FOLDER):
    """Install the pinned CLIs unless they are there. `environment` is for npm alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if any(_installed(folder, name) != version for name, version in packages.items()):
            wanted = [f"{name}@{version}" for name, version in packages.items()]
            npm = ["npm", "install", "--prefix", str(folder), "--no-audit", "--no-fund", *wanted]
            subprocess.run(npm, env=environment, check=True, capture_output=True)


def _installed(folder, name):
    path = folder / "node_modules" / name / "package.json"
    return path.exists() and json.loads(path.read_text())["version"]


def _tool(name):
    return shutil.which(name, path=_MACHINE_PATH)


class Rig:
    def __init__(self, folder):
        self.folder, self.home = Path(folder), Path(folder) / "home"
        self._line, far_end = socket.socketpair()
        with far_end:
            unshare = [_tool("unshare"), "--user", "--map-root-user", "--net"]
            self._keeper = subprocess.Popen(
                [*unshare, sys.executable, "-c", _KEEPER], stdin=far_end
            )
        _, sockets, _, _ = socket.recv_fds(self._line, 1, 1)
        assert sockets, "no network namespace could be made, so no CLI is started"
        self.model = Model(socket.socket(fileno=sockets[0]))
        self._codex = {
            "model_provider": '"mock"',
            "check_for_update_on_startup": "false",
            "analytics.enabled": "false",
            "model_providers.mock.name": '"mock"',
            "model_providers.mock.base_url": f'"{self.model.url}/v1"',
            "model_providers.mock.env_key": '"MOCK_KEY"',
            "model_providers.mock.wire_api": '"responses"',
        }
        self.codex_provider = [
            word for key, value in self._codex.items() for word in ("-c", f"{key}={value}")
        ]
        self._furnish()
        self.environment = {
            "HOME": str(self.home),
            "PATH": str(self.folder / "bin"),
            "SHELL": _tool("bash"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "MOCK_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def _furnish(self):
        programs = {name: _tool(name) for name in _TOOLS.split()}
        programs["hpp"] = Path(sys.executable).parent / "hpp"
        for name in ("claude", "codex", "gemini"):
            programs[name] = FOLDER / "node_modules/.bin" / name
        (self.folder / "bin").mkdir()
        for name, target in programs.items():
            if target:
                (self.folder / "bin" / name).symlink_to(target)
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        for path, content in {
            ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n",
            # Codex runs a login shell, and the system's profile would put the machine's PATH back.
            ".bash_profile": f"PATH={self.folder}/bin\n",
            ".codex/config.toml": "".join(f"{k} = {v}\n" for k, v in self._codex.items()),
            ".gemini/settings.json": json.dumps(gemini),
        }.items():
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            (self.home / path).write_text(content)

    def trust_in_codex(self, project):
        """Trust a project's .codex folder. Its hooks need trust of their own."""
        with open(self.home / ".codex/config.toml", "a") as config:
            config.write(f'[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n')

    def run(self, argv, cwd, *, input="", env=None, timeout=180):
        enter = [_tool("nsenter"), "--target", str(self._keeper.pid), "--user", "--net"]
        with subprocess.Popen(
            [*enter, "--preserve-credentials", "--", *map(str, argv)],
            cwd=cwd,
            env=self.environment | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def agent(self, host, prompt, cwd, *flags, env=None):
        return self.run([*MAKERS[host].split(), *flags], cwd, input=prompt, env=env)

    def close(self):
        self.model.shutdown()
        self.model.server_close()
        self._line.close()
        self._keeper.wait()
