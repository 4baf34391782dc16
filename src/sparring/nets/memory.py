"""Recurrent layers. Each keeps its state as one flat vector, which is zero when a game starts."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.nets.layers import Dense

State = Float[Array, "rows size"]
Rows = Float[Array, "rows width"]

_TIMESCALES = (2.0, 100.0)  # moves


def _timescales(width: int) -> Float[Array, " width"]:
    """Initial memory timescales. With only short ones, long-range gradients vanish."""
    return jnp.geomspace(*_TIMESCALES, width)


class GRU(eqx.Module):
    """Cho et al. 2014, with the reset gate applied after the product."""

    from_input: Dense
    from_state: Dense

    def __init__(self, width: int, key: PRNGKeyArray) -> None:
        self.from_input, self.from_state = (
            Dense(width, 3 * width, each) for each in jax.random.split(key)
        )
        keep = self.from_input.bias.at[:width].set(jnp.log(_timescales(width) - 1))
        self.from_input = eqx.tree_at(lambda dense: dense.bias, self.from_input, keep)

    @property
    def size(self) -> int:
        return self.from_state.weight.shape[-2]

    def __call__(self, state: State, rows: Rows) -> tuple[State, Rows]:
        keep, reset, new = jnp.split(self.from_input(rows), 3, -1)
        own_keep, own_reset, own_new = jnp.split(self.from_state(state), 3, -1)
        keep = jax.nn.sigmoid(keep + own_keep)
        new = jnp.tanh(new + jax.nn.sigmoid(reset + own_reset) * own_new)
        state = keep * state + (1 - keep) * new
        return state, state


class LSTM(eqx.Module):
    """Hochreiter and Schmidhuber 1997. The state is the output, then the cell."""

    gates: Dense

    def __init__(self, width: int, key: PRNGKeyArray) -> None:
        gates, keep = Dense(2 * width, 4 * width, key), jnp.log(_timescales(width) - 1)
        bias = jnp.concatenate([keep, -keep, jnp.zeros(2 * width)])
        self.gates = eqx.tree_at(lambda dense: dense.bias, gates, bias)

    @property
    def size(self) -> int:
        return self.gates.weight.shape[-2]

    def __call__(self, state: State, rows: Rows) -> tuple[State, Rows]:
        output, cell = jnp.split(state, 2, -1)
        keep, write, new, show = jnp.split(self.gates(jnp.concatenate([rows, output], -1)), 4, -1)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(write) * jnp.tanh(new)
        output = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return jnp.concatenate([output, cell], -1), output


class S5(eqx.Module):
    """One diagonal state-space layer (Smith et al. 2023), held at each input for one step.

    x <- exp(λΔ) x + (exp(λΔ) - 1) / λ · Bu, with λ = -exp(log_decay) + i·frequency.
    The state is the real parts of x, then the imaginary.
    """

    log_decay: Float[Array, " modes"]
    frequency: Float[Array, " modes"]
    log_step: Float[Array, " modes"]
    write: Dense
    read: Dense

    def __init__(self, width: int, key: PRNGKeyArray) -> None:
        write_key, read_key, order_key = jax.random.split(key, 3)
        modes = max(width // 2, 1)
        self.log_decay = jnp.log(jnp.full(modes, 0.5, jnp.float32))
        # Squared, so that many modes turn slowly enough to hold a value.
        self.frequency = jnp.pi * jnp.square(2 * jax.random.uniform(order_key, (modes,)))
        self.log_step = -jnp.log(_timescales(modes) / 2)
        self.write = Dense(width, 2 * modes, write_key)
        self.read = Dense(2 * modes, width, read_key)

    @property
    def size(self) -> int:
        return self.read.weight.shape[-2]

    def factors(self) -> tuple[Array, Array]:
        """What the state and the written input are multiplied by, as complex numbers."""
        rate = jax.lax.complex(-jnp.exp(self.log_decay), self.frequency)
        carry = jnp.exp(rate * jnp.exp(self.log_step))
        return carry, (carry - 1) / rate

    def __call__(self, state: State, rows: Rows) -> tuple[State, Rows]:
        carry, gain = self.factors()
        state = _times(carry, state) + _times(gain, self.write(rows))
        return state, jnp.tanh(self.read(state))


def _times(factor: Array, state: State) -> State:
    real, imaginary = jnp.split(state, 2, -1)
    return jnp.concatenate(
        [
            factor.real * real - factor.imag * imaginary,
            factor.real * imaginary + factor.imag * real,
        ],
        -1,
    )


Cell = GRU | LSTM | S5
CELLS: dict[str, Callable[[int, PRNGKeyArray], Cell]] = {"gru": GRU, "lstm": LSTM, "s5": S5}
