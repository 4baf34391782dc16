import copy
import pickle

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.pool import Pool

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def pool():
    """Holds ids 1, 2 and 3, of which each plays its own number."""
    return Pool.empty(np.zeros(4), capacity=3).add_many(100 * np.eye(4))


def counting(weights, memory, obs, legal):
    return memory + obs["tick"], weights


def obeying(weights, memory, obs, legal):
    return None, obs


def test_each_row_is_played_by_its_own_snapshot_with_its_own_memory(pool):
    ids = np.random.default_rng(0).integers(1, 4, 50)
    actions, memory = pool.act(counting, ids, np.arange(50), {"tick": ids}, None, KEY)
    assert (actions == ids).all()
    assert (memory == np.arange(50) + ids).all()


def test_an_evicted_id_raises_or_under_jit_plays_minus_one_and_keeps_its_memory(pool):
    def act(ids):
        return pool.act(counting, ids, jnp.full(3, 7), {"tick": jnp.ones(3, int)}, None, KEY)

    with pytest.raises(UsageError, match="Snapshot 0 is not in the pool"):
        act(jnp.array([0, -1, 3]))
    for actions, memory in act(jnp.array([-1, -1, 3])), jax.jit(act)(jnp.array([0, -1, 3])):
        assert (actions.tolist(), memory.tolist()) == ([-1, -1, 3], [7, 7, 8])


def test_under_jit_an_evicted_id_turns_valid_false(pool):
    def play(pool, ids):
        pool.act(obeying, ids, None, jnp.zeros((2, 4)), None, KEY)
        return pool, pool.valid

    after, valid = jax.lax.scan(play, pool, jnp.array([[1, -1], [0, 3], [2, 3]]))
    assert valid.tolist() == [True, False, False] and not after.valid
    assert not jax.jit(play)(pool, jnp.array([0, 3]))[1]
    assert not jax.jit(lambda pool: (pool.get(0), pool.valid))(pool)[1]
    assert pool.valid


def test_acting_with_a_pool_from_an_outer_scope_leaks_no_tracer(pool):
    @jax.jit
    def outer(pool, ids):
        def play(ids):
            return pool.act(obeying, ids, None, jnp.zeros((2, 4)), None, KEY)[0]

        return jax.lax.map(play, ids), jax.vmap(play)(ids), pool

    with jax.checking_leaks():
        mapped, batched, after = outer(pool, jnp.array([[1, 2]]))
    assert (mapped == batched).all() and after.valid


def test_a_pool_that_vmap_does_not_batch_stays_unbatched(pool):
    def play(pool, ids):
        return pool, pool.act(counting, ids, ids, {"tick": ids}, None, KEY)[0]

    batched = jax.vmap(play, in_axes=(None, 0), out_axes=(None, 0))
    for function in (batched, jax.jit(batched)):
        after, actions = function(pool, jnp.array([[1, 2], [2, 3]]))
        assert after.valid.shape == () and actions.tolist() == [[1, 2], [2, 3]]


def test_a_pool_can_be_deep_copied_and_pickled(pool):
    for twin in (copy.deepcopy(pool), pickle.loads(pickle.dumps(pool))):
        assert twin.ids.tolist() == pool.ids.tolist()
        assert not jax.jit(lambda pool: (pool.get(0), pool.valid))(twin)[1]


def test_only_legal_actions_are_drawn_however_extreme_the_logits(pool):
    logits = np.repeat([[1e9, 0, 0], [0, 1e9, 1e9], [0, -np.inf, -np.inf], [np.nan, 0, 0]], 500, 0)
    legal = np.tile([0, 1, 1], (2000, 1))
    actions, _ = pool.act(obeying, np.ones(2000, int), None, logits, legal, KEY)
    for case in np.reshape(actions, (4, 500)):
        assert set(case.tolist()) == {1, 2}
        assert case.mean() == pytest.approx(1.5, abs=0.1)


def test_one_greedy_environment_gets_the_same_one_action_each_time(pool):
    logits, legal = np.array([[9, 0, 0.01]]), np.array([[False, True, True]])
    for seed in range(10):
        actions, memory = pool.act(obeying, [1], None, logits, legal, jax.random.key(seed), True)
        assert (actions.tolist(), memory) == ([2], None)


def test_equinox_modules_act_as_they_do_alone_under_jit_and_vmap():
    def network(key, activation=jax.nn.relu):
        return eqx.nn.MLP(3, 5, 8, 1, activation, key=key)

    def policy(network, memory, obs, legal):
        return network(obs), network(obs)

    def act(pool, ids):
        return pool.act(policy, ids, None, obs, None, KEY, greedy=True)

    stacked = eqx.filter_jit(eqx.filter_vmap(network))(jax.random.split(KEY, 2))
    first = jax.tree.map(lambda leaf: leaf[0] if eqx.is_array(leaf) else leaf, stacked)
    pool = Pool.empty(first, capacity=2).add_many(stacked)
    assert eqx.tree_equal(pool.get(0), first)

    obs, ids = np.eye(3, dtype=np.float32), np.array([[0, 1, 0], [1, 1, 1]])
    actions, logits = jax.jit(jax.vmap(act, (None, 0)))(pool, ids)
    expected = np.array([jax.vmap(pool.get(id))(obs) for id in (0, 1)])[ids, np.arange(3)]
    np.testing.assert_allclose(logits, expected, atol=1e-6)
    assert (actions == expected.argmax(-1)).all()

    with pytest.raises(UsageError, match=r"weights\.activation.*Only arrays may differ"):
        pool.add(eqx.tree_at(lambda network: network.activation, first, jnp.tanh))


class Uniform:
    def __init__(self, low):
        self.low = low

    def mode(self):
        return self.low

    def sample(self, key):
        return self.low + jax.random.uniform(key)


class SeededUniform(Uniform):
    def sample(self, sample_shape=(), seed=None):
        return super().sample(seed)


@pytest.mark.parametrize("distribution", [Uniform, SeededUniform])
def test_a_policy_may_return_a_distribution(pool, distribution):
    def policy(weights, memory, obs, legal):
        return None, distribution(weights.argmax() * 1.0)

    ids, expected = [1, 1, 3, -1], [1, 1, 3, np.nan]
    drawn, _ = pool.act(policy, ids, None, None, None, KEY)
    np.testing.assert_array_equal(np.floor(drawn), expected)
    assert drawn[0] != drawn[1]
    np.testing.assert_array_equal(pool.act(policy, ids, None, None, None, KEY, True)[0], expected)


def test_a_categorical_distribution_is_masked(pool):
    class Categorical:
        def __init__(self, logits):
            self.logits = logits

    def policy(weights, memory, obs, legal):
        return None, Categorical(weights)

    assert pool.act(policy, [1], None, None, np.array([[0, 0, 1, 0]]), KEY)[0].tolist() == [2]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ids": 1}, "one id for each row"),
        ({"obs": {"board": np.zeros((3, 4))}}, r"obs\.board has shape \(3, 4\)"),
        ({"legal": np.ones((2, 3))}, "legal has shape"),
        ({"memory": np.zeros(2)}, "memory shaped like"),
        ({"policy": lambda weights, *_: weights}, r"\(memory, logits\)"),
        ({"policy": lambda weights, *_: (None, weights.argmax())}, "one logit for each action"),
        ({"policy": lambda weights, *_: (None, {"logits": weights})}, "or a distribution"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(pool, changes, cause):
    call = {"policy": obeying, "ids": [1, 2], "memory": None, "obs": np.eye(2, 4), "legal": None}
    with pytest.raises(UsageError, match=cause):
        pool.act(**call | changes, key=KEY)
