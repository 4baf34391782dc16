"""Train against a pool of partners in your own JAX loop.

Eight partners each have a favourite of four doors, and show it with a hint. The learner scores by
choosing the door that its partner chooses. One partner's hint is faint, and so slow to learn:
prioritised replay finds that partner and plays with it most.
"""

import jax
import jax.numpy as jnp

from sparring.pool import Pool

PARTNERS, DOORS, GAMES, ROUNDS = 8, 4, 256, 100
HINTS = jnp.eye(PARTNERS).at[5, 5].set(0.15)


def partner_policy(weights, memory, obs, legal):
    """One unbatched row. These partners have no memory, and ignore what they see."""
    return memory, weights["preference"]


def one_round(carry, key):
    learner, pool = carry
    draw_key, partner_key, learner_key = jax.random.split(key, 3)
    ids, pool = pool.sample(draw_key, GAMES)
    obs = HINTS[ids]
    theirs, _ = pool.act(partner_policy, ids, None, obs, None, partner_key)
    ours = jax.random.categorical(learner_key, obs @ learner)
    scores = (ours == theirs).astype(float)

    def objective(learner):  # REINFORCE
        return jnp.mean(scores * jax.nn.log_softmax(obs @ learner)[jnp.arange(GAMES), ours])

    learner += 4 * jax.grad(objective)(learner)
    pool = pool.record(ids, scores)
    pool = pool.update(pool.ids, 1 - pool.stats.win_rate)  # the regret: a score of 1 is possible
    return (learner, pool), scores.mean()


partners = {"preference": 10 * jax.nn.one_hot(jnp.arange(PARTNERS) % DOORS, DOORS)}
pool = Pool.empty({"preference": jnp.zeros(DOORS)}, capacity=PARTNERS, sampler="plr")
pool = pool.add_many(partners)

start = jnp.zeros((PARTNERS, DOORS)), pool
(_, pool), scores = jax.lax.scan(one_round, start, jax.random.split(jax.random.key(0), ROUNDS))
assert pool.valid  # compiled code cannot raise, so check afterwards

print(f"mean score {scores[0]:.2f} -> {scores[-1]:.2f}")
for partner, score, chance in zip(pool.ids, pool.stats.win_rate, pool.probabilities(), strict=True):
    print(f"partner {partner}: recent score {score:.2f}, drawn {chance:4.0%} of the time")
