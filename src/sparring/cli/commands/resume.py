"""`resume`."""

from sparring.api import resume_folders
from sparring.cli.flags import flag_layer
from sparring.cli.output import print_lines
from sparring.cli.printouts.train import ending_lines
from sparring.config.reading import Layer, argument_layer
from sparring.core.errors import UsageError
from sparring.training.distributed import Cluster


def resume(folder: str, settings: list[str], cluster: Cluster | None, **flags: str | None) -> None:
    placement = argument_layer(settings)
    if others := placement.without(
        "placement", "env.workers", "env.timeout", "league.include"
    ).entries:
        raise UsageError(
            f"{others[0].origin} is refused: a run keeps its settings, except placement.devices, "
            "env.workers and env.timeout, and it can add to league.include. To train for longer, "
            "use --steps or --minutes. To change others, start a new run with "
            "`sparring train ENV --init-from DIR`."
        )
    changes = Layer(placement.entries + flag_layer(**flags).entries)
    if paths := resume_folders(folder, changes, cluster):
        print_lines(ending_lines(paths))
