"""Each game here has one fault, which `check-env` must name, and nothing else."""

import random
import time
from typing import ClassVar

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

from sparring.cli.commands.check_env import check_env
from sparring.core.errors import GameError, UsageError
from sparring.envs.checking import random_games
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from tests import probes
from tests.envs.python_games import OneShot, Relay, Turns


@pytest.fixture(autouse=True)
def short_checks(monkeypatch):
    monkeypatch.setattr(random_games, "_ENOUGH_STEPS", 60)
    monkeypatch.setattr(random_games, "LONGEST_GAME", 100)


class Sound(gymnasium.Env):
    """Three steps. `faults` replace parts of what it gives, as functions of the game."""

    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, **faults):
        self.faults, self.total = faults, 0
        vars(self).update({k: v for k, v in faults.items() if k.endswith("space")})

    def reset(self, seed=None, options=None):
        super().reset(seed=self.faults.get("seed", lambda seed: seed)(seed))
        self.clock = 0
        return self._shown()

    def step(self, action):
        self.clock, self.total = self.clock + 1, self.total + 1
        obs, info = self._shown()
        return obs, self._part("reward", 1), self._part("done", self.clock == 3), False, info

    def _shown(self):
        obs = self.np_random.random(2, np.float32)
        return self._part("obs", obs), {"action_mask": self._part("mask", [1, 1])}

    def _part(self, name, sound):
        return self.faults[name](self) if name in self.faults else sound


class Sharing(Sound):
    noise: ClassVar = random.Random()

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.noise.seed(seed)
        return super().reset(seed=seed)

    def _part(self, name, sound):
        return np.float32([self.noise.random(), 0]) if name == "obs" else sound


def findings(factory, **settings):
    return check_game(EnvConfig(id="game", **settings), factory).findings


def assert_finds(factory, text, stops, **settings):
    (finding,) = findings(factory, **settings)
    assert text in finding.text and finding.stops_training == stops, finding


def noisy(game, value):
    return np.array([game.np_random.random(), value], np.float32)


@pytest.mark.parametrize("factory", [Sound, Relay])
def test_a_sound_game_has_no_findings(factory):
    assert findings(factory) == []


@pytest.mark.parametrize(
    ("faults", "text"),
    [
        ({"obs": lambda g: np.zeros(3)}, "shape (3,), where its space says (2,)"),
        ({"obs": lambda g: None}, "not an array of numbers"),
        ({"obs": lambda g: noisy(g, np.nan)}, "holds nan"),
        ({"obs": lambda g: np.array([g.clock, 1e300])}, "holds 1e+300"),
        ({"observation_space": spaces.Dict(a=spaces.Discrete(2))}, "lacks obs.a"),
        ({"reward": lambda g: np.inf if g.clock == 2 else 1}, "reward of inf"),
        ({"reward": lambda g: None if g.clock == 2 else 1}, "rewards were [None]"),
        ({"mask": lambda g: [g.clock < 2, 0]}, "mask that allows nothing"),
        ({"mask": lambda g: [1]}, "action mask of shape (1,)"),
        ({"reward": lambda g: 1 / 0}, "ZeroDivisionError: division by zero (" + __file__),
    ],
)
def test_a_problem_that_stops_training_is_named(faults, text):
    assert_finds(lambda: Sound(**faults), text, stops=True)


@pytest.mark.parametrize(
    ("faults", "text"),
    [
        ({"obs": lambda g: noisy(g, 1.5)}, "holds 1.5, outside its space's 0 to 1"),
        ({"observation_space": spaces.Discrete(2), "obs": lambda g: g.clock}, "holds 2, outside"),
        ({"observation_space": spaces.Box(0, 1, (2,), np.uint8)}, "dtype float32"),
        (
            {
                "observation_space": spaces.Dict(a=spaces.Discrete(4)),
                "obs": lambda g: {"a": g.clock, "b": 0},
            },
            "holds obs.b",
        ),
        ({"obs": lambda g: np.float32([0, 0])}, "never changed"),
        ({"mask": lambda g: [0, -np.inf]}, "holds -inf, which counts as legal"),
        ({"done": lambda g: False}, "No game ended in 100"),
        ({"reward": lambda g: 0}, "Nobody got a reward"),
        ({"seed": lambda seed: None}, "ignores its seed"),
        ({"reward": lambda g: g.total}, "reset() does not reset"),
    ],
)
def test_a_problem_that_training_survives_is_a_warning(faults, text):
    assert_finds(lambda: Sound(**faults), text, stops=False)


def test_copies_that_share_state_are_noticed():
    assert_finds(Sharing, "disturb each other", stops=False)


