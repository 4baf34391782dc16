"""What stands between play and a learner: accumulators, mixtures, fan-out and fakes."""

import numpy as np
import pytest
from gymnasium import spaces

from sparring.core.errors import UsageError
from sparring.data import (
    Accumulator,
    Batch,
    FixedReplay,
    Mixture,
    PolicyBatches,
    PrioritizedReplayBuffer,
    ReplayBuffer,
    fake_batch,
    fan_out,
)
from tests.data.rows import assert_same


def test_an_accumulator_gives_copies_once_it_has_enough_rows():
    accumulator, obs = Accumulator(3), np.array([1, 2])
    assert accumulator.add({"obs": obs}) is None
    obs += 2
    assert accumulator.add({"obs": obs})["obs"].tolist() == [1, 2, 3, 4]
    assert accumulator.add({"obs": obs}) is None and len(accumulator) == 2


def test_one_batch_of_three_whole_episodes_counts_as_three():
    rows = {"terminated": [0, 1, 1, 0, 1]}
    assert len(Accumulator(episodes=3).add(rows)) == 5
    assert Accumulator(episodes=4).add(rows) is None


def test_an_episode_is_held_until_it_has_ended_for_all_its_agents():
    accumulator = Accumulator(episodes=1)
    assert accumulator.add({"episode": [0, 0, 1], "agent": [0, 1, 0], "done": [1, 0, 0]}) is None
    ready = accumulator.add({"episode": [0], "agent": [1], "done": [1]})
    assert ready["episode"].tolist() == [0, 0, 0] and len(accumulator) == 1


@pytest.mark.parametrize(("drop_others", "steps"), [(False, 12), (True, 2)])
def test_only_the_named_policys_rows_count(drop_others, steps):
    accumulator = Accumulator(2, policy="a", drop_others=drop_others)
    batches = PolicyBatches({"a": {"obs": [1]}, "b": {"obs": range(5)}}, 5)
    assert accumulator.add(batches) is None
    ready = accumulator.add(batches)
    assert (ready.agent_steps, ready.env_steps) == (steps, 10)


def test_a_warm_up_accumulates_only_once():
    accumulator = Accumulator(2, once=True)
    assert [len(accumulator.add({"obs": [1]}) or ()) for _ in range(4)] == [0, 2, 1, 1]


def test_a_failed_add_leaves_the_accumulator_as_it_was():
    accumulator = Accumulator(3)
    accumulator.add({"obs": [1]})
    with pytest.raises(UsageError, match="obs"):
        accumulator.add({"obs": [[2]]})
    assert accumulator.add({"obs": [2, 3]})["obs"].tolist() == [1, 2, 3]


def test_episodes_cannot_be_counted_without_end_flags():
    with pytest.raises(UsageError, match="terminated"):
        Accumulator(episodes=1).add({"obs": [1]})


def mixture(share):
    real, imagined = ReplayBuffer(1), ReplayBuffer(1)
    real.add({"real": [True]})
    imagined.add({"real": [False]})
    return Mixture(real, imagined, share)


@pytest.mark.parametrize(("share", "real"), [(0.29, 29), (0, 0), (1, 100)])
def test_a_mixture_draws_its_exact_share(share, real):
    batch = mixture(share).sample(100)
    assert len(batch) == 100 and batch["real"].sum() == real


def test_a_mixtures_remainder_carries_over():
    source = mixture(0.05)
    assert [source.sample(10)["real"].sum() for _ in range(20)] == [0, 1] * 10


def test_a_mixture_refuses_a_prioritised_buffer():
    with pytest.raises(UsageError, match="uniform"):
        Mixture(ReplayBuffer(1), PrioritizedReplayBuffer(1), 0.5)


def test_each_learner_gets_its_own_copy():
    def share(batch):
        batch["reward"][:] = batch["reward"].mean()

    batch = Batch({"reward": [0.0, 2.0]})
    copies = fan_out(batch, {"shared": share, "selfish": None, "first": lambda each: each[:1]})
    rewards = {name: each["reward"].tolist() for name, each in copies.items()}
    assert rewards == {"shared": [1, 1], "selfish": [0, 2], "first": [0]}
    assert not any(np.shares_memory(batch["reward"], each["reward"]) for each in copies.values())


@pytest.mark.parametrize(
    "actions",
    [spaces.Discrete(3, start=2), spaces.MultiDiscrete([2, 3]), spaces.Box(-2, 2, (2,))],
    ids=str,
)
def test_fake_rows_lie_in_their_spaces_and_follow_each_other(actions):
    seen = spaces.Dict(image=spaces.Box(0, 255, (2, 2), np.uint8), cell=spaces.Discrete(4))
    batch = fake_batch(seen, actions, 25, memory=4, episode_length=10, seed=0)
    assert_same(batch, fake_batch(seen, actions, 25, memory=4, episode_length=10, seed=0))
    assert all(action in actions for action in batch["action"])
    assert all(batch[f"obs.{name}"][row] in seen[name] for name in seen for row in range(25))
    assert list(map(len, batch.episodes())) == [10, 10, 5]
    for episode in batch.episodes():
        assert (episode["next_obs.image"][:-1] == episode["obs.image"][1:]).all()
        assert episode["memory"][0].tolist() == [0] * 4


def test_fake_actions_are_legal():
    batch = fake_batch(spaces.Box(0, 1), spaces.MultiDiscrete([2, 3]), 50, seed=0)
    assert np.take_along_axis(batch["legal"], batch["action"] + [0, 2], axis=1).all()
    assert not batch["legal"].all() and "memory" not in batch


def test_a_fixed_replay_always_gives_its_one_batch():
    replay = FixedReplay({"obs": [1, 2]})
    replay.add({"obs": [3]})
    assert replay.sample(64) is replay.sample(1) and replay.sample(1)["obs"].tolist() == [1, 2]
