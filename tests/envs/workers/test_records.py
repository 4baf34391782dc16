import jax.numpy as jnp
import numpy as np

from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.workers.records import moves_layout, packed_moves


def test_packed_moves_read_back_through_their_layout():
    spaces = {
        (0, 1): ActionSpace(branches=(9, 9), bounds=(None,) * 3),
        (2,): ActionSpace(bounds=(None,)),
        (3, 4, 5): ActionSpace(branches=(9,)),
    }
    seen = (ObservationField(shape=(1,)),)
    roles = [
        Role(name=f"role_{seats[0]}", seats=seats, observation=seen, action=space)
        for seats, space in spaces.items()
    ]
    rng = np.random.default_rng(0)
    actions = [
        (
            rng.integers(9, size=(4, len(seats), len(space.branches)), dtype=np.int32),
            rng.standard_normal((4, len(seats), len(space.bounds)), np.float32),
        )
        for seats, space in spaces.items()
    ]
    layout = moves_layout(EnvSpec(roles=roles, simultaneous=True))
    moves = np.frombuffer(packed_moves(actions, jnp).tobytes(), layout)
    for role, (discrete, continuous) in zip(roles, actions, strict=True):
        np.testing.assert_array_equal(moves[role.name]["discrete"], discrete)
        np.testing.assert_array_equal(moves[role.name]["continuous"], continuous)
