"""An agent session at one place, as a hook sees it. Imported before every tool call."""

from __future__ import annotations

import json
import os
from functools import cache, cached_property

from hpp import data, text
from hpp.app.outlook import outlook
from hpp.policy.decision import Setting
from hpp.repo.locate import Worktree, branch, locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

    from hpp.app.outlook import Outlook, Post
    from hpp.app.project import Project


@cache
def manifest(name: str) -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads(data.read(f"manifest/{name}.json"))
    return loaded


def quoted(words: str, most: int = 500) -> str:
    """Someone's words as one string in a prompt, where they cannot pass for hpp's own lines."""
    cut = words if len(words) <= most else f"{words[:most]}..."
    return text.line(json.dumps(cut, ensure_ascii=False))


def worktree_of(path: str) -> Worktree | None:
    """The worktree that holds a path, which need not exist yet."""
    from hpp.errors import Refusal

    while not os.path.isdir(path):
        path = os.path.dirname(path)
    try:
        return locate(path)
    except Refusal:
        return None


class Place:
    """A working folder, in a repository or not."""

    def __init__(self, cwd: str) -> None:
        self.cwd = os.path.abspath(cwd)
        self.here = worktree_of(self.cwd)

    @cached_property
    def outlook(self) -> Outlook | None:
        return outlook(self.here) if self.here else None

    def setting(self) -> Setting:
        here, found = self.here, self.outlook
        return Setting(
            cwd=self.cwd,
            top=here.top if here else None,
            store=here.store if here else None,
            branch=branch(here) if here else None,
            target=found["target"] if found else None,
            additions=found["policy"] if found else None,
        )


class Visit(Place):
    """`duties` are those of manifest/duties.json that the installed modules ask for."""

    def __init__(
        self,
        cwd: str,
        host: str,
        session_id: str,
        model: str,
        duties: Collection[str],
        environment: Mapping[str, str],
    ) -> None:
        super().__init__(cwd)
        self.host, self.duties = manifest("hosts")[host], duties
        self.session = f"{host}:{session_id}"
        self.model = model or environment.get("HPP_MODEL", "")
        self.lane = environment.get("HPP_LANE", "")
        # An agent that hpp started is shown only what its turn records.
        self.started_by_hpp = bool(environment.get("HPP_TURN"))
        self.may_make = environment.get("HPP_ROLE", "maker") == "maker"
        self._marks = {self.host["markers"][0]: "1", self.host["session_ids"][0]: session_id}

    def project(self, worktree: Worktree | None = None) -> Project:
        """As this session alone: its host may itself have been started from another's shell."""
        from hpp.app.project import Project

        worktree = worktree or self.here
        assert worktree
        return Project(worktree.top, {**self._marks, "HPP_LANE": self.lane}, waits=False)

    def option(self, name: str, default: Any) -> Any:
        return self.outlook["hooks"].get(name, default) if self.outlook else default

    @property
    def enforcing(self) -> bool:
        return bool(self.option("mode", "enforce") == "enforce")

    @property
    def posts(self) -> list[Post]:
        return self.outlook["posts"] if self.outlook else []

    def post_in(self, worktree: Worktree | None) -> Post | None:
        return next((p for p in self.posts if worktree and p["worktree"] == worktree.name), None)

    def is_noted(self, post: Post) -> bool:
        """Whether the log has this very session, with its model, as a maker that may write."""
        models = post["writers"].get(self.session, [])
        return self.model in models if self.model else bool(models)

    def own_posts(self) -> list[Post]:
        return [post for post in self.posts if self.may_make and self._owns(post)]

    def _owns(self, post: Post) -> bool:
        """Gemini's shell has no session id, so what it starts belongs to a session with none."""
        nameless = self.session.partition(":")[0] + ":"
        if self.session in post["writers"]:
            return True
        if post is not self.post_in(self.here):
            return False
        if nameless in post["writers"] or self.lane == post["lane"]:
            return True
        return not post["claimed"] and not self.lane and post["family"] in ("", self.family)

    @property
    def family(self) -> str:
        from hpp.protocol.families import known_family

        return known_family(self.model) or str(self.host["family"])