def test_a_hang_is_located():
    def wait(game):
        while game.clock == 2:
            time.sleep(0.01)

    text = f"hangs in step(), with the seats' actions {{0: 0}} ({__file__}"
    assert_finds(lambda: Sound(done=wait), text, stops=True, timeout=1)


def test_several_problems_are_found_in_one_go_with_the_errors_first():
    found = findings(
        lambda: Sound(obs=lambda g: noisy(g, 2), reward=lambda g: [1, np.nan][g.clock % 2])
    )
    assert [finding.stops_training for finding in found] == [True, False]


def test_a_game_that_stays_over_after_a_reset_stops_training():
    class Spent(Turns):
        clock = None

        def reset(self, seed=None, options=None):
            if self.clock is None:
                super().reset()

    script = [{"mover": "a"}, {"mover": "b", "pay": {"a": 1, "b": -1}, "out": "ab"}]
    assert_finds(
        lambda: Spent("ab", script), "already over after reset()", stops=True, kind="mixed"
    )


def test_a_seat_that_never_moves_is_noticed():
    script = [{"mover": "a", "pay": {"a": 1, "b": -1}, "out": "ab"}]
    assert_finds(lambda: Turns("ab", script), "Seat 1 never moved", stops=False)


def test_a_guessed_kind_is_called_a_guess_unless_it_is_set():
    def silent():
        return OneShot("p0 p1", lambda actions: (0, 0))

    assert "cooperative is a guess" in findings(silent)[-1].text
    assert_finds(silent, "Nobody got a reward", stops=False, kind="mixed")


def test_settings_that_do_not_fit_are_a_finding():
    assert_finds(Sound, "Set env.kind=cooperative", stops=True, kind="competitive")


def altered(change):
    """One of our own games, whose `step` gives `change(state, time_step)`."""

    class Altered(probes.RepeatedTurns):
        def step(self, state, actions, key):
            return change(*super().step(state, actions, key))

    return Altered


def with_movers(step, **changes):
    return step._replace(movers=(step.movers[0]._replace(**changes),))


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda s, t: t, "(state, TimeStep)"),
        (lambda s, t: (s, t._replace(reward=t.reward[:, 0])), "reward as float32[3], but"),
        (lambda s, t: (s._replace(clock=s.clock + 0.5), t), "state.clock is int32[] after reset"),
        (lambda s, t: (s, t) if s.clock else None, "Use jnp.where"),
        (lambda s, t: s.absent, "AttributeError"),
        (lambda s, t: (s, with_movers(t, legal=jnp.zeros((1, 3), bool))), "allows nothing"),
        (lambda s, t: (s, with_movers(t, seat=jnp.int32([5]))), "name seat 5"),
        (lambda s, t: (s, with_movers(t, obs={"obs": jnp.log(t.movers[0].obs["obs"])})), "-inf"),
    ],
)
def test_a_jax_games_problem_is_named(change, text):
    assert_finds(altered(change), text, stops=True)


def test_a_sound_jax_game_has_no_findings_and_may_hold_a_key_in_its_state():
    class Keyed(probes.RepeatedTurns):
        def reset(self, key):
            state, first = super().reset(key)
            return (state, key, 0), first

        def step(self, state, actions, key):
            inner, now = super().step(state[0], actions, key)
            return (inner, jax.random.split(state[1])[0], state[2] + 1), now

    assert findings(Keyed) == []


def test_the_command_says_what_it_found(capsys):
    pytest.importorskip("pyspiel")
    check_env("openspiel:kuhn_poker", ["env.kwargs.players=3"])
    out = " ".join(capsys.readouterr().out.split())
    for text in ("seats 3", "in turn", "competitive", "float32[17]", "2 choices", "steps/s"):
        assert text in out
    assert out.endswith("No problems were found.")


def test_the_command_fails_only_on_a_problem_that_stops_training(tmp_path, capsys):
    path = tmp_path / "game.py"
    path.write_text(
        f"from {__name__} import Sound\n"
        "def env(pay: float): return Sound(reward=lambda game: print('paying') or pay * 1e30)"
    )
    check_env(f"{path}:env", ["env.kwargs.pay=0"])
    assert "Warning: Nobody" in capsys.readouterr().out
    with pytest.raises(GameError, match="1 problem would stop training") as stop:
        check_env(f"{path}:env", ["env.kwargs.pay=1e30"])
    out = capsys.readouterr().out
    assert stop.value.exit_code == 2 and "Stops training: Seat 0" in out and "paying" not in out


def test_the_command_refuses_other_settings():
    with pytest.raises(UsageError, match="only the env"):
        check_env("hex", ["learner.lr=1"])
