"""Features taken together. Each combination works from end to end, or is refused up front."""

import itertools
import json
import os
import random
import re
from typing import NamedTuple

import jax
import numpy as np
import onnx
import pytest

import sparring
from sparring.agents.weights import PolicySpec, has_value
from sparring.cli.agents import find_game, read_entrants
from sparring.cli.commands.export import export
from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.core.errors import UsageError
from sparring.core.forms import library_observation
from sparring.learners.registry import learner_class
from sparring.runs.agent_names import read_agent
from sparring.training.inputs import RunInputs
from sparring.training.selection import distillation
from tests import runs
from tests.envs.programs.test_programs import counting
from tests.export.exports import draw_inputs, worst_difference
from tests.manual.pages import ROOT
from tests.manual.readers import invoke

# What each game is, as words. Several seats that are not in a `contest` cooperate.
GAMES = {
    "mixed": ("tests.probes:MixedActions", {}, "alone"),
    "slide": ("tests.learners.replay_probes:Slide", {}, "alone continuous"),
    "turns": ("tests.probes:RepeatedTurns", {}, "contest discrete"),
    "roles": ("tests.probes:UnequalRoles", {}, "contest discrete"),
    "teams": ("tests.probes:Sacrifice", {}, "contest discrete teams"),
    "dragon": ("benchmarks.games:Dragon", {}, "discrete teams"),
    "board": ("tic_tac_toe", {}, "contest discrete searchable board"),
    "nim": ("tests.nim:Nim", {}, "contest discrete"),
    "pendulum": ("gymnasium:Pendulum-v1", {"max_episode_steps": 6}, "alone continuous"),
    "rowing": ("tests.rowing:Rowing", {}, "discrete teams"),
    "sculling": ("tests.rowing:Rowing", {"continuous": True}, "continuous teams"),
    "plain": ("tests.envs.plain_games:Race", {}, "contest discrete searchable"),
    "plain3": ("tests.envs.plain_games:Race", {"seats": 3}, "contest discrete searchable"),
    "exec": (counting().id, {}, "contest discrete"),
}
OWN = {
    "penalised": f"{ROOT}/examples/own_parts/penalised.py:Penalised",
    "reinforce": f"{ROOT}/examples/own_parts/reinforce.py:Reinforce",
    "even": f"{ROOT}/examples/own_parts/even.py:even",
    "own": "tests.joined:Joined",
}
PARTNERS, EXPLOITERS = ("fcp", "open-ended"), ("league", "psro")
SAMPLERS = ("self", "fsp", "pfsp", "window", "plr", "uniform", "softmax", "nash", "even")
NEEDS = {"poca": "teams", "dqn": "discrete", "mbpo": "continuous", "svg": "continuous"}
ROUNDS = 8

_ON_POLICY = {"epochs": 1, "minibatches": 2, "sequence_length": 2, "optimiser": "adam"}
_REPLAY = {"capacity": 300, "warm_up": 32, "batch": 8, "gradient_steps": 2, "optimiser": "adam"}
_MODEL_FREE = _REPLAY | {"sequence_length": 2, "n_step": 2}
_MODEL = _REPLAY | {"model_hidden": [8], "model_steps": 2, "horizon": 2}
TINY = {
    "ppo": _ON_POLICY,
    "poca": _ON_POLICY,
    "dqn": _MODEL_FREE,
    "sac": _MODEL_FREE,
    "mbpo": _MODEL | {"models": 2, "elites": 1, "rollouts": 8, "imagined_capacity": 64},
    "svg": _MODEL | {"paths": 4, "policy_steps": 1},
    "penalised": _ON_POLICY,
    "reinforce": {},
}


