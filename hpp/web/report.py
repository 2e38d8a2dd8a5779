"""The dashboard as one file, which needs no server and no script."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from hpp.app.assessor import Assessor
from hpp.app.atlas import Atlas
from hpp.app.flow_views import list_runs
from hpp.app.project import Project
from hpp.errors import Refusal
from hpp.protocol.ledger import item_named
from hpp.web.rendering import assets, render
from hpp.web.site import MOST_RUNS, Site, name_of


class Report(NamedTuple):
    html: str
    items: int
    # Items that are in the work graph and have no page.
    left_out: int


def report(
    project: Project, *, results: Sequence[str] = (), items: Sequence[str] = (), most: int
) -> Report:
    """The named items get pages or, with none named, the `most` that are of most interest."""
    atlas = Atlas()
    nodes = [node for wave in atlas.waves(project, ()) for node in wave["items"]]
    ranked = [
        *(node for node in nodes if node["state"] == "active"),
        *(node for node in reversed(nodes) if node["state"] == "verified"),
        *nodes,
    ]
    with project.log.read() as ledger:
        named = [item_named(ledger, name).id for name in items]
    chosen = dict.fromkeys(named or list(dict.fromkeys(node["id"] for node in ranked))[:most])
    site = Site(results, chosen, Assessor(project))
    site.atlas = atlas
    # These come first: they need the survey of a lane, and the others only what it showed.
    pages = {f"item/{name}": _or_refusal(site, site.item, project, name) for name in chosen}
    for run in list_runs(project)["runs"][:MOST_RUNS]:
        pages[f"run/{run['id']}"] = _or_refusal(site, site.run, project, run["id"])
    pages |= {"work": site.work(project), "runs": site.runs(project)}
    # The style sheet shows the last page when the address names none.
    pages |= {"benchmark": site.benchmark(project), "board": site.board(project)}
    left_out = len(nodes) - len(chosen)
    about = {"name": name_of(project), "time": datetime.now(UTC).isoformat(), "left_out": left_out}
    return Report(render("shell", pages=pages, about=about, **assets()), len(chosen), left_out)


def _or_refusal(
    site: Site, page: Callable[[Project, str], str], project: Project, name: str
) -> str:
    """One page that cannot be made must not cost the report all the others."""
    try:
        return page(project, name)
    except Refusal as refusal:
        return site.refusal(refusal)
