import gymnasium
import numpy as np
import pgx.connect_four
import pytest

from sparring.config import resolve as resolving
from sparring.config.reading import argument_layer
from sparring.envs import speed
from sparring.envs.speed import Speed
from sparring.training.monitoring.events import Opening
from sparring.training.monitoring.status import opening_lines
from tests.envs.python_games import Spaces


def resolved(source, *arguments):
    layers = [resolving.source_layer(source), argument_layer(arguments)]
    return resolving.resolve(layers, source if callable(source) else None)


def style(config):
    return config.eval.greedy, config.rollout.opening_moves > 0, not config.learner.average


@pytest.mark.parametrize(
    ("game", "is_perfect"),
    [
        ("kuhn_poker", False),
        ("leduc_holdem", False),
        ("openspiel:leduc_poker", False),
        ("openspiel:latent_ttt", False),  # a grid, and hidden
        ("openspiel:nim", True),  # no grid, and nothing hidden
        ("connect_four", True),
    ],
)
def test_only_a_game_that_hides_nothing_is_opened_at_random_and_rated_greedily(game, is_perfect):
    assert style(resolved(game).config) == (is_perfect,) * 3


def test_a_board_of_ones_own_learns_as_a_board_and_is_told_how_to_declare():
    class Own(pgx.connect_four.ConnectFour):
        pass

    def is_told(config, env):
        lines = opening_lines(Opening(config, env.spec, ["run"], 1, "cpu", 1, None))
        return "env.perfect_information=true" in " ".join(lines)

    stock = resolved("connect_four")
    hidden = resolved(Own, "env.stakes_vary=false")
    declared = resolved(Own, "env.stakes_vary=false", "env.perfect_information=true")
    assert hidden.config.network == stock.config.network
    assert hidden.config.learner == stock.config.learner
    assert style(hidden.config)[:2] == (False, False)
    assert declared.config.model_copy(update={"env": stock.config.env}) == stock.config
    assert [is_told(*each) for each in (hidden, declared, stock)] == [True, False, False]


def test_a_large_image_gets_a_small_rollout_and_a_convolution_that_sees_every_pixel(monkeypatch):
    monkeypatch.setattr(resolving, "measure_speed", lambda _: None)

    def game():
        return Spaces(gymnasium.spaces.Box(0, 255, (200, 200, 3), np.uint8))

    config = resolved(game, "steps=1000000").config
    assert (config.rollout.envs, config.rollout.length) == (32, 16)
    assert config.network.kernel >= config.network.stride
    assert resolved(game, "steps=1000000", "rollout.length=64").config.rollout.length == 64


def at_speed(monkeypatch, steps_a_second, budget):
    step = 1 / steps_a_second
    monkeypatch.setattr(resolving, "measure_speed", lambda _: Speed(step, step, 10))
    return resolved(Spaces, budget).config


def test_a_slow_game_gets_rounds_and_evaluations_that_fit_its_time_budget(monkeypatch):
    brief, long = (at_speed(monkeypatch, 30, f"minutes={each}") for each in (0.1, 600))
    assert brief.steps_per_update * brief.rollout.updates <= 30 and brief.eval.games == 2
    assert brief.steps_per_update < long.steps_per_update <= 300 and long.eval.games == 64


def test_under_a_step_budget_sizes_depend_only_on_whether_a_game_is_very_slow(monkeypatch):
    fast, slow, slower, slowest = (
        at_speed(monkeypatch, rate, "steps=100000") for rate in (50_000, 300, 50, 5)
    )
    assert fast == slow and slower == slowest
    assert slower.steps_per_update < fast.steps_per_update


def test_a_games_speed_and_length_are_measured(monkeypatch):
    env = resolved(Spaces).env
    ticks = iter(np.arange(1000) / 30)
    monkeypatch.setattr("sparring.envs.python.random_play.perf_counter", lambda: next(ticks))
    assert speed.measure_speed(env) == pytest.approx(Speed(2 / 30, 2 / 30, 1))  # with the reset


@pytest.mark.parametrize(("version", "pull"), [(1, 0), (2, 0.03)])
def test_a_config_from_before_the_pull_to_uniform_play_has_none(tmp_path, version, pull):
    text = f"format_version: {version}\nenv: {{id: kuhn_poker}}\nlearner: {{average_pull: 0.1}}"
    (file := tmp_path / "config.yaml").write_text(text)
    assert resolved(str(file)).config.learner.uniform_pull == pull
