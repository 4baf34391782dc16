import functools
import random

import numpy as np
import pytest

from sparring.config.reading import file_layer, mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.config.schema import config_yaml
from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from tests.envs.python_games import OneShot, Relay, inferred_spec


def python_game(factory, **config):
    return make_env(EnvConfig(id="game", **config), factory)


def duel(moves):
    return moves[0] - moves[1], moves[1] - moves[0]


def test_a_run_keeps_its_spec_after_the_game_is_edited(tmp_path):
    def before():
        return OneShot("cat mouse", lambda a: (sum(a), -sum(a)))

    def after():
        return OneShot("cat mouse", lambda a: (sum(a), sum(a)))

    config, game = resolve([source_layer(before), mapping_layer({"steps": 1000})], before)
    (tmp_path / "config.yaml").write_text(config_yaml(config))
    assert resolve([file_layer(tmp_path / "config.yaml")], after).env.spec == game.spec
    assert (len(game.spec.roles), game.spec.teams, len(inferred_spec(after).roles)) == (2, None, 1)
    assert config.league.sampler != "self"  # so that each role meets the other's snapshots


def test_global_generators_give_every_inference_the_same_and_are_put_back():
    drawn = []

    def pay(moves):
        drawn.append((random.random(), np.random.random()))
        return duel(moves)

    state = random.getstate()
    inferred_spec(lambda: OneShot("p0 p1", pay))
    inferred_spec(lambda: OneShot("p0 p1", pay))
    assert drawn[:32] == drawn[32:] and random.getstate() == state


def test_an_error_costs_inference_only_that_game():
    calls = iter(range(99))
    game = python_game(lambda: OneShot("cat mouse", lambda a: [sum(a) + 0 / next(calls)] * 2))
    assert (game.spec.kind, game.spec_warning) == ("cooperative", None)
    assert "is a guess" in python_game(lambda: OneShot("cat mouse", lambda a: 1 / 0)).spec_warning


@pytest.mark.parametrize(("edge", "is_told"), [(0, False), (1.5, True)])
def test_seats_with_unequal_returns_are_told_apart_though_they_see_different_things(edge, is_told):
    class Private(OneShot):
        def reset(self, seed=None, options=None):
            seen, infos = super().reset()
            return {agent: np.float32([random.random()]) for agent in seen}, infos

    (role,) = inferred_spec(lambda: Private("p0 p1", lambda a: duel([a[0] + edge, a[1]]))).roles
    assert role.sees_seat == is_told


def test_roles_and_the_seat_can_be_set():
    game = functools.partial(OneShot, "p0 p1", duel)
    assert python_game(game).spec.roles[0].sees_seat
    assert not python_game(game, show_seat=False).spec.roles[0].sees_seat
    roles = python_game(game, roles=[[1], [0]]).spec.roles
    assert [(role.seats, role.sees_seat) for role in roles] == [((0,), False), ((1,), False)]


def test_roles_that_cannot_work_are_refused():
    class Unequal(OneShot):
        def action_space(self, agent):
            return Relay().action_space(agent) if agent == "p0" else super().action_space(agent)

    with pytest.raises(UsageError, match="spaces differ"):
        python_game(lambda: Unequal("p0 p1", duel), roles=[[0, 1]])
    with pytest.raises(UsageError, match="exactly one role"):
        python_game(Relay, roles=[[0, 1]])
    with pytest.raises(UsageError, match="declares its own roles"):
        make_env(EnvConfig(id="gymnasium:CartPole-v1", show_seat=True))


def test_a_very_slow_game_is_played_briefly_and_its_kind_is_called_a_guess(monkeypatch):
    class Endless(OneShot):
        def step(self, actions):
            _, paid, *_ = super().step(actions)
            self.agents, no = list(self.possible_agents), dict.fromkeys(paid, False)
            return dict.fromkeys(paid, np.zeros(1, np.float32)), paid, no, no, {}

    ticks = iter(range(10_000))
    monkeypatch.setattr("sparring.envs.python.random_play.perf_counter", lambda: next(ticks) / 30)
    game = python_game(lambda: Endless("p0 p1", duel))
    assert (
        next(ticks) == 2 * (1 + 150)
        and "too few games" in game.spec_warning
        and game.spec.stakes_vary
    )
