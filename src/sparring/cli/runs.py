"""`train`, `resume` and `config`."""

import sys
from pathlib import Path

from sparring.api import as_folder, checked_seeds
from sparring.cli.flags import flag_layer, parse_seeds, read_flag
from sparring.core.errors import UsageError
from sparring.present.displays import watching
from sparring.present.ending import ending_lines
from sparring.present.text import write_lines
from sparring.training import launch
from sparring.training.cluster import Cluster, take_part
from sparring.training.config import config_yaml
from sparring.training.reading import Layer, argument_layer
from sparring.training.resolve import resolve, source_layer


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
    folder = None if out is None else as_folder(out)
    listed = None if seeds is None else checked_seeds(parse_seeds(seeds), chosen)

    def work() -> list[Path]:
        return launch.train([source_layer(source), *chosen], None, folder, listed, force, observer)

    with watching() as observer:
        paths = take_part(cluster, work, None, observer)
    if paths is not None:
        write_lines(ending_lines(paths), sys.stdout)


def resume(folder: str, settings: list[str], cluster: Cluster | None, **flags: str | None) -> None:
    placement = argument_layer(settings)
    if others := placement.without("placement", "env.workers", "env.timeout").entries:
        raise UsageError(
            f"{others[0].origin} is refused: a run keeps its settings, but for placement.devices, "
            "env.workers and env.timeout. Add to its budget with --steps or --minutes, or start a "
            "new run from it with `sparring train ENV --init-from DIR`."
        )
    changes = Layer(placement.entries + flag_layer(**flags).entries)
    with watching() as observer:
        paths = take_part(
            cluster,
            lambda: launch.resume(as_folder(folder), changes, None, observer),
            None,
            observer,
        )
    if paths is not None:
        write_lines(ending_lines(paths), sys.stdout)


def read_cluster(
    coordinator: str | None, processes: str | None, process_id: str | None, slurm: bool
) -> Cluster | None:
    flags = {"--coordinator": coordinator, "--processes": processes, "--process-id": process_id}
    missing = [name for name, text in flags.items() if text is None]
    if len(missing) == len(flags):
        return Cluster.from_slurm() if slurm else None
    if slurm:
        raise UsageError(f"Give --slurm or {', '.join(flags)}, not both.")
    if coordinator is None or missing:
        raise UsageError(f"{', '.join(flags)} go together. Add {' and '.join(missing)}.")
    count, own = read_flag(int, "processes", processes), read_flag(int, "process_id", process_id)
    return Cluster(coordinator, count, own)


def config(source: str, settings: list[str], **flags: str | None) -> None:
    resolved = resolve([source_layer(source), argument_layer(settings), flag_layer(**flags)])
    # A config file is UTF-8 whatever the locale.
    sys.stdout.buffer.write(config_yaml(resolved.config).encode())
    sys.stdout.buffer.flush()
