"""The scope gate: who may start an item."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from hpp import app
from hpp.errors import Refusal

from .. import stages
from ..control import control
from ..scratch import THIRD, WORK, Repo, expect


@control("item-held", at=stages.started)
def held_item(repo: Repo, wrong: bool) -> None:
    """An item cannot be taken from a lane that still has its lease."""
    if not wrong:
        app.release_lane(repo.person, "one")
    repo.start("A")


@control("item-held", at=stages.planned)
def simultaneous_claims(repo: Repo, wrong: bool) -> None:
    """Of two claims at one moment, exactly one wins an item; claims of two items both land."""
    together = Barrier(2)

    def claim(item: str, lane: str) -> None:
        with app.Project(repo.top, {}) as project:
            together.wait()
            app.start(project, item, model=THIRD, lane=lane)

    with ThreadPoolExecutor(2) as pool:
        claims = [pool.submit(claim, *each) for each in [("A", "x"), ("A" if wrong else "B", "y")]]
    lost = [error for each in claims if (error := each.exception())]
    expect(len(lost) < 2 and all(isinstance(e, Refusal) for e in lost), f"one claim wins: {lost}")
    expect(app.verify_log(repo.person)["status"] == "intact", "the log is intact")
    if lost:
        raise lost[0]


@control("item-closed", at=stages.planned)
def start_cancelled(repo: Repo, wrong: bool) -> None:
    """A cancelled item cannot be started."""
    app.cancel_work(repo.person, "A" if wrong else "B")
    repo.start("A")


@control("scope-reserved", at=stages.lane_started)
def lane_collision(repo: Repo, wrong: bool) -> None:
    """A live lane's `src` keeps others out of `src/api`; a dead lane's does not."""
    app.edit_work(repo.person, "B", scope=["src/api"])
    if not wrong:
        app.release_lane(repo.person, "one")
    repo.start("B")


@control("earlier-item-uncommitted", at=stages.started)
def stacking_on_loose_work(repo: Repo, wrong: bool) -> None:
    """A second item cannot start on top of the first one's uncommitted work."""
    if not wrong:
        repo.commit()
    repo.start("B", "one")


@control("dependency-ended", at=stages.committed)
def cancelled_dependency(repo: Repo, wrong: bool) -> None:
    """An item cannot start after one that was cancelled."""
    app.cancel_work(repo.person, "A" if wrong else "B")
    repo.start("C")


@control("dependency-unchecked", at=stages.committed)
def unchecked_dependency(repo: Repo, wrong: bool) -> None:
    """An item cannot start before its dependency is checked."""
    if wrong:
        repo.given(lambda: repo.judge("fail"))
    repo.start("C")


@control("dependency-not-in-base", at=stages.lane_checked)
def dependency_elsewhere(repo: Repo, wrong: bool) -> None:
    """An item cannot start from a commit that lacks its dependency's work."""
    if not wrong:
        repo.git("merge", "-q", "hpp/A")
    repo.start("C")


@control("dependency-not-in-base", at=stages.checked)
def dependency_uncommitted(repo: Repo, wrong: bool) -> None:
    """A new worktree cannot be built on work that is not committed."""
    if not wrong:
        repo.commit()
    repo.start("C", worktree=True)


@control("dependency-not-in-base", at=stages.lane_checked)
def dependency_conflicts(repo: Repo, wrong: bool) -> None:
    """A new worktree is never built on a merge that conflicts."""
    repo.write(WORK if wrong else "other", "price=3\n")
    repo.commit()
    repo.start("C", worktree=True)


@control("cycle", at=stages.nothing)
def workgraph_waves(repo: Repo, wrong: bool) -> None:
    """Items fall into waves, each after its dependencies; a cycle is refused."""
    first = '{"id": "A", "depends_on": ["B"]}' if wrong else '{"id": "A"}'
    spec = repo.write("spec.json", f'[{{"id": "B", "depends_on": ["A"]}}, {first}]')
    waves = [each["work"] for each in app.waves_of_file(spec)["waves"]]
    expect(wrong or waves == [["A"], ["B"]], "A comes in the wave before B")
