import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.data import PolicyBatches, PolicyReplay

POLICY_OF = {0: "pair", 1: "pair", 2: "solo"}


def play(steps, agents=3, episode=0):
    step, agent = np.divmod(np.arange(steps * agents), agents)
    rows = {"episode": np.full(len(step), episode), "step": step, "agent": agent}
    return PolicyBatches.split(rows, POLICY_OF)


def rows_for(**counts):
    return PolicyBatches({name: {"obs": np.arange(n)} for name, n in counts.items()}, 1)


def test_environment_steps_are_counted_apart_from_agent_steps():
    batches, replay = play(5, agents=2), PolicyReplay(100)
    replay.add(batches)
    assert (batches.env_steps, batches.agent_steps) == (5, 10)
    assert (replay.env_steps, replay.agent_steps) == (5, 10)
    joined = PolicyBatches.concatenate([batches, play(1)])
    assert (joined.env_steps, joined.agent_steps, len(joined["solo"])) == (6, 13, 1)


def test_an_agent_without_a_policy_is_named():
    with pytest.raises(UsageError, match="agent 3"):
        play(1, agents=4)


def test_warm_up_is_counted_per_policy():
    replay = PolicyReplay(1000, warm_up=100, seed=0)
    replay.add(rows_for(a=99, b=1))
    assert replay.sample(4) is None
    replay.add(rows_for(a=1))
    assert list(replay.sample(4)) == ["a"] and replay.sample(4, "b") is None
    replay.add(rows_for(b=99))
    assert list(replay.sample(4)) == ["a", "b"] and list(replay.sample(4, "b")) == ["b"]


@pytest.mark.parametrize("mode", ["independent", "lockstep"])
def test_a_failed_add_reaches_no_policy(mode):
    replay = PolicyReplay(10, mode)
    replay.add(rows_for(a=1, b=1))
    with pytest.raises(UsageError, match="obs"):
        replay.add(PolicyBatches({"a": {"obs": [1]}, "b": {"obs": [0.5]}}, 1))
    assert replay.sizes() == {"a": 1, "b": 1} and replay.env_steps == 1


@pytest.mark.parametrize("length", [None, 3])
def test_lockstep_gives_every_policy_the_same_steps(length):
    replay = PolicyReplay(8, "lockstep", warm_up=6, seed=0)
    replay.add(play(5))
    assert replay.sample(1) is None
    replay.add(play(5, episode=1))
    drawn = replay.sample(30, length=length)
    for name in ("episode", "step"):
        assert (drawn["pair"][name] == drawn["solo"][name].repeat(2, axis=0)).all()
    assert (drawn["pair"]["agent"].T == [0, 1] * 30).all()
    assert set(drawn["solo"]["episode"].ravel()) == {0, 1}
    if length:
        assert (np.diff(drawn["solo"]["step"]) == 1).all()


def test_lockstep_takes_each_agents_rows_together_too():
    replay = PolicyReplay(8, "lockstep", seed=0)
    replay.add(PolicyBatches({name: rows.grouped() for name, rows in play(4).items()}, 4))
    drawn = replay.sample(20)
    assert (drawn["pair"]["step"] == drawn["solo"]["step"].repeat(2)).all()


@pytest.mark.parametrize(
    ("steps", "cause"), [([0, 1, 1], "equally many rows"), ([1, 2], "same steps")]
)
def test_lockstep_refuses_rows_that_are_out_of_step(steps, cause):
    with pytest.raises(UsageError, match=cause):
        PolicyReplay(8, "lockstep").add(
            PolicyBatches({"a": {"step": [0, 1]}, "b": {"step": steps}}, 2)
        )


@pytest.mark.parametrize(("mode", "others"), [("independent", {0, 1}), ("lockstep", {1})])
def test_priorities_are_shared_only_in_lockstep(mode, others):
    replay = PolicyReplay(8, mode, alpha=1, seed=0)
    replay.add(play(2))
    replay.update_priorities("solo", [0, 1], [0, 100])
    drawn = replay.sample(50, beta=1)
    assert set(drawn["solo"]["step"]) == {1} and set(drawn["pair"]["step"]) == others


@pytest.mark.parametrize("mode", ["independent", "lockstep"])
@pytest.mark.parametrize("name", ["weight", "index"])
def test_a_field_that_sampling_would_overwrite_is_refused_and_otherwise_kept(mode, name):
    rows = PolicyBatches({"a": {name: [70]}}, 1)
    with pytest.raises(UsageError, match="added by sample"):
        PolicyReplay(8, mode, alpha=0.6).add(rows)
    uniform = PolicyReplay(8, mode)
    uniform.add(rows)
    assert uniform.sample(2)["a"][name].tolist() == [70, 70]
