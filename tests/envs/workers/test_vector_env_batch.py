import gymnasium
import numpy as np
import pytest

from sparring.core.spaces import NOBODY
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.envs.workers.env_batch import Activity
from sparring.envs.workers.records import START, moves_layout, step_layout
from sparring.envs.workers.vector_env_batch import VectorEnvBatch
from tests import runs

NAME = "ShortCartPole-v0"
GAME = f"gymnasium:{NAME}"


@pytest.fixture(autouse=True)
def short_cartpole():
    """Its games run out of time after two steps."""
    stock = gymnasium.spec("CartPole-v1")
    forms = {"entry_point": stock.entry_point, "vector_entry_point": stock.vector_entry_point}
    gymnasium.register(NAME, max_episode_steps=2, **forms)
    yield
    del gymnasium.registry[NAME]


def play(name, steps, autoreset):
    """The first of three games' records, always pushing left."""
    spec = make_env(EnvConfig(id=f"gymnasium:{name}")).spec
    env_batch, moves = (
        VectorEnvBatch(spec, name, Activity(name)),
        np.zeros(3, moves_layout(spec)).tobytes(),
    )
    answers = [env_batch.start(np.array([(7, True, autoreset)] * 3, START).tobytes()).tobytes()]
    answers += [env_batch.step(moves).tobytes() for _ in range(steps)]
    return np.frombuffer(b"".join(answers), step_layout(spec))[::3]


def seats(records, part="movers"):
    return records[part]["player"]["seat"].ravel().tolist()


def test_only_a_stock_game_with_an_equal_vector_form_uses_it():
    def form(name, **kwargs):
        return make_env(EnvConfig(id=f"gymnasium:{name}", kwargs=kwargs)).vector_form

    assert form("CartPole-v1") == "CartPole-v1"
    assert form("CartPole-v1", max_episode_steps=5) is None
    assert form("Pendulum-v1") is None


def test_two_episodes_of_two_steps_are_four_transitions_and_keep_their_final_observations():
    records = play(NAME, 5, autoreset=True)
    assert seats(records) == [0, 0, NOBODY, 0, 0, NOBODY]
    assert records["reward"].ravel().tolist() == [0, 1, 1, 0, 1, 1]
    assert records["truncated"].tolist() == [False, False, True] * 2
    assert seats(records, "final") == [NOBODY, NOBODY, 0] * 2
    speed = {part: records[part]["player"]["obs"]["obs"][:, 0, 1] for part in ("movers", "final")}
    assert speed["final"][2] < -0.3 and abs(speed["movers"][3]) <= 0.05


def test_in_a_match_a_game_that_has_ended_stays_over():
    records = play("CartPole-v1", 30, autoreset=False)
    (end,) = np.flatnonzero(records["terminated"])
    assert seats(records) == [0] * end + [NOBODY] * (31 - end)
    assert records["reward"].sum() == end


def test_a_run_does_not_count_the_steps_in_which_games_restart(tmp_path):
    run = runs.train(GAME, tmp_path / "run", {"env.workers": 0, "rollout.length": 6, "steps": 192})
    lines = runs.lines(run / "metrics.jsonl")
    assert runs.summary(run)["steps"] == 192 == 2 * sum(line["games"] for line in lines)
    assert {line["mean_return"] for line in lines} == {2}
