"""Features taken together. Each combination works from end to end, or its config is refused."""

import os
import random
import re
from typing import NamedTuple

import numpy as np
import onnx
import pytest

import sparring
from sparring.cli.commands.export import export
from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.core.errors import UsageError
from sparring.learners.registry import LEARNERS
from sparring.runs.agent_names import read_agent
from tests import runs
from tests.export.exports import worst_difference

# What each game is, as words. Several seats that are not in a `contest` cooperate.
GAMES = {
    "mixed": ("tests.probes:MixedActions", {}, "alone"),
    "slide": ("tests.learners.replay_probes:Slide", {}, "alone continuous"),
    "turns": ("tests.probes:RepeatedTurns", {}, "contest discrete"),
    "roles": ("tests.probes:UnequalRoles", {}, "contest discrete"),
    "teams": ("tests.probes:Sacrifice", {}, "contest discrete teams"),
    "dragon": ("benchmarks.games:Dragon", {}, "discrete teams"),
    "nim": ("tests.nim:Nim", {}, "contest discrete"),
    "pendulum": ("gymnasium:Pendulum-v1", {"max_episode_steps": 6}, "alone continuous"),
    "rowing": ("tests.rowing:Rowing", {}, "discrete teams"),
    "sculling": ("tests.rowing:Rowing", {"continuous": True}, "continuous teams"),
}
RECIPES = ("fcp", "open-ended")
NEEDS = {"poca": "teams", "dqn": "discrete", "mbpo": "continuous", "svg": "continuous"}
ROUNDS = 8

_ON_POLICY = {"epochs": 1, "minibatches": 2, "sequence_length": 2}
_REPLAY = {"capacity": 300, "warm_up": 32, "batch": 8, "gradient_steps": 2}
_MODEL_FREE = _REPLAY | {"sequence_length": 2, "n_step": 2}
_MODEL = _REPLAY | {"model_hidden": [8], "model_steps": 2, "horizon": 2}
TINY = {
    "ppo": _ON_POLICY,
    "poca": _ON_POLICY,
    "dqn": _MODEL_FREE,
    "sac": _MODEL_FREE,
    "mbpo": _MODEL | {"models": 2, "elites": 1, "rollouts": 8, "imagined_capacity": 64},
    "svg": _MODEL | {"paths": 4, "policy_steps": 1},
}


class Combination(NamedTuple):
    learner: str
    game: str
    league: str = "self"  # a sampler or a recipe
    evolve: str = "none"
    memory: str = "none"
    devices: int = 1
    option: bool = False  # `average` or `prioritised`, whichever the learner has

    def __str__(self):
        return "-".join(map(str, self))

    @property
    def can_work(self):
        """As the docs have it."""
        traits = GAMES[self.game][2].split()
        if self.learner in NEEDS and NEEDS[self.learner] not in traits:
            return False
        if self.learner in ("mbpo", "svg") and self.memory != "none":
            return False
        if "alone" in traits:
            return self.league == "self"
        return self.league not in (RECIPES if "contest" in traits else ("pfsp", "nash"))

    @property
    def steps(self):
        return ROUNDS * runs.ROUND * (1 if self.evolve == "none" else 2)

    @property
    def settings(self):
        settings = {key: value for key, value in runs.TINY.items() if "learner." not in key}
        options = {"average", "prioritised"} & set(LEARNERS[self.learner].Config.model_fields)
        settings |= {
            "learner": TINY[self.learner] | dict.fromkeys(options, self.option),
            "learner.kind": self.learner,
            "learner.optimiser": "adam",
            "env.kwargs": GAMES[self.game][1],
            "network.memory": self.memory,
            "placement.devices": self.devices,
            "league.opponents": 1,
            "steps": self.steps,
        }
        if self.evolve != "none":
            settings["population"] = {"size": 2, "evolve": self.evolve, "interval": 1}
        if self.league not in RECIPES:
            return settings | {"league.sampler": self.league}
        count, cycles = (2, 1) if self.league == "fcp" else (1, 2)
        partners = {"count": count, "cycles": cycles, "stages": [0.5, 1]}
        return settings | {"preset": self.league, "partners": partners}


def drawn(count, *, working):
    """Each learner in turn. A larger count only adds to the list."""
    rng, found = random.Random(0), []
    leagues = ("self", "fsp", "pfsp", "window", "plr", "uniform", "softmax", "nash", *RECIPES)
    while len(found) < count:
        combination = Combination(
            list(LEARNERS)[len(found) % len(LEARNERS)],
            rng.choice(list(GAMES)),
            rng.choice(leagues),
            rng.choice(("none", "pbt", "cso")),
            rng.choice(("none", "gru", "lstm", "s5")),
            rng.choice((1, 2)),
            rng.choice((False, True)),
        )
        if combination.can_work == working and combination not in found:
            found.append(combination)
    return found


QUICK = [Combination("dqn", "dragon", "fcp")]
SLOW = [
    Combination("ppo", "slide", memory="s5", option=True),
    Combination("poca", "rowing", "open-ended", memory="gru", option=True),
    Combination("sac", "roles", "nash", "cso", "lstm", option=True),
    Combination("dqn", "nim", "plr", memory="gru", devices=2, option=True),
    Combination("mbpo", "sculling", "open-ended", "pbt", devices=2),
    Combination("sac", "sculling", "fcp", memory="s5"),
    Combination("svg", "pendulum", evolve="cso"),
    *drawn(int(os.environ.get("SPARRING_TEST_DRAWS", len(LEARNERS))), working=True),
]


def test_a_config_is_refused_if_and_only_if_it_cannot_work():
    for combination in drawn(24, working=False) + drawn(12, working=True):
        layers = [source_layer(GAMES[combination.game][0]), mapping_layer(combination.settings)]
        try:
            resolve(layers)
        except UsageError as error:
            assert not combination.can_work, f"{combination}: {error}"
        else:
            assert combination.can_work, f"{combination} was accepted"


@pytest.mark.parametrize(
    "combination", QUICK + [pytest.param(each, marks=pytest.mark.slow) for each in SLOW], ids=str
)
def test_it_trains_resumes_loads_and_exports(combination, tmp_path):
    game, steps = GAMES[combination.game][0], combination.steps
    run = sparring.train(game, out=tmp_path / "run", overrides=combination.settings, progress=False)
    assert run.summary["steps"] == steps
    assert bool(run.summary.get("partner_steps")) == (combination.league in RECIPES)
    before = runs.last_state(run.path)

    run = sparring.resume(run, steps=steps // ROUNDS, progress=False)
    assert run.summary["steps"] == steps + steps // ROUNDS
    after = runs.last_state(run.path)
    actors = [name for name in after if re.match("members/.*/(actor|policy/networks)/", name)]
    assert all(np.isfinite(after[name]).all() for name in actors)
    assert any((after[name] != before[name]).any() for name in actors)

    saved = read_agent(run)
    role = saved.policy_spec.spec.roles[-1].name
    sparring.load(run, role)
    export(str(run), {"onnx": str(tmp_path / "agent.onnx")}, role)
    onnx.checker.check_model(tmp_path / "agent.onnx")
    assert worst_difference(saved.policy_spec, [2], saved.weights, steps=2) < 1e-4
