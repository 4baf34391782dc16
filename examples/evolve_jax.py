"""Tune a learning rate during one run of your own JAX loop: eight members fit a linear model."""

import jax
import jax.numpy as jnp

from sparring.evolve import CSO, PBT, Range

MEMBERS, ROUNDS, FEATURES = 8, 30, 16
SEARCH = {"lr": Range(low=1e-6, high=0.1, scale="log")}


def loss(weights, key):
    """On fresh noisy data. The true weights are all 1, where the loss is about 1."""
    input_key, noise_key = jax.random.split(key)
    inputs = jax.random.normal(input_key, (256, FEATURES))
    targets = inputs.sum(1) + jax.random.normal(noise_key, (256,))
    return jnp.mean((inputs @ weights - targets) ** 2)


def train(weights, lr, key):
    def descend(weights, key):
        return weights - lr * jax.grad(loss)(weights, key), None

    return jax.lax.scan(descend, weights, jax.random.split(key, 5))[0]


@jax.jit
def run(evolver, key):
    def one_round(carry, key):
        weights, state, hyper = carry
        train_key, test_key, evolve_key = jax.random.split(key, 3)
        weights = jax.vmap(train)(weights, hyper["lr"], jax.random.split(train_key, MEMBERS))
        losses = jax.vmap(loss, (0, None))(weights, test_key)  # the same test for every member
        report = jnp.median(losses), hyper["lr"].min(), hyper["lr"].max()

        state, hyper, parents = evolver.step(state, hyper, -losses, evolve_key)
        weights = jax.tree.map(lambda leaf: leaf[parents], weights)  # and any optimiser state
        return (weights, state, hyper), report

    init_key, loop_key = jax.random.split(key)
    start = jnp.zeros((MEMBERS, FEATURES)), *evolver.init(init_key, MEMBERS)
    return jax.lax.scan(one_round, start, jax.random.split(loop_key, ROUNDS))[1]


evolvers = {"no evolution": PBT(SEARCH, fraction=0), "PBT": PBT(SEARCH), "CSO": CSO(SEARCH)}
for name, evolver in evolvers.items():
    losses, lowest, highest = run(evolver, jax.random.key(0))
    print(
        f"{name:>12}: median loss {losses[0]:.1f} -> {losses[-1]:4.1f}, "
        f"learning rates from {lowest[-1]:.0e} to {highest[-1]:.0e}"
    )
