import numpy as np
import pytest

import sparring.config.resolve as resolving
from sparring.agents.weights import PolicySpec
from sparring.config.reading import file_layer, mapping_layer
from sparring.core.errors import UsageError
from sparring.envs.boards import measure_board
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.training.inputs import RunInputs
from tests.agents.made_up import as_run


class Claim:
    """Seats claim free cells in turn, and whoever has more of the prizes wins."""

    seats, perfect_information = 2, True

    def __init__(self, size=5, prizes="centre", by_columns=False):
        self.size, self.actions, self.by_columns = size, size * size, by_columns
        self.prizes = {"centre": np.s_[1:-1, 1:-1], "top": np.s_[:2], "corner": np.s_[:2, :3]}[
            prizes
        ]

    def reset(self, rng):
        self.board = np.zeros((self.size, self.size, 2), bool)

    def _as_numbered(self):
        return self.board.swapaxes(0, 1) if self.by_columns else self.board

    def to_move(self):
        return int(self.board.sum()) % 2

    def legal(self):
        return np.flatnonzero(~self._as_numbered().any(-1)).tolist()

    def step(self, action):
        self._as_numbered()[(*divmod(action, self.size), self.to_move())] = True

    def observe(self, seat):
        return self.board[..., ::-1] if seat else self.board

    def result(self):
        if self.board.sum() < 15:
            return None
        lead = int(np.sign(np.subtract(*self.board[self.prizes].sum((0, 1)))))
        return [lead, -lead]


def facts(**kwargs):
    return measure_board(make_env(EnvConfig(id="claim", kwargs=kwargs), Claim))


@pytest.mark.parametrize(("prizes", "found"), [("centre", 7), ("top", 1), ("corner", 0)])
def test_a_symmetry_must_keep_the_result_too(prizes, found):
    symmetries = facts(prizes=prizes).symmetries
    assert len(symmetries) == found
    assert symmetries[:1] == ("left_right",)[:found]


def test_actions_belong_to_cells_only_if_they_are_numbered_like_them():
    assert facts().cell_actions == 1
    assert facts(by_columns=True).cell_actions == 0


def test_connect_four_is_mirrored_by_its_columns():
    assert measure_board(make_env(EnvConfig(id="connect_four"))) == (0, ("left_right",))


def resolved(size, **settings):
    layer = mapping_layer({"env.id": "claim", "env.kwargs.size": size, **settings}, "test")
    config, game = resolving.resolve([layer], Claim)
    return config, PolicySpec(spec=game.spec, network=config.network)


def network(size, **settings):
    return resolved(size, **settings)[0].network


def test_the_defaults_give_a_large_board_a_resnet_that_grows_with_the_budget():
    small, large, long = network(5), network(9, steps=10**6), network(9, steps=10**8)
    assert (small.kind, large.kind, large.cell_actions) == ("cnn", "resnet", 1)
    assert len(small.symmetries) == len(large.symmetries) == 7
    assert long.channels[0] > large.channels[0]


def test_settings_of_a_cnn_keep_the_cnn():
    assert network(9, **{"network.channels": [8, 16]}).kind == "cnn"


@pytest.fixture
def agents(tmp_path):
    """One that shares weights over the symmetries, and one that does not."""
    specs = {"tied": resolved(5)[1], "free": resolved(5, **{"network.symmetries": []})[1]}
    return [str(as_run(tmp_path / name, each, each.zeros())) for name, each in specs.items()]


def test_an_agent_passes_on_its_symmetries_only_if_the_rules_still_have_them(agents):
    assert len(network(5, init_from=agents[0]).symmetries) == 7
    changed = resolved(5, init_from=agents[0], **{"env.kwargs.prizes": "corner"})
    assert changed[0].network.symmetries == ()
    assert RunInputs.read(*changed, print).start


def test_agents_with_and_without_symmetries_can_share_a_league(agents):
    inputs = RunInputs.read(*resolved(5, **{"league.include": agents}), print)
    assert list(inputs.included.agents) == agents


def test_weights_that_are_not_symmetric_cannot_start_a_run_with_symmetries(agents):
    run = resolved(5, init_from=agents[1], **{"network.symmetries": ["up_down"]})
    with pytest.raises(UsageError, match=r"set network.symmetries=\[\]"):
        RunInputs.read(*run, print)


def test_a_config_from_before_symmetries_trains_the_network_that_it_did(tmp_path):
    (file := tmp_path / "old.yaml").write_text("format_version: 1\nnetwork: {kind: cnn}")
    layers = [mapping_layer({"env.id": "claim"}, "test"), file_layer(file)]
    assert resolving.resolve(layers, Claim).config.network.symmetries == ()


def test_a_resnet_leaves_another_learner_its_own_rollout():
    config, _ = resolved(5, **{"learner.kind": "dqn", "network.kind": "resnet"})
    assert (config.network.cell_actions, config.rollout.length) == (1, 8)
