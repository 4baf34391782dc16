"""Games and bots as people write them."""

import functools
import sys

import numpy as np
import pytest

from sparring.config.reading import read_value
from sparring.config.resolve import source_layer
from sparring.core.errors import UsageError
from sparring.core.references import import_callable
from sparring.envs.catalog import make_env
from sparring.envs.checking import random_games
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from sparring.envs.python.contract import SeatView
from sparring.envs.workers.bots import Bot
from sparring.envs.workers.messages import MessageKind
from sparring.envs.workers.records import START, blank_steps, bot_request_layout, move_layout
from sparring.envs.workers.step_writer import ContractError, StepWriter
from sparring.envs.workers.worker_pool import WorkerPool
from tests.envs.python_games import OneShot, Relay, Turns, at_random, opened, returns


class Forgetful(Turns):
    """Never empties the mover's sum, so that `last()` repeats old rewards."""

    def step(self, action):
        agent = self.agent_selection
        kept = self._cumulative_rewards[agent]
        super().step(action)
        if action is not None:
            self._cumulative_rewards[agent] += kept


class Silent(Turns):
    def _accumulate_rewards(self):
        pass


@pytest.mark.parametrize(("game", "is_warned"), [(Turns, False), (Forgetful, True), (Silent, True)])
def test_check_env_compares_last_with_the_rewards(game, is_warned, monkeypatch):
    monkeypatch.setattr(random_games, "_ENOUGH_STEPS", 10)
    script = [{"mover": "a", "pay": {"b": 1}}, {"mover": "b", "pay": {"a": 2}, "out": "ab"}]
    findings = check_game(EnvConfig(id="game"), lambda: game("ab", script)).findings
    assert any("_accumulate_rewards" in each.text for each in findings) == is_warned


def test_a_reward_may_be_an_array_of_one_entry():
    game = opened(lambda: OneShot("p0 p1 p2", lambda a: (np.array([2.0]), True, np.int8(3))))
    assert returns(at_random(game)) == [2, 1, 3]


def test_nan_is_found_even_where_the_space_holds_integers():
    spec = opened(Relay).spec
    step_writer = StepWriter(spec, blank_steps(spec, 1)["movers"])
    step_writer.write(0, [SeatView(1, 3.0), SeatView(2, np.nan)])
    with pytest.raises(ContractError, match=r"seat 2 an observation \(obs\) with NaN"):
        step_writer.flush()


def lead(obs, legal):
    return int((obs[..., 0] - obs[..., 1]).sum())  # which NumPy refuses for booleans


def test_a_bot_sees_the_dtype_of_the_games_space():
    game = make_env(EnvConfig(id="pettingzoo:classic/tictactoe-v3", workers=0))
    (role,) = game.spec.roles
    questions = np.zeros(1, bot_request_layout(role))
    questions["mover"]["legal"], questions["mover"]["obs"]["obs"][0, 0, :, 0] = True, True
    worker_pool = WorkerPool(game.spec, game.config, None, (f"{__name__}:lead",), devices=1)
    try:
        worker_pool.ask(MessageKind.START, 0, np.ones(1, START))
        answer = worker_pool.ask(MessageKind.BOTS, 0, questions)
    finally:
        worker_pool.close()
    assert np.frombuffer(answer, move_layout(role))["discrete"].tolist() == [[3]]


def test_a_bot_whose_file_fails_is_refused_with_the_line(tmp_path):
    (tmp_path / "bots.py").write_text("1 / 0")
    with pytest.raises(UsageError, match=r"ZeroDivisionError.*bots.py, line 1"):
        Bot(f"{tmp_path}/bots.py:bot")


def test_a_file_in_a_package_can_import_its_relatives(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (inner := tmp_path / "habits_package/games").mkdir(parents=True)
    (inner / "__init__.py").touch()
    (inner.parent / "__init__.py").write_text("SIZE = 7")
    (inner / "game.py").write_text("from .. import SIZE\ndef size(): return SIZE")
    assert import_callable(f"{inner}/game.py:size")() == 7


def test_a_run_made_from_a_function_without_a_name_says_how_to_go_on():
    def lead():  # not the one that this module's name gives
        return Relay()

    ids = [read_value(str, "env.id", source_layer(f)) for f in (lead, functools.partial(Relay))]
    for id in (*ids, "__main__:make_my_game"):
        with pytest.raises(UsageError, match=r"cannot be imported.*sparring.resume"):
            make_env(EnvConfig(id=id))
