"""Agents that are shell scripts, which a test rewrites as it goes."""

import json

from tests.shop import Shop

PASS = 'echo \'{"verdict": "pass", "findings": []}\''
# Writes a file named after its item.
MAKE = 'echo "made = 1" > "shop/${HPP_LANE#maker-}.py"; echo done'


def says(text):
    return f"cat <<'END'\n{text}\nEND"


class Crew:
    """A shop with a maker and a checker. Each call is noted, with its prompt, outside the shop."""

    def __init__(self, folder, *, config="", checker_options="", **options):
        self.folder = folder
        agents = "".join(
            f'[agents.{role}]\nrun = ["sh", "{folder}/{role}.sh"]\nmodel = "{model}"\n'
            f'roles = ["{role}"]\n'
            for role, model in (("maker", "claude-opus-4-1"), ("checker", "gpt-5"))
        )
        self.shop = Shop.create(folder, config=agents + checker_options + config, **options)
        (folder / "calls").touch()
        self.script(maker=MAKE, checker=PASS)

    def script(self, **scripts):
        for role, body in scripts.items():
            noting = (
                f'P={self.folder}/$HPP_TURN; cat > $P; echo "$HPP_LANE $P" >> {self.folder}/calls'
            )
            (self.folder / f"{role}.sh").write_text(f"{noting}\n{body}\n")

    def calls(self):
        return [line.split()[0] for line in (self.folder / "calls").read_text().splitlines()]

    def prompts(self, lane):
        rows = map(str.split, (self.folder / "calls").read_text().splitlines())
        return [(self.folder / path).read_text() for name, path in rows if name == lane]

    def spec(self, **items):
        rows = [{"id": name, "title": f"Do {name}", **fields} for name, fields in items.items()]
        (self.folder / "spec.json").write_text(json.dumps({"work": rows}))
        return self.folder / "spec.json"

    def run(self, *args):
        """The exit code, and each item's outcome."""
        result = self.shop.hpp("run", *args, "--json")
        self.last = result.json
        return result.code, {each["id"]: each["outcome"] for each in self.last.get("items", [])}
