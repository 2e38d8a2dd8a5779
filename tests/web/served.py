"""A running `hpp serve`, and a repository with something on every page."""

import http.client
import json
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.app.scripted import Crew, says

# Markup, Mermaid, a template, terminal escapes and a right-to-left override.
NASTY = (
    '"><img src=x onerror=alert(1)></pre></script><script>alert(2)</script> a --> b["x"]'
    " {{7*7}} \x1b[2J\x1b]0;title\x07 \u202e end"
)


class Answer(NamedTuple):
    status: int
    text: str
    headers: object

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def refusal(self):
        return self.status, *(each["code"] for each in self.json["unmet"])


class Served:
    def __init__(self, shop, *args, env=None):
        self.process = shop.spawn("serve", "--port", 0, "--json", *args, env=env)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        said = json.loads(line)
        self.url, self.token, self.link = said["url"], said["token"], said["link"]
        self.port = urlsplit(self.url).port

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.communicate(timeout=20) == ("", "")

    def get(self, path, method="GET", **headers):
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        line = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            line.request(method, path, headers={k: v for k, v in headers.items() if v is not None})
            response = line.getresponse()
            return Answer(response.status, response.read().decode(), response.headers)
        finally:
            line.close()

    def page(self, path):
        answer = self.get(f"/page/{path}")
        assert answer.status == 200, answer
        return Page(answer.text)


class Page(HTMLParser):
    """`text` is what a person could read, and `tags` every element with its attributes."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self._parts = html, [], []
        self.feed(html)
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if not self.tags or self.tags[-1][0] not in ("script", "style"):
            self._parts.append(data)

    @property
    def cards(self):
        return [found["data-key"] for _, found in self.tags if "card" in found.get("class", "")]


def nasty_shop(folder):
    """NASTY is a title, a criterion, a file, its name, output, a finding and what agents say."""
    crew = Crew(folder, files={"check.sh": "cat shop/*img*\n"})
    shop, finding = crew.shop, dict.fromkeys(("claim", "file", "fix"), NASTY)
    shop.ok("work", "add", "A", "--title", NASTY, "--accept", NASTY)
    shop.ok("start", "A", "--model", "opus")
    shop.write("shop/" + NASTY.replace("/", ""), f"{NASTY}\n")
    shop.ok("evidence", "run", "A")
    crew.script(checker=says(f"{NASTY}\n{json.dumps({'verdict': 'fail', 'findings': [finding]})}"))
    shop.hpp("review", "A", "--agent", "checker")
    shop.ok("dispatch", NASTY, "--agent", "checker", "--read-only")
    shop.ok("worker", "checker", "--once")
    flow = {"steps": [{"id": "ask", "agent": "checker", "prompt": "Well?"}]}
    (folder / "ask.json").write_text(json.dumps(flow))
    return shop, shop.ok("flow", "run", folder / "ask.json")["id"]
