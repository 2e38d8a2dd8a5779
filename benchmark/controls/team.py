"""One log on a remote: one winner across clones, and a ref that cannot quietly lose events."""

from collections.abc import Callable

from hpp.app import Project, add_work, release_lane, save_checkpoint, teams
from hpp.app.planning import import_work
from hpp.protocol.events import Note
from hpp.repo.team_ref import REF, TeamRef
from hpp.store import locks, segments, team

from .. import stages
from ..control import control, flagged, variants
from ..scratch import MAKERS_SESSION, Repo, expect, little_room


@stages.stage(stages.started)
def _shared(repo: Repo) -> None:
    """`repo` began the log, and `two` has joined it."""
    repo.git("clone", "-q", "--template=", "--bare", ".", "../remote")
    repo.git("clone", "-q", "--template=", ".", "../two")
    for clone in (repo, repo.at("two")):
        clone.git("config", "remote.origin.url", "../remote")
    teams.enable_team(repo.person)
    teams.join_team(repo.at("two").person)


def _at_home(repo: Repo, top: str = "two") -> Repo:
    """Each case works on a copy of the stage, which hpp would take for a copied clone."""
    clone = repo.at(top)
    store = clone.person.here.store
    team.set_member(store, "origin", team.member(store).clone)
    return clone


@control("clone-copied", at=_shared)
def copied_clone(repo: Repo, wrong: bool) -> None:
    """A copy of a clone cannot write under the original's name."""
    with (repo if wrong else _at_home(repo)).person.log.shared():
        pass


@control("item-held", at=_shared)
def claim_from_another_clone(repo: Repo, wrong: bool) -> None:
    """A lane of the same name on another clone is another lane."""
    _at_home(repo, "two" if wrong else "repo").start("A", "one")


@control("log-moved", at=_shared)
def overtaken_write(repo: Repo, wrong: bool) -> None:
    """What was decided on a log that has since moved is not recorded."""
    with (log := _at_home(repo).person.log).write() as writer:
        expect(locks.is_held(log.team_lock), "another writer of this clone would wait")
        writer.add(Note())
        if wrong:
            _at_home(repo, "repo").person.log.record(Note())


@control("team-rewound", at=_shared)
def rewound_ref(repo: Repo, wrong: bool) -> None:
    """A remote that has lost events is refused."""
    if wrong:
        repo.at("remote").git("update-ref", REF, f"{REF}^")
    teams.sync_team(_at_home(repo).person)


@control("team-damaged", at=_shared)
def unchained_line(repo: Repo, wrong: bool) -> None:
    """A line from the remote counts only in its place in the chain."""
    two = _at_home(repo).person
    remote, lines = TeamRef(two.here, "origin"), repo.log.read_bytes().splitlines()
    old = repo.at("remote").git("rev-parse", REF)
    remote.push(old, remote.commit(old, segments.files_of(0, lines + lines[-1:] * wrong), ()))
    teams.sync_team(two)


@control("team-exists", at=_shared)
def second_log(repo: Repo, wrong: bool) -> None:
    """Enabling never replaces the log that a remote has."""
    two = _at_home(repo).person
    if wrong:
        repo.at("remote").git("update-ref", REF, f"{REF}^")
    teams.enable_team(two)


_FIRST_ITEMS: dict[str, Callable[[Repo], object]] = {
    "add": lambda repo: add_work(repo.person, "mine", "Mine"),
    "import": lambda repo: import_work(repo.person, repo.write("../spec.md", "- [ ] Mine")),
}


@stages.stage(_shared)
def _cloned_again(repo: Repo) -> None:
    repo.git("clone", "-q", "--template=", "../remote", "../three")
    repo.at("three").git("config", "remote.origin.url", "../remote")


@variants("team-exists", _cloned_again, _FIRST_ITEMS)
def first_item_of_a_clone(repo: Repo, wrong: bool, plan: Callable[[Repo], object]) -> None:
    """A fresh clone begins no log of its own beside the team's."""
    if not wrong:
        repo.at("remote").git("update-ref", "-d", REF)
    plan(repo.at("three"))


@control("own-log", at=_shared)
def joining_over_a_log(repo: Repo, wrong: bool) -> None:
    """Joining drops no event of the clone's own unless it is told to."""
    repo.at("remote").git("update-ref", REF, f"{REF}^")
    teams.join_team(_at_home(repo).person, set_aside=not wrong)


_FOR_A_PERSON: dict[str, Callable[[Project], object]] = {
    "enable": teams.enable_team,
    "restore": lambda project: teams.sync_team(project, restore=True),
    "set-aside": lambda project: teams.join_team(project, set_aside=True),
    "leave": teams.leave_team,
}


@variants("agent-session", _shared, _FOR_A_PERSON)
def agent_moving_the_log(repo: Repo, wrong: bool, deed: Callable[[Project], object]) -> None:
    """Publishing, replacing or leaving a log could shed a failed review, and is a person's act."""
    deed(_at_home(repo).caller(MAKERS_SESSION if wrong else {}))


@control("not-shared", at=_shared)
def secret_in_a_checkpoint(repo: Repo, wrong: bool) -> None:
    """Uncommitted work that looks secret does not reach the remote."""
    repo.write(".env" if wrong else "env", "PIN=1234\n")
    commit = save_checkpoint(_at_home(repo, "repo").person, "A")["checkpoint"]
    flagged([] if commit in repo.at("remote").git("rev-list", REF) else ["not-shared"])


@control("lease-lost", at=_shared)
def late_write_from_the_old_clone(repo: Repo, wrong: bool) -> None:
    """Once another clone has taken an item over, even under the same lane name, the old is out."""

    def hand_over() -> None:
        release_lane(_at_home(repo).person, "one")
        if wrong:
            repo.at("two").start("A", "one")
        teams.sync_team(_at_home(repo, "repo").person)

    repo.given(hand_over)
    with (project := repo.person).log.read() as ledger:
        project.worker_on(ledger, project.item(ledger, "A"))


@control("store-unwritable", at=_shared)
def write_that_only_the_remote_took(repo: Repo, wrong: bool) -> None:
    """A write that the team has, and this clone had no room for, is reported as just that."""
    log, before = _at_home(repo, "repo").person.log, repo.at("remote").git("rev-parse", REF)
    # Spaces around a line do not count, so only the local file is past the limit.
    repo.log.write_bytes(b" " * 200_000 * wrong + repo.log.read_bytes())
    try:
        with little_room():
            log.record(Note())
    finally:
        expect(repo.at("remote").git("rev-parse", REF) != before, "the remote has the write")
