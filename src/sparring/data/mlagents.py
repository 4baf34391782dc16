"""ML-Agents' buffer file: one gzip float32 dataset a key, and no attributes."""

import re
from typing import Any

import numpy as np

from sparring.core.errors import UsageError
from sparring.data import files, hdf5
from sparring.data.batch import Batch, Fields
from sparring.data.checks import converted
from sparring.store.atomic import StrPath
from sparring.store.damage import damaged

_KEY = re.compile(
    r"""
    (next_)?(group_)?obs:[0-9]+
    | (rewards|value_estimates|returns|advantage|baselines):[^/\0]+
    | (next_)?(continuous|discrete)_action | (continuous|discrete)_log_probs | prev_action
    | action_mask | masks | done | environment_rewards | advantages | discounted_returns
    | memory | critic_memory | poca_baseline_memory
    | group_dones | group_reward | groupmate_reward
    | group_continuous_action | group_discrete_aaction | group_next_(cont|disc)_action
    """,  # "aaction" is ML-Agents' own spelling
    re.VERBOSE,
)


def _batch_from(path: StrPath, file: Any) -> Batch:
    if not len(file):
        raise hdf5.foreign(path, "it holds no arrays")
    for name in file:
        if not _KEY.fullmatch(name):
            raise hdf5.foreign(path, f"{name!r} is not one of ML-Agents' keys")
    # ML-Agents makes an empty field whenever an absent key is read.
    names = [name for name in file if len(file[name])] or list(file)
    if len({len(file[name]) for name in names}) > 1:
        raise damaged(path, "its fields have different numbers of rows")
    return Batch({name: file[name][()] for name in names})


def read_mlagents(path: StrPath) -> Batch:
    """Read an ML-Agents buffer file. The fields keep ML-Agents' names."""
    with hdf5.opened(path) as file:
        if kind := files.kind_of(file):
            raise UsageError(f"{path} is a Sparring {kind}, not ML-Agents'. Use read_batch.")
        return _batch_from(path, file)


def write_mlagents(path: StrPath, batch: Fields) -> None:
    """Write an ML-Agents buffer file.

    Every field must have one of ML-Agents' names, and every integer must fit in a float32.
    """
    batch = Batch(batch)
    if not batch.keys():
        raise UsageError("The batch has no fields, so there is nothing to write.")
    for name in batch:
        if not _KEY.fullmatch(name):
            raise UsageError(
                f"ML-Agents cannot read the key {name!r}. Rename it to one of its own, such as "
                "'obs:0', 'discrete_action' or 'rewards:extrinsic', or use Batch.save."
            )
    with hdf5.created(path) as file:
        for name, array in batch.items():
            values = converted(name, array, np.dtype(np.float32))
            file.create_dataset(name, data=values, compression="gzip")


def read_batch(path: StrPath) -> Batch:
    """Read the rows of a Batch file, a saved buffer (oldest first) or an ML-Agents buffer."""
    with hdf5.opened(path) as file:
        if files.kind_of(file):
            return Batch(files.Stored(path, file, files.KINDS).fields())
        return _batch_from(path, file)
