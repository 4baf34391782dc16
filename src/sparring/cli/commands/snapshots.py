"""`snapshots`."""

from sparring.cli.output import print_json, print_lines
from sparring.cli.printouts.snapshots import describe_league, league_lines
from sparring.core.paths import user_folder
from sparring.runs.agent_names import champion_of, published_roster
from sparring.runs.folder import RunFolder


def snapshots(name: str, as_json: bool) -> None:
    folder = RunFolder(user_folder(name))
    folder.require_run()
    champion = champion_of(folder)  # first: a live run lists its champion before it names it
    document = describe_league(published_roster(folder), champion)
    if as_json:
        print_json("snapshots", document)
    else:
        print_lines(league_lines(document))
