"""One run on several machines, by `jax.distributed`.

Process 0, the leader, runs the loop and alone touches the run folder. The followers hold their
share of the engine and repeat its calls, which reach them as collectives.
"""

from sparring.training.distributed.cluster import Cluster
from sparring.training.distributed.leader import Leader
from sparring.training.distributed.roles import take_part

__all__ = ["Cluster", "Leader", "take_part"]
