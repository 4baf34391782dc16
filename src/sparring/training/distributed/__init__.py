"""One run on several machines, by `jax.distributed`.

Process 0, the leader, runs the loop and alone touches the run folder. The followers hold their
share of the engine and repeat its calls, which reach them as collectives.
"""

from sparring.training.distributed.cluster import Cluster
from sparring.training.distributed.entry import run_in_cluster
from sparring.training.distributed.leader import Leader

__all__ = ["Cluster", "Leader", "run_in_cluster"]