class Combination(NamedTuple):
    learner: str
    game: str
    league: str = "self"  # a sampler or a preset
    evolve: str = "none"
    memory: str = "none"
    devices: int = 1
    option: bool = False  # `average` or `prioritised`, whichever the learner has
    network: str = "mlp"
    search: bool = False  # a search is a rival in training, and then the agent searches
    mixture: bool = False  # the run's mixture is played, distilled, and included on resuming

    def __str__(self):
        return "-".join(map(str, self))

    @property
    def traits(self):
        return GAMES[self.game][2].split()

    @property
    def can_work(self):
        """As the docs have it."""
        needs = [NEEDS.get(self.learner), self.search and "searchable"]
        needs.append(self.network == "resnet" and "board")
        if not all(each in self.traits for each in needs if each):
            return False
        if self.learner in ("mbpo", "svg") and self.memory != "none":
            return False
        if "alone" in self.traits:
            return self.league == "self"
        unfit = PARTNERS if "contest" in self.traits else ("pfsp", "nash", *EXPLOITERS)
        return self.league not in unfit

    @property
    def steps(self):
        return ROUNDS * runs.ROUND * (1 if self.evolve == "none" else 2)

    @property
    def settings(self):
        settings = {key: value for key, value in runs.TINY.items() if "learner." not in key}
        learner, league, network = (
            OWN.get(name, name) for name in (self.learner, self.league, self.network)
        )
        options = {"average", "prioritised"} & set(learner_class(learner).Config.model_fields)
        settings |= {
            "learner": TINY[self.learner] | dict.fromkeys(options, self.option),
            "learner.kind": learner,
            "env.kwargs": GAMES[self.game][1],
            "network.kind": network,
            "network.memory": self.memory,
            "placement.devices": self.devices,
            "league.opponents": 1,
            "eval.against": ["mcts:2"] * self.search,
            "steps": self.steps,
        }
        if self.network == "resnet":
            settings["network.channels"] = [4, 4]
        if self.evolve != "none":
            settings["population"] = {"size": 2, "evolve": self.evolve, "interval": 1}
        if self.evolve != "none" and self.learner == "reinforce":  # which has no default search
            settings["population.search.lr"] = {"low": 1e-3, "high": 1e-2}
        if league in EXPLOITERS:
            return settings | {"preset": league, "exploiters": {"cycles": 1, "share": 0.5}}
        if league not in PARTNERS:
            return settings | {"league.sampler": league}
        count, cycles = (2, 1) if league == "fcp" else (1, 2)
        partners = {"count": count, "cycles": cycles, "stages": [0.5, 1]}
        return settings | {"preset": league, "partners": partners}

    @property
    def pairs(self):
        return set(itertools.combinations(self._asdict().items(), 2))


def drawn(count, *, working):
    """Each is the one of 30 draws with the most new pairs. A larger count only adds to them."""
    rng, found, covered = random.Random(0), [], set()

    def draw():
        game = rng.choice(list(GAMES))
        return Combination(
            rng.choice(list(TINY)),
            game,
            rng.choice((*SAMPLERS, *PARTNERS, *EXPLOITERS)),
            rng.choice(("none", "pbt", "cso")),
            rng.choice(("none", "gru", "lstm", "s5")),
            rng.choice((1, 2)),
            rng.choice((False, True)),
            rng.choice(("mlp", "own", "resnet")),
            rng.choice((False, True)),
            rng.choice((False, "contest" in GAMES[game][2])),
        )

    def is_near_miss(each):
        """A second reason to refuse it would hide whether the first is noticed."""
        changes = ({"learner": "ppo"}, {"league": "self"}, {"network": "mlp"}, {"search": False})
        return any(each._replace(**change).can_work for change in changes)

    draws = (each for each in iter(draw, None) if each.can_work == working and is_near_miss(each))
    for _ in range(count):
        found.append(max(itertools.islice(draws, 30), key=lambda each: len(each.pairs - covered)))
        covered |= found[-1].pairs
    return found


QUICK = [Combination("dqn", "plain", "league", network="own")]
SLOW = [
    Combination("dqn", "dragon", "fcp"),
    Combination("ppo", "slide", memory="s5", option=True),
    Combination("poca", "rowing", "open-ended", memory="gru", option=True),
    Combination("sac", "roles", "nash", "cso", "lstm", option=True),
    Combination("dqn", "nim", "plr", memory="gru", devices=2, option=True),
    Combination("mbpo", "sculling", "open-ended", "pbt", devices=2),
    Combination("sac", "sculling", "fcp", memory="s5"),
    Combination("svg", "pendulum", evolve="cso"),
    Combination("reinforce", "exec", "psro", memory="gru", mixture=True),
    Combination("penalised", "plain3", "even", network="own", search=True, mixture=True),
    Combination("ppo", "board", "league", "pbt", network="resnet", search=True, mixture=True),
    *drawn(int(os.environ.get("SPARRING_TEST_DRAWS", len(TINY))), working=True),
]


