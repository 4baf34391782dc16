import gymnasium
import jax
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

import sparring
from sparring.agents.weights import PolicySpec
from sparring.core.errors import UsageError
from sparring.core.forms import flat_action, library_actions, library_observation, rows_of
from sparring.core.spaces import name_fields
from sparring.nets.config import NetworkConfig
from sparring.players.agent import Agent
from tests import runs
from tests.envs.python_games import Spaces, at_random, opened, returns

SPACES = {
    "box": Box(-2, 3, (2,)),
    "scalar box": Box(-1, 1, ()),
    "matrix of doubles": Box(0, 1, (2, 3), np.float64),
    "half-bounded": Box(np.float32([0, -np.inf]), np.float32([np.inf, np.inf])),
    "whole box": Box(-2, 2, (2,), np.int16),
    "discrete": Discrete(3),
    "start": Discrete(3, start=-1),
    "multi": MultiDiscrete([2, 4]),
    "multi of one": MultiDiscrete([3]),
    "multi matrix": MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-2, 5]]),
    "binary": MultiBinary(3),
    "binary matrix": MultiBinary([2, 2]),
    "mixed": Tuple((Discrete(2), Box(0, 5, (2,)))),
    "nested": Dict(z=Tuple((Discrete(2, start=7), Dict(x=Box(1, 2, (1,))))), a=MultiBinary(2)),
    "odd keys": Dict({"0": Discrete(2), "a.b": Box(0, 1, (1,))}),
}
each_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)


def batched(space, rows):
    return concatenate(space, rows, create_empty_array(space, len(rows)))


def assert_acts_in(agent, observation, action):
    obs = batched(observation, [observation.sample() for _ in range(8)])
    actions, _ = agent.act(obs, seed=0)
    many = gymnasium.vector.utils.batch_space(action, 8)
    assert many.contains(actions)
    assert all(map(action.contains, iterate(many, actions)))


@each_space
def test_actions_reach_a_game_inside_its_space(space):
    game = opened(lambda: Spaces(action=space))
    assert [returns(at_random(game, seed)) for seed in range(10)] == [[1]] * 10


@each_space
def test_an_action_survives_the_trip_to_our_form_and_back(space):
    ours = opened(lambda: Spaces(action=space)).spec.roles[0].action
    action = space.sample()
    discrete, continuous = flat_action(ours, action)
    assert ((discrete >= 0) & (discrete < ours.branches)).all()
    (back,) = rows_of(library_actions(ours, discrete[None], continuous[None]))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-6), back, action)


@each_space
def test_an_observation_has_the_declared_fields_and_can_be_put_back(space):
    game = opened(lambda: Spaces(observation=space))
    fields, (view,) = game.spec.roles[0].observation, game.reset(0).views
    arrays = name_fields(view.obs)
    assert {f.name: f.shape for f in fields} == {n: np.shape(a) for n, a in arrays.items()}
    np.testing.assert_equal(library_observation(fields, arrays), game.env.shown)


def test_an_agent_sees_and_acts_in_all_these_spaces_at_once():
    space = Dict(SPACES)
    policy_spec = PolicySpec(
        spec=opened(lambda: Spaces(space, space)).spec, network=NetworkConfig(hidden=(4,))
    )
    stored = PolicySpec.model_validate_json(policy_spec.model_dump_json())
    weights = {name: array + 0.5 for name, array in policy_spec.zeros().items()}
    assert_acts_in(Agent(stored, weights), space, space)


@pytest.mark.slow
def test_a_run_trains_on_all_these_spaces_and_its_agent_loads(tmp_path):
    action = Dict(SPACES)
    observation = Dict(SPACES | {"image": Box(0, 255, (3, 8, 8), np.uint8)})
    run = runs.train(lambda: Spaces(observation, action), tmp_path / "run", {"steps": runs.ROUND})
    assert runs.summary(run)["champion_details"]["fitness"] == 1  # every action was in the space
    assert_acts_in(sparring.load(run), observation, action)


@pytest.mark.parametrize(
    ("shape", "grid"),
    [((3, 84, 64), (84, 64, 3)), ((84, 64, 3), (84, 64, 3)), ((8, 8, 111), (8, 8, 111))],
)
def test_an_image_may_have_its_channels_first_or_last(shape, grid):
    (field,) = opened(lambda: Spaces(Box(0, 255, shape, np.uint8))).spec.roles[0].observation
    assert (field.shape, field.grid, field.dtype) == (shape, grid, "uint8")


def test_labels_keep_their_start():
    (field,) = opened(lambda: Spaces(Discrete(3, start=5))).spec.roles[0].observation
    assert (field.start, field.categories) == (5, 3)


@pytest.mark.parametrize(
    ("space", "mask", "flat"),
    [
        (Discrete(3, start=4), np.int8([0, 1, 0]), [0, 1, 0]),
        (MultiDiscrete([2, 3]), [0, 1, 1, 0, 0], [0, 1, 1, 0, 0]),
        (MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 0, 0])), [0, 1, 1, 0, 0]),
        (MultiBinary(3), np.int8([0, 1, 2]), [1, 0, 0, 1, 1, 1]),
        (SPACES["mixed"], (np.int8([0, 1]), None), [0, 1]),
        (Dict(a=Discrete(2), b=Discrete(2)), {"b": np.int8([1, 0])}, [1, 1, 1, 0]),
    ],
)
def test_a_mask_may_be_flat_or_in_the_form_that_sample_takes(space, mask, flat):
    (view,) = opened(lambda: Spaces(action=space, mask=mask)).reset(0).views
    assert np.asarray(view.legal, int).tolist() == flat


@pytest.mark.parametrize(
    ("others", "names"), [(["observation"], ["obs"]), (["a", "b"], ["obs.a", "obs.b"])]
)
def test_a_mask_in_the_observation_is_not_shown_to_the_network(others, names):
    space = Dict(action_mask=MultiBinary(2), **dict.fromkeys(others, SPACES["box"]))
    game = opened(lambda: Spaces(space))
    (view,) = game.reset(0).views
    assert [field.name for field in game.spec.roles[0].observation] == names
    assert list(name_fields(view.obs)) == names
    assert view.legal.tolist() == game.env.shown["action_mask"].tolist()


def test_a_mask_may_come_from_a_method():
    class Masked(Spaces):
        def action_masks(self):
            return [False, True]

    assert opened(lambda: gymnasium.Wrapper(Masked())).reset(0).views[0].legal == [False, True]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"observation": spaces.Text(4)}, "observation space is or holds Text"),
        ({"observation": Dict(a=spaces.Sequence(Discrete(2)))}, "holds Sequence"),
        ({"observation": Dict()}, "observation space is empty"),
        ({"action": Tuple(())}, "is empty"),
        ({"action": None}, "action space is or holds missing"),
        ({"action": Box(0, 10**6, (1,), np.int32)}, "more than 1,024"),
    ],
)
def test_a_space_that_cannot_work_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        opened(lambda: Spaces(**given))
