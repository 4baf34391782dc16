import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from sparring.agents.sharding import shard_map


def test_empty_arrays_keep_their_shapes_and_never_pass_through_shard_map():
    mesh = Mesh(np.array(jax.devices()[:2]).reshape(1, 2), ("a", "b"))
    specs = (PartitionSpec("a", "b"), PartitionSpec())
    seen = []

    def function(split, whole):
        seen.append((split["empty"].shape, whole.shape))
        nothing = split["empty"] + np.zeros(0, np.int8)  # with a constant that is closed over
        return {**split, "full": split["full"] + nothing.sum(-1) + 1}, whole

    split = {"full": jnp.zeros((3, 4)), "empty": jnp.zeros((3, 4, 0), jnp.int8), "none": None}
    traced = jax.jit(shard_map(function, mesh, specs, specs)).trace(split, jnp.zeros((0, 5)))
    result, whole = traced.lower().compile()(split, jnp.zeros((0, 5)))

    assert seen == [((3, 2, 0), (0, 5))]
    assert (result["empty"].shape, result["empty"].dtype) == ((3, 4, 0), jnp.int8)
    assert whole.shape == (0, 5)
    np.testing.assert_array_equal(result["full"], np.ones((3, 4)))
    (mapped,) = (each for each in traced.jaxpr.eqns if each.primitive.name == "shard_map")
    assert all(each.aval.size for each in [*mapped.invars, *mapped.outvars])
