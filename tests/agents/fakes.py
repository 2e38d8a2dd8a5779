"""Declaring `fake.py` as an agent of each transport."""

import json
import sys
from pathlib import Path

MODELS = {
    "claude-code": "claude-opus-4-1",
    "codex": "gpt-5",
    "gemini": "gemini-2.5-pro",
    "acp": "qwen3-coder",
    "command": "deepseek-v3",
}


def argv(transport):
    script = Path(__file__).with_name("fake.py")
    return sys.executable, "-IS", str(script), transport.removesuffix("-code")


def declared(*transports, options=""):
    """For hpp.toml. Each agent is named after its transport."""
    return "".join(
        f'[agents.{name}]\ntransport = "{name}"\nmodel = "{MODELS[name]}"\n'
        f"run = {json.dumps(argv(name))}\n{options}"
        for name in transports
    )


MANUAL = '[agents.web]\ntransport = "manual"\nmodel = "kimi-k2"\n'
