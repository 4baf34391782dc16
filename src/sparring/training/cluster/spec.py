"""Where the processes meet, and which of them this one is."""

import dataclasses
import os
import re
from typing import Self

from sparring.core.errors import UsageError

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*\.?)):([0-9]{1,5})")


@dataclasses.dataclass(frozen=True)
class Cluster:
    """This process's place among several, one a machine.

    `coordinator` is HOST:PORT on the machine of process 0. Each process waits `wait_seconds` for
    the others to start.
    """

    coordinator: str
    processes: int
    process_id: int
    wait_seconds: float = 300

    def __post_init__(self) -> None:
        if not 0 < self.address[1] < 2**16:
            raise UsageError(f"The port in {self.coordinator} must be from 1 to 65535.")
        if type(self.processes) is not int or self.processes < 1:
            raise UsageError(f"The number of processes must be 1 or more, not {self.processes!r}.")
        if type(self.process_id) is not int or not 0 <= self.process_id < self.processes:
            raise UsageError(
                f"The process id must be from 0 to {self.processes - 1}, not {self.process_id!r}."
            )
        if not (isinstance(self.wait_seconds, int | float) and 0 < self.wait_seconds <= 1e6):
            raise UsageError(
                f"wait_seconds must be above 0 and at most 1e6, not {self.wait_seconds!r}."
            )

    @property
    def address(self) -> tuple[str, int]:
        match = _ADDRESS.fullmatch(self.coordinator) if isinstance(self.coordinator, str) else None
        if not match:
            raise UsageError(
                f"The coordinator {self.coordinator!r} is refused. Write HOST:PORT, with the name "
                "or address of the machine of process 0, such as node1:7777."
            )
        return match[1] or match[2], int(match[3])

    @classmethod
    def from_slurm(cls) -> Self:
        """The tasks of this `srun` step."""
        # Asked directly: through `initialize`, it would also hide all but one GPU from each task.
        from jax._src.clusters import SlurmCluster as slurm

        if not slurm.is_env_present():
            raise UsageError(
                "This is not a Slurm task. Start the command with srun, one task a machine."
            )
        try:
            coordinator = slurm.get_coordinator_address(None, os.getenv("JAX_COORDINATOR_PORT"))
            processes, process_id = slurm.get_process_count(), slurm.get_process_id()
        except ValueError as error:
            raise UsageError(f"The SLURM_* variables cannot be read: {error}.") from None
        return cls(coordinator, processes, process_id)
