"""`train`."""

from sparring.api import train_folders
from sparring.cli.flags import flag_layer, parse_seeds
from sparring.cli.output import print_lines
from sparring.cli.printouts.train import ending_lines
from sparring.config.reading import argument_layer
from sparring.training.distributed import Cluster


def train(
    source: str,
    settings: list[str],
    out: str | None,
    seeds: str | None,
    force: bool,
    cluster: Cluster | None,
    **flags: str | None,
) -> None:
    chosen = [argument_layer(settings), flag_layer(**flags)]
    listed = None if seeds is None else parse_seeds(seeds)
    if paths := train_folders(source, chosen, out, listed, force, cluster):
        print_lines(ending_lines(paths))
