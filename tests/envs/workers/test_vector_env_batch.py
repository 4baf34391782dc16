import functools
import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, VectorWrapper

import sparring
from sparring.core.errors import GameError, UsageError
from sparring.core.spaces import NOBODY
from sparring.envs.catalog import make_env, open_game
from sparring.envs.config import EnvConfig
from sparring.envs.workers.env_batch import Activity, SerialEnvBatch
from sparring.envs.workers.records import START, moves_layout, step_layout
from sparring.envs.workers.vector_env_batch import VectorEnvBatch
from tests import runs
from tests.envs.vector_games import Counter, counters, pool, stock_cartpole
from tests.manual.readers import invoke

MODES = [mode.value for mode in AutoresetMode]
GAMES = "tests.envs.vector_games"
ignoring_envpools_bounds = pytest.mark.filterwarnings("ignore:.*precision lowered")


def play(factory, steps, *, batch=VectorEnvBatch, autoreset=True, seed=7, **kwargs):
    """Records by game and step. Game 0 takes the first legal action, and the others the last."""
    config = EnvConfig(id="games:game", kwargs=kwargs)
    spec = make_env(config, factory).spec
    games = batch(spec, lambda: open_game(config, factory), Activity(""))
    moves, choices = np.zeros(3, moves_layout(spec)), spec.roles[0].action.branches[0]
    answer = games.start(np.array([(seed, True, autoreset)] * 3, START).tobytes())
    records = [answer.view(step_layout(spec)).copy()]
    for _ in range(steps):
        legal = records[-1]["movers"]["player"]["legal"][:, 0, :choices]
        last = choices - 1 - legal[:, ::-1].argmax(1)
        moves["player"]["discrete"][:, 0, 0] = [legal[0].argmax(), *last[1:]]
        records.append(games.step(moves.tobytes()).view(step_layout(spec)).copy())
    games.close()
    return np.stack(records, 1)


def transitions(records):
    """What a learner takes from one game's records: only steps in which somebody moved."""

    def seen(view):
        (row,) = view["player"]
        return row["seat"] != NOBODY and (row["obs"]["obs"].tolist(), row["legal"].tolist())

    found = []
    for before, after in itertools.pairwise(records):
        results = after["reward"].item(), after["terminated"], after["truncated"]
        if seen(before["movers"]):
            found.append((seen(before["movers"]), *results, seen(after["final"])))
        else:
            assert not any(results)
    return found


@pytest.mark.parametrize("masks", ["info", "obs", "branches", "method"])
@pytest.mark.parametrize("mode", MODES)
def test_a_vector_gives_the_transitions_of_its_games_one_by_one(mode, masks):
    expected = play(Counter, 7, batch=SerialEnvBatch, masks=masks)
    assert expected["truncated"][0].any() and expected["terminated"][1].any()
    for batch in (VectorEnvBatch, SerialEnvBatch):
        found = play(counters, 10, batch=batch, mode=mode, masks=masks)
        for ours, theirs in zip(map(transitions, found), map(transitions, expected), strict=True):
            if (mode, masks) == ("SameStep", "method"):  # the final mask is gone by then
                ours, theirs = ([(*t[:4], t[4] and t[4][0]) for t in ts] for ts in (ours, theirs))
            assert ours[:7] == theirs


@pytest.mark.parametrize("mode", MODES)
def test_in_a_match_a_game_that_has_ended_stays_over_and_gets_no_illegal_action(mode):
    records = play(counters, 12, autoreset=False, mode=mode)
    assert [len(transitions(each)) for each in records] == [3, 2, 2]


@pytest.fixture
def registered():
    """One game in both forms, and one as a vector alone."""
    vector = functools.partial(counters, mode="SameStep")
    gymnasium.register("Both-v0", Counter, vector_entry_point=vector)
    gymnasium.register("Vector-v0", vector_entry_point=vector)
    gymnasium.register(
        "Unmasked-v0", Counter, vector_entry_point=lambda num_envs: vector(num_envs, masks=None)
    )
    yield
    for name in ("Both-v0", "Vector-v0", "Unmasked-v0"):
        del gymnasium.registry[name]


def vector_form(name, factory=None, **kwargs):
    return make_env(EnvConfig(id=name, kwargs=kwargs), factory).vector_form


def test_a_registered_vector_form_is_used_however_the_game_is_named(registered):
    assert vector_form("gymnasium:CartPole-v1") == "NextStep"
    assert vector_form(f"{GAMES}:stock_cartpole") == "NextStep"
    assert vector_form("games:game", lambda: gymnasium.make("Both-v0", length=5)) == "SameStep"
    for name in ("Both-v0", "Vector-v0", f"{GAMES}:Both-v0", f"{GAMES}:Vector-v0"):
        assert vector_form(f"gymnasium:{name}", length=5) == "SameStep"


