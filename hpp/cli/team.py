from hpp.app import teams
from hpp.app.project import Project
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import Reply, with_next

_REMOTE = "a remote's name or URL; by default origin"


def define_team(parser: Parser) -> None:
    summary = "Put this clone's log on a remote, for other clones to join"
    enable = parser.command("enable", summary, _enable, "hpp team enable origin")
    enable.add_argument("remote", nargs="?", metavar="REMOTE", help=_REMOTE)

    join = parser.command("join", "Use the log that is on a remote", _join, "hpp team join")
    join.add_argument("remote", nargs="?", metavar="REMOTE", help=_REMOTE)
    join.flag("--set-aside", "give up this clone's own log, keeping a copy")

    summary = "Fetch the log, and send what hooks held back"
    sync = parser.command("sync", summary, _sync, "hpp team sync")
    sync.flag("--restore", "put this clone's log back on a remote that lost or damaged it")

    parser.command("status", "Show the remote, and how old our copy is", _status, "hpp team status")
    parser.command("leave", "Go on with the log as a local one", _leave, "hpp team leave")


def _enable(given: Arguments) -> Reply:
    with Project() as project:
        return _said(teams.enable_team(project, given.remote))


def _join(given: Arguments) -> Reply:
    with Project() as project:
        return _said(teams.join_team(project, given.remote, set_aside=given.set_aside))


def _sync(given: Arguments) -> Reply:
    with Project() as project:
        return _said(teams.sync_team(project, restore=given.restore))


def _status(_: Arguments) -> Reply:
    with Project() as project:
        return _said(teams.team_status(project))


def _leave(_: Arguments) -> Reply:
    with Project() as project:
        return _said(teams.leave_team(project))


def _said(team: teams.Team) -> Reply:
    shared = f"shared through {team['remote']}, as of {team['as_of']}"
    return with_next(
        team,
        f"{team['events']} events, {shared if team['remote'] else 'on this clone only'}",
        f"{team['held']} more wait for the next sync" if team["held"] else None,
        *(f"note: {each}" for each in team["notes"]),
    )
