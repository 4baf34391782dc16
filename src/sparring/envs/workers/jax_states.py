"""A JAX game's states as bytes, on their way to a bot in a worker."""

from typing import Any

import jax
import numpy as np

from sparring.envs.contract import Env
from sparring.envs.layout import strongly_typed


class StateBytes:
    """Random keys are left out and drawn anew, so that a bot cannot see the dice ahead."""

    def __init__(self, env: Env) -> None:
        state = jax.eval_shape(lambda: strongly_typed(env.reset(jax.random.key(0))[0]))
        self._leaves, self._structure = jax.tree.flatten(state)
        sent = [(at, leaf) for at, leaf in enumerate(self._leaves) if not _is_key(leaf)]
        self.layout = np.dtype([(str(at), leaf.dtype, leaf.shape) for at, leaf in sent])
        self._env, self._compiled_build = env, jax.jit(self._build)

    def arrays(self, states: Any) -> dict[str, Any]:
        """The fields of `layout`, from a batch of states."""
        leaves = enumerate(jax.tree.leaves(states))
        return {str(at): leaf for at, leaf in leaves if not _is_key(leaf)}

    def read(self, record: np.void, rng: np.random.Generator) -> Any:
        """One state, in its library's own type."""
        arrays = {name: np.array(record[name]) for name in self.layout.names or ()}
        return self._compiled_build(arrays, rng.integers(2**31, dtype=np.int32))

    def _build(self, arrays: dict[str, Any], seed: Any) -> Any:
        keys = jax.random.split(jax.random.key(seed), len(self._leaves))
        leaves = [
            jax.random.split(keys[at], leaf.shape) if _is_key(leaf) else arrays[str(at)]
            for at, leaf in enumerate(self._leaves)
        ]
        return self._env._own_state(jax.tree.unflatten(self._structure, leaves))


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
