"""Batches, replay buffers and their files, in NumPy. This package does not import JAX.

Any function that takes a batch also takes a mapping from names to arrays. A `seed` is an integer or
a NumPy generator.
"""

from sparring.data import keys
from sparring.data.accumulator import Accumulator
from sparring.data.batch import Batch
from sparring.data.builder import Builder
from sparring.data.fake import FixedReplay, fake_batch
from sparring.data.mlagents import read_batch, read_mlagents, write_mlagents
from sparring.data.policies import PolicyBatches
from sparring.data.policy_replay import PolicyReplay
from sparring.data.prioritized import PrioritizedReplayBuffer
from sparring.data.replay import ReplayBuffer
from sparring.data.sequences import Sequences
from sparring.data.sharing import Mixture, fan_out
from sparring.data.teams import pad_teams

__all__ = [
    "Accumulator",
    "Batch",
    "Builder",
    "FixedReplay",
    "Mixture",
    "PolicyBatches",
    "PolicyReplay",
    "PrioritizedReplayBuffer",
    "ReplayBuffer",
    "Sequences",
    "fake_batch",
    "fan_out",
    "keys",
    "pad_teams",
    "read_batch",
    "read_mlagents",
    "write_mlagents",
]