def test_a_config_is_refused_if_and_only_if_it_cannot_work():
    for combination in drawn(24, working=False) + drawn(12, working=True):
        layers = [source_layer(GAMES[combination.game][0]), mapping_layer(combination.settings)]
        try:
            config, game = resolve(layers)
            RunInputs.read(config, PolicySpec(spec=game.spec, network=config.network), print)
        except UsageError as error:
            assert not combination.can_work, f"{combination}: {error}"
        else:
            assert combination.can_work, f"{combination} was accepted"


@pytest.mark.parametrize(
    "combination", QUICK + [pytest.param(each, marks=pytest.mark.slow) for each in SLOW], ids=str
)
def test_it_trains_resumes_loads_and_exports(combination, tmp_path, monkeypatch):
    game, steps = GAMES[combination.game][0], combination.steps
    run = sparring.train(game, out=tmp_path / "run", overrides=combination.settings, progress=False)
    assert run.summary["steps"] == steps
    assert bool(run.summary.get("partner_steps")) == (combination.league in PARTNERS)
    assert bool(run.summary.get("exploiter_steps")) == (combination.league in EXPLOITERS)
    before = runs.last_state(run.path)

    include = [f"{run}@mixture"] * combination.mixture
    run = sparring.resume(run, steps=steps // ROUNDS, include=include, progress=False)
    assert run.summary["steps"] == steps + steps // ROUNDS
    after = runs.last_state(run.path)
    actors = [name for name in after if re.match("members/.*/(actor|policy/networks)/", name)]
    assert all(np.isfinite(after[name]).all() for name in actors)
    assert any((after[name] != before[name]).any() for name in actors)

    saved = read_agent(run).with_network(OWN["own"])
    role = saved.policy_spec.spec.roles[-1]
    agent, file = sparring.load(run, role.name, network=OWN["own"]), tmp_path / "agent.onnx"
    if combination.network == "own":
        with pytest.raises(UsageError, match=r"jax\.export"):
            export(str(run), {"onnx": str(file)}, role.name)
        assert_exports_with_jax(agent, role)
    else:
        export(str(run), {"onnx": str(file)}, role.name)
        onnx.checker.check_model(file)
        assert worst_difference(saved.policy_spec, [2], saved.weights, steps=2) < 1e-4
    if combination.mixture:
        monkeypatch.setattr(distillation, "_DECISIONS", 200)
        assert_mixture_plays_and_distils(run, saved)
    if combination.search and has_value(saved.weights) and combination.memory == "none":
        assert games_played(f"{run}+search:4") == 6
    elif combination.search:
        with pytest.raises(UsageError, match=r"has no value|has a memory"):
            read_entrants([f"{run}+search:4"], saved.policy_spec.spec, greedy=False)


def games_played(name):
    printed = invoke("eval", name, "random", "--games=6", "--json")
    return json.loads(printed)["matches"][0]["games"]


def assert_exports_with_jax(agent, role):
    inputs, seat = draw_inputs(role, 2, np.random.default_rng(0)), role.seats[0]
    given = library_observation(role.given, inputs), inputs.get("legal")
    outputs = jax.export.export(jax.jit(agent.function(seat=seat)))(*given).call(*given)
    assert all(np.isfinite(each).all() for each in outputs.values())
    if role.action.branches:
        np.testing.assert_allclose(outputs["probs"], agent.probs(*given, seat=seat)[0], atol=1e-5)


def assert_mixture_plays_and_distils(run, champion):
    """Directly, because a run this short cannot afford the final that would do it."""
    name = f"{run}@mixture"
    assert games_played(name) == 6
    game, mixture = find_game([name], None), read_agent(name, mixtures=True).weights
    with game.runtime:
        arena, start = game.arena(8), champion.weights
        student = distillation.distil(arena, champion.policy_spec, mixture, start, 2, (0,))
    assert all(np.isfinite(each).all() for each in student.values())
    if not champion.policy_spec.network.is_own:
        assert worst_difference(champion.policy_spec, [2], student, steps=2) < 1e-4
