"""`snapshots` and `envs`."""

import shutil
import sys

from sparring.api import as_folder
from sparring.cli.output import print_json
from sparring.envs.catalog import catalog
from sparring.present.games import game_lines
from sparring.present.snapshots import describe_league, league_lines
from sparring.present.text import write_lines
from sparring.training.folder import RunFolder
from sparring.training.names import champion_of, published_roster


def snapshots(name: str, as_json: bool) -> None:
    folder = RunFolder(as_folder(name))
    folder.require_run()
    champion = champion_of(folder)  # first: a live run lists its champion before it names it
    document = describe_league(published_roster(folder), champion)
    if as_json:
        print_json("snapshots", document)
    else:
        write_lines(league_lines(document), sys.stdout)


def envs() -> None:
    write_lines(game_lines(catalog(), shutil.get_terminal_size().columns), sys.stdout)
