"""The vector form that Gymnasium's registry has for a game, if it is surely the same game."""

import contextlib
import dataclasses
import pickle
from typing import Any

import gymnasium
import numpy as np

from sparring.envs.python.vector_copies import VectorCopies

_BOOKKEEPING = ("env", "spec", "_cached_spec", "_saved_kwargs")


def open_registered(env: Any, size: int) -> VectorCopies:
    """With the arguments and the time limit that `env` was made with."""
    return VectorCopies(gymnasium.make_vec(_entry(env), size, "vector_entry_point"), size)


def has_vector_form(env: Any) -> bool:
    entry = getattr(env, "spec", None)
    if not getattr(entry, "vector_entry_point", None) or env.metadata.get("jax"):
        return False
    registered = gymnasium.registry.get(env.spec.id)
    if registered is None or registered.additional_wrappers:
        return False
    # Given no time limit, the vector form would use its own default.
    return env.spec.max_episode_steps is not None or registered.max_episode_steps is None


def is_unchanged(env: Any, another: Any) -> bool:
    """Whether a factory, which made both, added no wrapper and set no attribute."""
    with contextlib.closing(gymnasium.make(_entry(env))) as stock:
        return _are_alike(env, stock) and _are_alike(env, another)


def _entry(env: Any) -> Any:
    return dataclasses.replace(env.spec, additional_wrappers=())


def _are_alike(one: Any, other: Any) -> bool:
    if type(one) is not type(other) or vars(one).keys() != vars(other).keys():
        return False
    for name, value in vars(one).items():
        is_exempt = name in _BOOKKEEPING or isinstance(value, np.random.Generator)
        theirs = vars(other)[name]
        # Pickling compares arrays and objects by their contents. Nothing is unpickled.
        if not (is_exempt or value is theirs or pickle.dumps(value) == pickle.dumps(theirs)):
            return False
    return not isinstance(one, gymnasium.Wrapper) or _are_alike(one.env, other.env)
