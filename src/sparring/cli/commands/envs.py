"""`envs`."""

from sparring.cli.output import print_lines, terminal_width
from sparring.cli.printouts.envs import game_lines
from sparring.envs.catalog import catalog


def envs() -> None:
    print_lines(game_lines(catalog(), terminal_width()))
