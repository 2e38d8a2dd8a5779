"""Finding and reading skills, for agents whose host does not load them by itself."""

import glob
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from hpp import text
from hpp.app.modules import available
from hpp.app.project import Project
from hpp.errors import Refusal, refuse
from hpp.formats import documents, front_matter
from hpp.formats.front_matter import Page
from hpp.install.hosts import FOLDERS
from hpp.secrets import scrub

_WEIGHTS = {"name": 5, "description": 3, "body": 1}


class _Skill(NamedTuple):
    name: str
    # Empty for a project's own.
    module: str
    folder: str
    page: Page

    def summary(self) -> dict[str, Any]:
        description = scrub(self.page.text("description"))
        return {"name": self.name, "module": self.module, "description": description}


def search_skills(project: Project, query: str = "", limit: int = 10) -> dict[str, Any]:
    """Best first. A word counts for more in a name or description, and the rarer it is."""
    skills, asked = list(_skills(project).values()), _words(query)
    weights = [_weights(skill) for skill in skills]
    rarity = {
        w: math.log(1 + len(skills) / max(1, sum(w in each for each in weights))) for w in asked
    }
    rows = [
        {**skill.summary(), "score": round(sum(weight[w] * rarity[w] for w in sorted(asked)), 3)}
        for skill, weight in zip(skills, weights, strict=True)
    ]
    found = [row for row in rows if row["score"] or not query.strip()]
    return {"skills": sorted(found, key=lambda row: -row["score"])[: max(limit, 0)]}


def load_skill(project: Project, name: str) -> dict[str, Any]:
    skills = _skills(project)
    if not (skill := skills.get(name.strip().lower())):
        message = f"there is no skill {name!r}{text.suggestion(name, tuple(skills))}"
        raise refuse("unknown-skill", message, "hpp module list")
    beside = glob.glob(f"{glob.escape(skill.folder)}/**", recursive=True)
    files = sorted(
        path for path in beside if os.path.isfile(path) and not path.endswith("/SKILL.md")
    )
    return {**skill.summary(), "text": scrub(skill.page.body), "files": files}


def _words(words: str) -> set[str]:
    return {
        re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", w) for w in re.findall(r"\w+", words.casefold())
    }


def _weights(skill: _Skill) -> Counter[str]:
    parts = {
        "name": skill.name,
        "description": skill.page.text("description"),
        "body": skill.page.body,
    }
    return Counter(w for part, words in parts.items() for w in [*_words(words)] * _WEIGHTS[part])


def _skills(project: Project) -> dict[str, _Skill]:
    """A project's copy of a module's skill is the one that counts, since it may be edited."""
    found = {
        name: _Skill(name, module.name, f"{module.source}/skills/{name}", module.page(path))
        for module in available(project.here.top)
        for name, path in module.paths("skills").items()
    }
    for skill in _own(project.here.top):
        found[skill.name] = skill._replace(module=found.get(skill.name, skill).module)
    return found


def _own(top: str) -> Iterator[_Skill]:
    """One that is broken, or that a link takes out of the project, is passed over."""
    for host_folder in reversed(FOLDERS):
        for path in sorted(glob.glob(f"{glob.escape(top)}/{host_folder}/skills/*/SKILL.md")):
            if os.path.realpath(path).startswith(f"{top}/") and os.path.isfile(path):
                with suppress(Refusal):
                    page = front_matter.parse(documents.read_text(path).encode(), path)
                    folder = os.path.dirname(path)
                    yield _Skill(os.path.basename(folder).lower(), "", folder, page)
