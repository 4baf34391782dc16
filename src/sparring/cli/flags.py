"""The values of flags, read by the same rules as a config's."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from sparring.config.reading import Layer, mapping_layer, read_value
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec, Role
from sparring.training.distributed import Cluster


def flag_layer(**flags: str | None) -> Layer:
    """The flags that were given, as config keys. An error in one names the flag."""
    layers = (
        mapping_layer({key: text}, f"--{key.replace('_', '-')}")
        for key, text in flags.items()
        if text is not None
    )
    return Layer(tuple(entry for layer in layers for entry in layer.entries))


def read_flag(kind: Any, name: str, text: str | None) -> Any:
    return read_value(kind, name, flag_layer(**{name: text}))


def parse_seeds(text: str) -> Iterator[int]:
    """`0-4`, `0,2,5` or a mix. Lazy, so that a huge range is rejected without being built."""
    spans = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,19})\s*(?:-\s*([0-9]{1,19})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise UsageError(
                f"--seeds {text!r} is refused. Write a rising range such as 0-4, or a list such "
                "as 0,2,5."
            )
        spans.append(span)
    return itertools.chain(*spans)


def read_role(spec: EnvSpec, name: str | None) -> Role:
    """`--role`, which may be left out where there is only one."""
    roles = [role for role in spec.roles if name in (None, role.name)]
    if len(roles) != 1:
        cause = (
            "The game has several roles, and a file holds one"
            if roles
            else f"There is no role {name!r}"
        )
        raise UsageError(f"{cause}. Give --role {' or '.join(role.name for role in spec.roles)}.")
    return roles[0]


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
