"""One small population, in which member 1 copies member 0 after round 1 and gets another rate."""

import shutil
import signal

import numpy as np
import pytest

import sparring
from sparring.agents.weights import unnest
from sparring.evaluation.arena import Arena
from sparring.training.selection.population import Population
from tests import runs

UPDATE = 2 * 8 * 4  # steps of both members; a round is one update, of one gradient step
SETTINGS = runs.TINY | {
    "rollout.updates": 1,
    "learner.minibatches": 1,
    "learner.final_lr_share": 1,
    "network.shared": False,
    "league.sampler": "pfsp",
    "league.opponents": 1,
    "eval.every": 100,
    "population.size": 2,
    "population.evolve": "pbt",
    "population.interval": 1,
    "population.search.lr": {"low": 1e-4, "high": 1e-3},
}
RATES = np.float32([1e-3, 8e-4])


@pytest.fixture(scope="module")
def rankings():
    """At each step of evolution: the fitness, and the matches played since the step before."""
    found, played, play = [], [], Arena.play

    def noted(arena, matches):
        outcomes = play(arena, matches)
        played.extend(zip(matches, outcomes, strict=True))
        return outcomes

    def propose(population, round):
        if round == 0:
            population.searched = {"lr": RATES[[0, 0]]}
        else:
            found.append((population.fitness.copy(), played.copy()))
            played.clear()
        return {}, {"lr": RATES}, np.array([0, 0] if round == 1 else [0, 1])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Arena, "play", noted)
        patch.setattr(Population, "_propose", propose)
        yield found


@pytest.fixture(scope="module")
def copied(rankings, tmp_path_factory):
    out, game = tmp_path_factory.mktemp("copied"), "tests.probes:RepeatedTurns"
    return sparring.train(game, out=out, steps=2 * UPDATE, overrides=SETTINGS, progress=False).path


def test_members_are_ranked_after_equal_steps_on_fresh_games_against_the_same_opponents(
    copied, rankings
):
    fitness, played = rankings[0]
    members = [match.agent for match, _ in played[:2]]
    panels = [[each for each in played if each[0].agent is member] for member in members]
    first, second = ([(id(m.others), m.games, m.seed) for m, _ in panel] for panel in panels)
    assert first == second  # opponents, games and chance
    head = "player/actor/head/weight"
    assert (members[0].weights[head] != members[1].weights[head]).any()
    net_returns = [np.mean([outcome.gains for _, outcome in panel]) for panel in panels]
    assert fitness.tolist() == pytest.approx(net_returns)  # this game's stakes vary
    counts = runs.last_state(copied)["members/learners/player/optimiser/count"]
    assert counts.tolist() == [2, 2]


def test_a_child_with_its_parents_weights_plays_other_games(copied):
    parent, child = runs.last_state(copied)["members/games/rollout/state/luck"]
    assert runs.lines(copied / "lineage.jsonl")[-1]["parent"] == 0
    assert not np.isin(child, parent).any()


def test_after_a_resume_a_child_steps_with_its_own_rate_in_actor_and_critic(
    copied, tmp_path, monkeypatch
):
    def keep(population, round):  # so that the rates can only come from the checkpoint
        return {}, population.searched, np.arange(2)

    monkeypatch.setattr(Population, "_propose", keep)
    resumed = runs.resume(shutil.copytree(copied, tmp_path / "run"), {"steps": UPDATE})
    before, after = (
        unnest(runs.last_state(run), "members/learners/player") for run in (copied, resumed)
    )
    for place, network in enumerate(["policy/actor", "critic"]):
        mean, square = (after[f"optimiser/{name}/{place}/head/weight"] for name in ("mu", "nu"))
        direction = mean / (1 - 0.9**3) / (np.sqrt(square / (1 - 0.999**3)) + 1e-6)  # Adam's third
        step = before[f"{network}/head/weight"] - after[f"{network}/head/weight"]
        np.testing.assert_allclose(step, RATES[:, None, None] * direction, atol=1e-6)
        assert (np.abs(step).max(axis=(1, 2)) > 4e-4).all()


@pytest.mark.slow
def test_train_works_a_second_time_in_one_process_and_leaves_the_first_run_usable(copied, tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    game, settings = "tests.probes:ConstantReward", runs.TINY | {"placement.devices": 2}
    second = sparring.train(game, out=tmp_path, steps=32, overrides=settings, progress=False)
    assert second.summary["steps"] == 32 and second.summary["env"] == game
    assert sparring.load(copied).probs(np.eye(7)[:1])[0].sum() == pytest.approx(1)
    assert signal.getsignal(signal.SIGINT) is handler
