import jax.numpy as jnp
import pytest

from sparring.learners.averaging import Average


def test_the_first_update_replaces_the_start_and_the_second_counts_for_three_quarters():
    first = Average.of(jnp.array(100.0)).including(jnp.array(1.0))
    assert first.actor == 1
    assert first.including(jnp.array(2.0)).actor == pytest.approx(1.75)
