"""A shop with agents of three families. They are shell scripts, which a test can rewrite."""

import json
import os
import signal
import sys

from tests.shop import Shop, wait_for

MODELS = {"ant": "claude-opus-4-1", "gem": "gemini-2.5-pro", "oai": "gpt-5"}
WORDS = "I read every line of the change and tried the edge cases that it touches"


def verdict(said="pass", *findings):
    return json.dumps({"verdict": said, "findings": findings})


def says(ending=""):
    """No two answers are alike."""
    return f"echo \"{WORDS}, as $HPP_AGENT in $HPP_TURN.\"; cat <<'END'\n{ending}\nEND\n"


def vote(position, *refs):
    claims = [{"kind": "fact", "text": "so it says", "refs": refs}] if refs else []
    return says(json.dumps({"position": position, "claims": claims}))


def ruling(choice, **more):
    reasons = {"rationale": "it is simpler", "steelman": "it is slower", "would_change_if": "load"}
    return says(json.dumps({"choice": choice, **reasons, **more}))


def by_prompt(otherwise, cases):
    """A script that runs the first of `cases` whose key is in its prompt."""
    branches = (
        f"if grep -q '{words}' $P; then\n{body}\nexit; fi\n" for words, body in cases.items()
    )
    return "".join(branches) + otherwise


class Party:
    def __init__(self, folder, models=MODELS, options="", **shop):
        self.folder, self.names = folder, list(models)
        agents = "".join(
            f'[agents.{name}]\nrun = ["sh", "{folder}/{name}.sh"]\nmodel = "{model}"\n{options}'
            for name, model in models.items()
        )
        self.shop = Shop.create(folder, config=agents, **shop)
        (folder / "calls").touch()
        self.script(says(verdict()))

    def script(self, everyone=None, **own):
        noting = f'P={self.folder}/$HPP_TURN; cat > $P; echo "$HPP_AGENT $P" >> {self.folder}/calls'
        for name, body in (dict.fromkeys(self.names if everyone else (), everyone) | own).items():
            (self.folder / f"{name}.sh").write_text(f"{noting}\n{body}\n")

    def calls(self):
        return [line.split()[0] for line in (self.folder / "calls").read_text().splitlines()]

    def prompts(self, agent=None):
        rows = map(str.split, (self.folder / "calls").read_text().splitlines())
        return [(self.folder / path).read_text() for name, path in rows if agent in (None, name)]

    def file(self, name, content):
        """Outside the repository."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(
            content if isinstance(content, str) else json.dumps(content)
        )
        return self.folder / name

    def flow(self, *steps, **top):
        return self.file("flow.json", {"steps": steps, **top})

    def hpp(self, *args):
        """A run, whose exit code has to agree with its `ok`."""
        result = self.shop.hpp(*args, "--json")
        assert result.code == int(not result.json.get("ok", "refused")), result
        assert "ok" in result.json, result
        return result.json

    def run(self, *args):
        return self.hpp("flow", "run", *args)

    def resume(self, *args):
        return self.hpp("flow", "resume", *args)

    def kill_at(self, calls, *args):
        """Start a command, and kill -9 it once its agents have been called so often."""
        running = self.shop.spawn(*args, start_new_session=True)
        wait_for(lambda: len(self.calls()) >= calls)
        status = self.shop.ok("flow", "status")
        os.killpg(running.pid, signal.SIGKILL)
        running.communicate()
        return status


def turns(run):
    return {turn["key"]: turn for step in run["steps"] for turn in step["turns"]}


def statuses(run):
    return {step["id"]: step["status"] for step in run["steps"]}


def codes(run, gate=None):
    return [each["code"] for each in (run["gates"][gate] if gate else run)["unmet"]]


def python(code):
    return [sys.executable, "-S", "-c", code]
