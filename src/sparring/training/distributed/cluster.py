"""The coordinator's address, and this process's number."""

import dataclasses
import os
import re
from typing import Self

from sparring.core.errors import UsageError

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*\.?)):([0-9]{1,5})")
_SLURM_PORTS = range(2**16 - 2**12, 2**16)


@dataclasses.dataclass(frozen=True)
class Cluster:
    """This process's place in a run on several machines, with one process on each."""

    coordinator: str
    """`HOST:PORT` on the machine of process 0."""
    processes: int
    """The number of processes."""
    process_id: int
    """This process's number, from 0."""
    wait_seconds: float = 300
    """How long to wait for the other processes to start."""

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
        """The coordinator's host and port."""
        match = _ADDRESS.fullmatch(self.coordinator) if isinstance(self.coordinator, str) else None
        if not match:
            raise UsageError(
                f"The coordinator {self.coordinator!r} is refused. Write HOST:PORT, with the name "
                "or address of the machine of process 0, such as node1:7777."
            )
        return match[1] or match[2], int(match[3])

    @classmethod
    def from_slurm(cls) -> Self:
        """Read the cluster from the environment variables that Slurm's `srun` sets."""
        # JAX's own detection would also hide all but one GPU from each task.
        try:
            job, processes, process_id = (
                int(os.environ[f"SLURM_{name}"]) for name in ("JOB_ID", "NTASKS", "PROCID")
            )
            host = _first_host(os.environ["SLURM_STEP_NODELIST"])
        except KeyError:
            raise UsageError(
                "This is not a Slurm task. Start the command with srun, one task a machine."
            ) from None
        except ValueError as error:
            raise UsageError(f"The SLURM_* variables cannot be read: {error}.") from None
        port = os.getenv("JAX_COORDINATOR_PORT") or _SLURM_PORTS[job % len(_SLURM_PORTS)]
        return cls(f"{host}:{port}", processes, process_id)


def _first_host(nodes: str) -> str:
    """`rack[2-3]-node[07,09],other` starts with rack2-node07."""
    return re.sub(r"\[(\d+)[^]]*\]", r"\1", nodes).partition(",")[0]
