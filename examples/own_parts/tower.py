"""A network for boards: network.kind=examples/own_parts/tower.py:Tower"""

import equinox as eqx
import jax


class Tower(eqx.Module):
    convolution: eqx.nn.Conv2d
    mlp: eqx.nn.MLP

    def __init__(self, shapes, key, channels=16, width=64):
        rows, columns, planes = shapes["obs"]
        first, second = jax.random.split(key)
        self.convolution = eqx.nn.Conv2d(planes, channels, 3, padding=1, key=first)
        self.mlp = eqx.nn.MLP(rows * columns * channels, width, width, depth=1, key=second)

    def __call__(self, obs):
        board = obs["obs"].transpose(2, 0, 1)  # Equinox wants the channels first
        return self.mlp(jax.nn.relu(self.convolution(board)).ravel())
