import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from sparring.agents.policy import Actor
from sparring.core.errors import UsageError
from sparring.core.spaces import ActionSpace, ObservationField, Role
from sparring.nets.config import NetworkConfig
from sparring.nets.symmetry import Block, Ties, orders

BOARD = ObservationField(shape=(5, 5, 2), dtype="bool")
TURN = ObservationField(name="obs.turn", shape=(2,), dtype="bool")
ROLE = Role(seats=(0, 1), observation=(BOARD, TURN), action=ActionSpace(branches=(26,)))
RESNET = {"kind": "resnet", "channels": (8, 8), "hidden": (8,), "cell_actions": 1}
SQUARE = ("left_right", "diagonal")  # which give all eight


def logits(actor, boards):
    inputs = {"obs": boards.reshape(len(boards), -1), "obs.turn": jnp.ones((len(boards), 2))}
    return actor.head(actor.trunk(inputs))


def after_a_lopsided_step(network, boards):
    """The logits of `boards`, and of the same boards turned by a quarter."""

    def run(key):
        actor = Actor(ROLE, NetworkConfig(**network), key)
        gradient = jax.grad(lambda own: jnp.sin(logits(own, boards) + jnp.arange(26)).sum())(actor)
        actor = optax.tree.add_scale(actor, 0.05, gradient)
        return logits(actor, boards), logits(actor, jnp.rot90(boards, axes=(1, 2)))

    return map(np.asarray, jax.jit(run)(jax.random.key(0)))


@pytest.mark.parametrize(
    ("network", "is_symmetric"),
    [
        ({**RESNET, "symmetries": SQUARE}, True),
        ({"kind": "cnn", "channels": (9,), "hidden": (17,), "symmetries": SQUARE}, True),
        ({"kind": "mlp", "hidden": (8,), "symmetries": ("left_right",)}, False),
    ],
)
def test_a_turned_board_gives_turned_logits_if_that_symmetry_is_shared(network, is_symmetric):
    boards = np.random.default_rng(0).random((3, 5, 5, 2), np.float32)
    plain, turned = after_a_lopsided_step(network, boards)
    cells = np.rot90(plain[:, :25].reshape(3, 5, 5), axes=(1, 2)).reshape(3, 25)
    assert np.ptp(cells) > 0.01
    assert np.allclose(turned, np.c_[cells, plain[:, 25]], atol=1e-4) == is_symmetric


@pytest.mark.parametrize("names", [("left_turn",), ("diagonal", "antidiagonal"), SQUARE])
def test_averaging_by_generators_gives_the_mean_over_the_group(names):
    ties = Ties(names, (Block(3, 3, 2),), (Block.hidden(8),))
    weight = np.random.default_rng(0).random((18, 8), np.float32)
    pairs = zip(orders(names, ties.inputs), orders(names, ties.outputs), strict=True)
    mean = np.mean([weight[rows][:, columns] for rows, columns in pairs], 0)
    np.testing.assert_allclose(ties.averaged(weight), mean, rtol=1e-6)


def test_a_stone_changes_the_logits_of_the_cells_around_it_alone():
    boards = np.zeros((2, 5, 5, 2), np.float32)
    boards[1, 0, 3] = 1
    plain, _ = after_a_lopsided_step({**RESNET, "channels": (8,), "keep_grid": False}, boards)
    changed = ~np.isclose(plain[0, :25], plain[1, :25], atol=1e-7).reshape(5, 5)
    assert np.argwhere(changed).tolist() == [[0, 2], [0, 3], [0, 4], [1, 2], [1, 3], [1, 4]]


@pytest.mark.parametrize(
    ("role", "settings", "message"),
    [
        (ROLE, {"cell_actions": 2}, "makes 50 actions on this board, but the game has 26"),
        (ROLE.model_copy(update={"observation": (TURN,)}), {}, "needs a board"),
    ],
)
def test_a_resnet_that_does_not_fit_the_game_is_refused(role, settings, message):
    network = NetworkConfig(**RESNET | settings)
    with pytest.raises(UsageError, match=message):
        jax.eval_shape(lambda: Actor(role, network, jax.random.key(0)))
