"""Random keys derived from a seed and a position, so that resuming needs no generator state."""

import zlib

import jax
import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

# Named, so that no JAX option changes what a seed means.
GENERATOR = "threefry2x32"


def key_data(purpose: str, *position: int) -> np.ndarray:
    """Two words from a purpose and, say, the seed, round and member."""
    entropy = [zlib.crc32(purpose.encode()), len(position), *position]
    return np.random.SeedSequence(entropy).generate_state(2)


def as_key(data: ArrayLike) -> PRNGKeyArray:
    return jax.random.wrap_key_data(jax.numpy.asarray(data), impl=GENERATOR)
