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
    if others := placement.without("placement", "env.workers", "env.timeout").entries:
        raise UsageError(
            f"{others[0].origin} is refused: a run keeps its settings, but for placement.devices, "
            "env.workers and env.timeout. Add to its budget with --steps or --minutes, or start a "
            "new run from it with `sparring train ENV --init-from DIR`."
        )
    changes = Layer(placement.entries + flag_layer(**flags).entries)
    if paths := resume_folders(folder, changes, cluster):
        print_lines(ending_lines(paths))
