"""Version 1 checkpoints in the current form. tests/test_stored.py resumes from them."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from sparring.agents.weights import from_arrays
from sparring.runs.checkpoints import read_checkpoint
from sparring.runs.migration import from_version_1
from sparring.store.tensors import read_tensors
from sparring.training.opponents.schedule import Phase, TurnSchedule
from sparring.training.opponents.turns import Turns

STORED = Path(__file__).parents[1] / "stored"
PARTNERS = STORED / "s5-partners-run-v1/checkpoints/round-000000008.safetensors"
NASH = STORED / "cnn-lstm-run-v1/checkpoints/round-000000002.safetensors"


def test_a_run_stopped_in_a_partners_turn_keeps_its_schedule_and_its_main_agent():
    _, meta = read_tensors(PARTNERS, "checkpoint")
    meta["clock"]["rota"] |= {"position": 0, "seated": 0}
    meta["replay"] = {"bench/learners/player/replay/ring/slots": {}}
    names = ["bench/policies/player/w", "members/learners/bench/w"]  # a role may have any name
    arrays, meta = from_version_1(dict.fromkeys(names, np.ones(1)), meta)
    schedule = TurnSchedule(**meta["partner_schedule"])
    assert schedule.phases == [Phase(0, 0.5, 0, 1), Phase(0.5, 1)]
    assert (schedule.in_engine, schedule.partner_steps) == (0, 64)
    assert list(arrays) == ["suspended/policies/player/w", "members/learners/bench/w"]
    assert list(meta["replay"]) == ["suspended/learners/player/replay/ring/slots"]


def test_a_main_agent_that_waited_returns_with_its_own_observation_statistics():
    moments = "learners/player/moments/obs"
    engine = mock.Mock(state=lambda: {f"{moments}/deviation": np.ones(1), "games": np.ones(1)})
    schedule = TurnSchedule(**read_checkpoint(PARTNERS).meta["partner_schedule"])
    schedule.position, schedule.in_engine = 1, 0
    matchmaker = mock.Mock(offered=np.zeros((1, 1), int))
    turns = Turns([matchmaker], [], schedule, {f"{moments}/variance": np.full(1, 9.0)})
    turns.prepare(engine, None)
    loaded = from_arrays(dict.fromkeys(engine.state(), 0), engine.load.call_args.kwargs["state"])
    assert loaded == pytest.approx({f"{moments}/deviation": 3, "games": 1})


def test_a_nash_table_keeps_its_games_and_counts_them_all_as_finished():
    arrays, meta = read_tensors(NASH, "checkpoint")
    old, migrated = arrays["evaluation/nash/payoffs"], read_checkpoint(NASH)
    assert migrated.meta["nash"] == meta["evaluation"]["nash"] and old[0].any()
    np.testing.assert_array_equal(migrated.arrays["nash/payoffs"], [*old, old[0], 0 * old[0]])
