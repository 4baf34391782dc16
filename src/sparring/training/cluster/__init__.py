"""One run on several machines.

Process 0, the leader, runs the loop and alone touches the disk. The followers hold their share of
the engine and mirror its calls. Arrays move between devices by `jax.distributed`. Orders and signs
of life go over lines of our own, because JAX's way to report a lost peer is to abort.
"""

from sparring.training.cluster.leader import claim_devices, followers_signals, make_engine
from sparring.training.cluster.roles import take_part
from sparring.training.cluster.spec import Cluster

__all__ = ["Cluster", "claim_devices", "followers_signals", "make_engine", "take_part"]
