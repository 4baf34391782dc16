"""An own network that takes any observation."""

import math

import equinox as eqx
import jax.numpy as jnp


class Joined(eqx.Module):
    layers: eqx.nn.MLP

    def __init__(self, shapes, key):
        self.layers = eqx.nn.MLP(sum(map(math.prod, shapes.values())), 8, 8, 1, key=key)

    def __call__(self, obs):
        return self.layers(jnp.concatenate([obs[name].ravel() for name in sorted(obs)]))
