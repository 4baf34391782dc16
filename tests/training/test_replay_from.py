"""Files that `learner.replay_from` takes, and those that it refuses."""

import numpy as np
import pytest

from sparring.agents.weights import PolicySpec, from_arrays, unnest
from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.data import Batch, write_mlagents
from sparring.learners.replay.transitions import row_shapes
from sparring.training.replay_from import read_experience
from tests.learners.replay_probes import Slide
from tests.probes import Scripted

GAME = Scripted([(0, [1])])
STEPS = np.array([[0], [1], [2], [0], [1]], np.float32)
RECORDED = {
    "obs": STEPS,
    "next_obs": STEPS + 1,
    "action": np.array([0, 1, 1, 0, 1]),
    "reward": np.arange(5.0),
    "terminated": np.arange(5) == 2,
}
MLAGENTS = {
    "obs:0": STEPS,
    "next_obs:0": STEPS + 1,
    "discrete_action": RECORDED["action"][:, None],
    "continuous_action": np.zeros((5, 0)),
    "action_mask": np.array([[1, 1], [0, 1], [1, 1], [1, 0], [1, 1]]),
    "environment_rewards": RECORDED["reward"],
    "done": RECORDED["terminated"],
}


@pytest.fixture
def read(tmp_path):
    def read(fields, game=GAME, **learner):
        path = tmp_path / "play.h5"
        write_mlagents(path, fields) if "obs:0" in fields else Batch(fields).save(path)
        config = RunConfig(
            env={"id": "probe"}, learner={"kind": "sac", "replay_from": str(path), **learner}
        )
        arrays = read_experience(config, PolicySpec(spec=game.spec, network=config.network))
        return from_arrays((row_shapes(game.spec.roles[0], 0), 0), unnest(arrays, "player"))

    return read


def test_rows_are_linked_within_an_agents_episode(read):
    rows, follows = read(RECORDED)
    assert follows.tolist() == [False, True, True, False, True]
    assert rows.legal.all() and rows.action.discrete.shape == (5, 1)
    assert read(RECORDED | {"agent": np.array([0, 1, 1, 0, 1])})[1].tolist() == [0, 0, 1, 0, 0]


def test_recorded_actions_are_in_the_games_own_units(read):
    rows, _ = read(RECORDED | {"continuous_action": STEPS / 4, "action": np.zeros((5, 0))}, Slide)
    assert rows.action.continuous[:3, 0].tolist() == [0, 0.5, 1]


def test_an_mlagents_row_takes_its_next_mask_from_the_next_row_or_is_dropped(read):
    rows, follows = read(MLAGENTS)
    assert rows.reward.tolist() == [0, 1, 2, 3] and follows.tolist() == [0, 1, 1, 0]
    assert rows.next_legal[[0, 1, 3]].tolist() == [[0, 1], [1, 1], [1, 1]]
    unmasked = MLAGENTS | {"action_mask": np.ones((5, 2)), "masks": np.arange(5) != 1}
    rows, follows = read(unmasked)
    assert rows.reward.tolist() == [0, 2, 3, 4] and follows.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({k: v for k, v in RECORDED.items() if k != "reward"}, "no field reward"),
        (RECORDED | {"obs": np.zeros((5, 3))}, r"obs has shape \(3,\), not \(1,\)"),
        (RECORDED | {"action": np.full(5, 2)}, "actions outside"),
        (RECORDED | {"action": np.full(5, 0.9)}, "action has values"),
        (RECORDED | {"reward": np.full(5, np.nan)}, "reward has values"),
        (RECORDED | {"legal": np.tile([True, False], (5, 1))}, "its own mask forbids"),
        ({k: v[:0] for k, v in RECORDED.items()}, "no whole transition"),
        (MLAGENTS | {"obs:1": STEPS}, "obs:1, an observation that the game lacks"),
        (MLAGENTS | {"continuous_action": np.zeros((5, 2))}, "continuous_action has shape"),
    ],
)
def test_a_mismatch_is_refused_with_the_cause(read, fields, cause):
    with pytest.raises(UsageError, match=cause):
        read(fields)


def test_more_rows_than_the_replay_holds_are_refused(read):
    with pytest.raises(UsageError, match=r"5 transitions, and learner\.capacity is 4"):
        read(RECORDED, capacity=4)
