import threading

import numpy as np
import psutil
import pytest

from sparring.core.errors import GameError
from sparring.envs.config import EnvConfig
from sparring.envs.workers.messages import MessageKind
from sparring.envs.workers.records import START, moves_layout, step_layout
from sparring.envs.workers.worker_pool import WorkerPool
from tests.nim import STONES, Nim

GAMES = 5


def play(steps, factory=None, **config):
    """Each game's records, when every seat always takes one stone."""
    worker_pool = WorkerPool(
        Nim.spec, EnvConfig(id="tests.nim:Nim", **config), factory, (), devices=1
    )
    try:
        answers = [worker_pool.ask(MessageKind.START, 0, np.ones(GAMES, START))]
        for _ in range(steps):
            answers.append(
                worker_pool.ask(MessageKind.STEP, 0, np.zeros(GAMES, moves_layout(Nim.spec)))
            )
        workers = len(own_workers())
    except GameError as error:
        worker_pool.error = error
        raise
    finally:
        worker_pool.close()
        assert not own_workers()
    return np.stack([np.frombuffer(each, step_layout(Nim.spec)) for each in answers]), workers


def own_workers():
    children = psutil.Process().children()
    return [each for each in children if "sparring.envs.workers.worker" in each.cmdline()]


def test_processes_and_a_thread_give_the_same_records_and_a_new_game_costs_no_step():
    (shared, processes), (alone, none) = play(8, workers=2), play(8, workers=0)
    assert (processes, none) == (2, 0)
    np.testing.assert_array_equal(shared, alone)
    left = shared["movers"]["player"]["obs"]["obs"][:, :, 0].argmax(-1)
    np.testing.assert_array_equal(left.T, [[7, 6, 5, 4, 3, 2, 1, STONES, 6]] * GAMES)
    np.testing.assert_array_equal(shared["terminated"][:, 0], np.arange(9) == 7)
    np.testing.assert_array_equal(shared["reward"][7, :, :, 0], [[1, -1]] * GAMES)


def test_a_factory_that_no_other_process_could_find_runs_in_this_one():
    assert play(1, lambda: Nim(), workers=2)[1] == 0
    assert play(1, Nim, workers=1)[1] == 1


@pytest.mark.parametrize(
    ("fault", "workers", "message"),
    [
        ("raise", 0, r"raised KeyError: 'stones' on the move of seat 1 \(.*nim.py, line \d+\)"),
        ("nan", 0, r"gave seat 0 an observation \(obs\) with NaN"),
        ("shape", 0, r"gave seat 0 an observation \(obs\) of shape \(7,\), where .* \(8,\)"),
        ("mask", 0, "gave seat 0 an action mask that allows nothing"),
        ("reward", 0, "gave seat 1 a reward of nan"),
        ("nobody", 0, "has 0 seats to move"),
        ("hang", 1, r"hangs on the move of seat 1 \(.*nim.py, line \d+\): no answer in 2 seconds"),
        ("exit", 1, r"ended its process \(exit code 3\)"),
    ],
)
def test_a_fault_is_named_with_its_seat_and_leaves_no_worker(fault, workers, message):
    with pytest.raises(GameError, match=message):
        play(2, kwargs={"fault": fault}, workers=workers, timeout=2)


def test_a_game_that_spins_in_this_process_is_stopped():
    spinning = []

    class Endless(Nim):
        def step(self, actions):
            spinning.append(threading.current_thread())
            while True:
                pass

    with pytest.raises(GameError, match="hangs on the move of seat 0"):
        play(1, Endless, timeout=0.2)
    spinning[0].join(30)
    assert not spinning[0].is_alive()