def test_a_vector_form_gets_the_games_arguments_and_time_limit():
    def game():
        return gymnasium.make("CartPole-v1", max_episode_steps=2, sutton_barto_reward=True)

    records = play(game, 5)[0]
    assert records["truncated"].tolist() == [False, False, True] * 2
    assert not records["reward"].any()


def test_a_vector_form_that_may_be_another_game_is_not_used(registered):
    def heavy():
        env = stock_cartpole()
        env.unwrapped.gravity = 20
        return env

    limits = itertools.count(10)
    factories = (
        heavy,
        lambda: gymnasium.wrappers.TransformReward(stock_cartpole(), abs),
        lambda: gymnasium.wrappers.TimeLimit(stock_cartpole(), 1000),
        lambda: gymnasium.make("CartPole-v1", max_episode_steps=next(limits)),
        lambda: gymnasium.make("CartPole-v1", max_episode_steps=-1),
    )
    assert [vector_form("games:game", each) for each in factories] == [None] * 5
    assert vector_form("gymnasium:Unmasked-v0") is vector_form("gymnasium:Pendulum-v1") is None


class Undeclared(VectorWrapper):
    def __init__(self, num_envs, mode):
        super().__init__(counters(num_envs, mode))
        self.metadata = {}

    unwrapped = None


def test_an_undeclared_mode_is_taken_as_next_step_until_that_proves_wrong():
    assert len(transitions(play(Undeclared, 8, mode="NextStep")[0])) == 6
    with pytest.raises(GameError, match="autoreset_mode"):
        play(Undeclared, 8, mode="SameStep")


def test_the_size_is_sparrings_to_set():
    with pytest.raises(UsageError, match=r"rollout\.envs"):
        play(counters, 0, num_envs=4)
    with pytest.raises(UsageError, match="num_envs=1, and has num_envs=4"):
        play(lambda num_envs: counters(4), 0)


@ignoring_envpools_bounds
def test_envpool_follows_the_seed_and_keeps_final_observations():
    envpool = pytest.importorskip("envpool")
    game = functools.partial(envpool.make_gymnasium, "CartPole-v1", max_episode_steps=2)
    first, again, other = (transitions(play(game, 5, seed=seed)[0]) for seed in (1, 1, 2))
    assert first == again != other and len(first) == 4
    wrapped = play(lambda num_envs: VectorWrapper(game(num_envs=num_envs)), 5, seed=1)
    assert transitions(wrapped[0]) == first
    assert first[1][3] and first[1][4][0][1] < -0.3 and abs(first[2][0][0][1]) <= 0.05


@ignoring_envpools_bounds
def test_envpools_masks_are_found_and_its_other_kinds_are_refused():
    pytest.importorskip("envpool")
    for name in ("Play2048-v1", "Game2048-v1"):
        assert not play(pool, 20, name=name)["movers"]["player"]["legal"].all()
    with pytest.raises(UsageError, match="several players"):
        play(pool, 0, name="TicTacToe-v1")
    with pytest.raises(UsageError, match="batch_size"):
        play(pool, 0, batch_size=1)


@pytest.mark.parametrize(
    "mode", ["NextStep", *(pytest.param(mode, marks=pytest.mark.slow) for mode in MODES[1:])]
)
def test_a_run_counts_only_the_steps_of_its_episodes(mode, tmp_path):
    settings = {"env.kwargs": {"mode": mode, "length": 1}, "env.workers": 0, "steps": 192}
    run = runs.train(counters, tmp_path / "run", settings)
    lines = runs.lines(run / "metrics.jsonl")
    assert runs.summary(run)["steps"] == 192 == sum(line["games"] for line in lines)
    assert {line["mean_return"] for line in lines} == {1}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["counters", "pool"])
def test_every_command_works_on_a_vector_game(name, tmp_path):
    if name == "pool":
        pytest.importorskip("envpool")
    run = str(runs.train(f"{GAMES}:{name}", tmp_path / "run", {"steps": 128, "env.workers": 1}))
    assert sparring.resume(run, steps=128).summary["steps"] > 200
    invoke("check-env", f"{GAMES}:{name}")
    invoke("eval", run, "--games", "8")
    invoke("play", run)
    invoke("report", run)
    invoke("export", run, "--onnx", str(tmp_path / "agent.onnx"))
    assert (tmp_path / "agent.onnx").exists() and (tmp_path / "run/report.html").exists()
