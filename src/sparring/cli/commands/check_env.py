"""`check-env`."""

from sparring.cli.output import print_lines, terminal_width
from sparring.cli.printouts.check_env import report_lines
from sparring.config.reading import argument_layer, build
from sparring.config.resolve import source_layer
from sparring.core.errors import GameError, UsageError
from sparring.core.text import counted
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig


def check_env(source: str, settings: list[str]) -> None:
    arguments = argument_layer(settings)
    if others := arguments.without("env").entries:
        raise UsageError(f"{others[0].origin} is refused: check-env reads only the env.* keys.")
    layers = (source_layer(source), arguments)
    config = build(EnvConfig, *(layer.section("env") for layer in layers))
    report = check_game(config)
    print_lines(report_lines(config.id, report, terminal_width()))
    if count := sum(finding.stops_training for finding in report.findings):
        raise GameError(f"{counted(count, 'problem')} would stop training.")
