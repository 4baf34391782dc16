"""A grown policy is given old observations, with noise in every new entry."""

import equinox as eqx
import jax
import numpy as np
import pytest
from gymnasium import spaces

import sparring
from sparring.agents.growth import grow
from sparring.agents.saved import SavedAgent
from sparring.agents.weights import PolicySpec, check_fit
from sparring.core.errors import UsageError
from sparring.core.spaces import ActionSpace, EnvSpec, Role
from sparring.core.spaces import ObservationField as Field
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.envs.python.gym_spaces import action_space
from sparring.nets.config import NetworkConfig
from sparring.runs.agent_names import require_fit
from tests import runs
from tests.agents.made_up import as_run, random_weights

ROWS = 8
FOUR = ActionSpace(branches=(4,))
HAND = [Field(shape=(4,))]
OLD = [
    Field(name="obs.table", shape=(2, 3)),
    Field(name="obs.cards", shape=(2,), dtype="int32", categories=3, start=1),
    Field(name="obs.flags", shape=(2,), dtype="bool"),
    Field(name="obs.map", shape=(2, 2, 4), channels_first=True),
]
NEW = [
    Field(name="obs.added", shape=(3, 3, 1)),
    Field(name="obs.table", shape=(3, 4)),
    Field(name="obs.cards", shape=(3,), dtype="int32", categories=5),
    Field(name="obs.flags", shape=(3,)),
    Field(name="obs.gold", shape=()),
    Field(name="obs.map", shape=(3, 5, 6), channels_first=True),
]


class Flat(eqx.Module):
    layer: eqx.nn.Linear

    def __init__(self, shapes, key):
        self.layer = eqx.nn.Linear(shapes["obs"][0], 6, key=key)

    def __call__(self, obs):
        return self.layer(obs["obs"])


def blueprint(fields, action=FOUR, role="player", **network):
    spec = EnvSpec(roles=(Role(name=role, seats=(0,), observation=fields, action=action),))
    return PolicySpec(spec=spec, network=NetworkConfig(hidden=(8, 6), **network))


def named(*names):
    return ActionSpace(branches=(len(names),), names=names)


def observations(fields, rng):
    def draw(field):
        shape = (ROWS, *field.shape)
        if field.categories or field.dtype == "bool":
            return (field.start + rng.integers(field.categories or 2, size=shape)).astype("f4")
        return rng.normal(size=shape).astype("f4")

    return {field.name: draw(field) for field in fields}


def assert_plays_as_before(old, new, choices, vector=(), value=("head", "trunk", "cell")):
    """`choices` and `vector` are where the old actions should be."""
    weights, rng = random_weights(old, value=value), np.random.default_rng(0)
    grown, _ = grow(weights, old, new)
    check_fit(new.template_of(weights), grown, "the grown agent")
    policies = old.policies(weights)["player"], new.policies(grown)["player"]
    before, after = (observations(each.spec.roles[0].observation, rng) for each in (old, new))
    for name, values in before.items():
        after[name][tuple(map(slice, values.shape))] = values
    legal = np.zeros((ROWS, new.spec.roles[0].action.choices), bool)
    legal[:, choices] = True
    memory = rng.normal(size=(ROWS, policies[0].memory_size)).astype("f4")

    @jax.jit
    def outputs(policy, obs, legal):
        following, distribution, value = policy.evaluate(memory, obs, legal)
        log_probs = jax.numpy.concatenate(distribution.log_probs, -1)
        return following, value, log_probs, distribution.mean, distribution.log_std

    expected = outputs(policies[0], before, legal[:, choices])
    *same, log_probs, mean, log_std = map(np.asarray, outputs(policies[1], after, legal))
    found = *same, log_probs[:, choices], mean[:, list(vector)], log_std[:, list(vector)]
    assert np.ptp(expected[2], axis=0).max() > 1e-3  # it does look at the observation
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-6)  # sums are taken in another order
    return grown


@pytest.mark.parametrize(
    "network",
    [
        {"memory": "gru"},
        {"kind": "cnn", "kernel": 3, "channels": (4, 5), "memory": "lstm"},
        {"kind": "cnn", "kernel": 2, "stride": 2, "keep_grid": False, "memory": "s5"},
    ],
)
def test_every_kind_of_input_grows_without_changing_the_policy_value_or_memory(network):
    old = blueprint(OLD, named("wait", "hit", "run"), **network)
    new = blueprint(NEW, named("run", "hide", "wait", "hit"), **network)
    grown = assert_plays_as_before(old, new, [2, 3, 0])
    if "kind" in network:
        assert grown["player/actor/trunk/convolutions/obs.added/0/filters/weight"].std() > 0.1


def resnet(channels, others, names, rows=2, **network):
    fields = [Field(name="obs.board", shape=(rows, 2, channels)), *others]
    return blueprint(fields, named(*names), kind="resnet", channels=(4, 4), **network)


@pytest.mark.parametrize(
    ("others", "network"),
    [([], {"cell_actions": 1, "keep_grid": False}), (OLD[:1], {"memory": "gru"})],
)
def test_a_resnet_takes_more_channels_entries_and_actions(others, network):
    old = resnet(2, others, "abcde", symmetries=("left_right",), **network)
    new = resnet(3, [NEW[1], NEW[4]], "abcdfe", **network)
    assert old.network_for(new.spec) == new.network != old.network_for(old.spec)
    assert_plays_as_before(old, new, [0, 1, 2, 3, 5], value=("head", "trunk"))


@pytest.mark.parametrize("squashed", [False, True])
def test_actions_in_a_dict_are_matched_by_key_and_then_by_position(squashed):
    old = {"move": spaces.MultiDiscrete([2, 3]), "steer": spaces.Box(-1, 1, (2,))}
    new = {
        "aim": spaces.Box(0, 5, (1,)),
        "fire": spaces.Discrete(2),
        "move": spaces.MultiDiscrete([3, 4, 2]),
        "steer": spaces.Box(-1, 1, (3,)),
    }
    old, new = (
        blueprint(HAND, action_space(spaces.Dict(s)), squashed=squashed) for s in (old, new)
    )
    assert_plays_as_before(old, new, [2, 3, 5, 6, 7], [1, 2], value=("head",))


def test_a_new_action_starts_as_an_average_one_and_a_renamed_one_stays():
    old = blueprint(HAND, named("a", "b"))
    weights = random_weights(old)
    bias = weights["player/actor/head/bias"]
    for names, expected in [("acb", [bias[0], bias.mean(), bias[1]]), ("ac", bias)]:
        grown, _ = grow(weights, old, blueprint(HAND, named(*names)))
        np.testing.assert_allclose(grown["player/actor/head/bias"], expected, atol=1e-7)


BOARD = blueprint([Field(shape=(3, 3, 2))], ActionSpace(branches=(9,)))
LABELS = Field(shape=(), dtype="int32", categories=3)
PUSH = ActionSpace(bounds=((-1, 1),))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (blueprint(OLD), blueprint(OLD[1:]), "no longer has obs.table"),
        (blueprint(HAND), blueprint([Field(shape=(3,))]), r"shape \(4,\), and now has \(3,\)"),
        (blueprint(HAND), blueprint([Field(shape=(4, 2))]), "had the shape"),
        (blueprint([LABELS]), blueprint([Field(shape=())]), "held labels, and now holds numbers"),
        (blueprint([LABELS]), blueprint([LABELS.model_copy(update={"start": 1})]), "lost some"),
        (blueprint(HAND), blueprint(HAND, ActionSpace(branches=(3,))), "no longer has choice 3"),
        (blueprint(HAND, named(*"ab")), blueprint(HAND, named(*"acd")), "the action 'b'"),
        (blueprint(HAND, PUSH), blueprint(HAND, ActionSpace(bounds=((0, 1),))), "bounds"),
        (blueprint(HAND), blueprint(HAND, role="hunter"), "roles"),
        (BOARD, blueprint([Field(shape=(4, 4, 2))], ActionSpace(branches=(16,))), "no names"),
        (BOARD, blueprint([Field(shape=(3, 3, 2))], ActionSpace(branches=(18,))), "no names"),
        (resnet(1, [], "abcd"), resnet(1, [], "abcd", rows=3), "not the rows and columns"),
        (*(resnet(1, [], names, cell_actions=1) for names in ("abcd", "eabcd")), "have moved"),
    ],
)
def test_a_change_that_cannot_be_matched_is_refused_with_the_reason(old, new, reason):
    with pytest.raises(UsageError, match=reason):
        grow(random_weights(old), old, new)


@pytest.mark.parametrize(
    ("new", "unchecked"),
    [
        (blueprint([Field(shape=(5,))], named(*"abcde")), "obs"),
        (blueprint(HAND, ActionSpace(branches=(5,))), "the actions"),
        (blueprint([*HAND, Field(name="gold", shape=())], named(*"eabcd")), None),
    ],
)
def test_what_grew_without_names_comes_with_a_caution(new, unchecked):
    old = blueprint(HAND, named(*"abcd"))
    _, (_, _, *cautions) = grow(random_weights(old), old, new)
    expected = [f"Check that all new entries of {unchecked} are at the end"] * bool(unchecked)
    assert [line.partition(".")[0] for line in cautions] == expected


@pytest.mark.parametrize(
    ("new", "difference"),
    [
        (blueprint(HAND, named(*"ba")), "in another order"),
        (
            blueprint([Field(name="obs.hand", shape=(4,))], named(*"ab")),
            r"obs \(4,.* obs.hand \(4,",
        ),
    ],
)
def test_an_agent_that_does_not_fit_a_game_of_the_same_sizes_is_told_why(new, difference):
    with pytest.raises(UsageError, match=f"{difference}.*--init-from"):
        require_fit(SavedAgent(blueprint(HAND, named(*"ab")), {}, None), new.spec, "old")


def test_a_refused_agent_is_named_and_nothing_is_written(tmp_path):
    first = as_run(tmp_path / "first", BOARD, random_weights(BOARD))
    with pytest.raises(UsageError, match=r"init_from: .*first .*another game.*: obs held numbers"):
        sparring.train("connect_four", init_from=first, out=tmp_path / "second")
    assert not (tmp_path / "second").exists()


def test_an_own_network_takes_more_actions_but_no_more_inputs():
    def own(fields, names):
        return blueprint(fields, named(*names), kind=f"{__file__}:Flat")

    assert_plays_as_before(own(HAND, "ab"), own(HAND, "acb"), [0, 2], value=("head", "trunk"))
    with pytest.raises(UsageError, match="only a built-in network"):
        grow(random_weights(own(HAND, "ab")), own(HAND, "ab"), own([Field(shape=(5,))], "ab"))


@pytest.mark.slow
def test_a_symmetric_resnet_trains_on_with_another_plane(tmp_path):
    role = make_env(EnvConfig(id="tic_tac_toe")).spec.roles[0]
    role = role.model_copy(update={"observation": (Field(shape=(3, 3, 1), dtype="bool"),)})
    network = NetworkConfig(kind="resnet", channels=(4, 4), hidden=(16,), symmetries=("up_down",))
    old = PolicySpec(spec=EnvSpec(roles=(role,)), network=network)
    first = as_run(tmp_path / "first", old, random_weights(old, value=("head", "trunk")))
    settings = {"steps": runs.ROUND, "init_from": str(first)}
    second = runs.train("tic_tac_toe", tmp_path / "second", settings)
    board = np.random.default_rng(0).integers(2, size=(ROWS, 3, 3, 2))
    expected, _ = sparring.load(first).probs(board[..., :1])
    np.testing.assert_allclose(sparring.load(f"{second}@0").probs(board)[0], expected, atol=1e-6)


@pytest.mark.slow
def test_a_run_starts_as_the_agent_from_before_a_card_was_added(tmp_path):
    game, watcher = "examples.bluff:Bluff", runs.Watcher()
    first = runs.train(game, tmp_path / "first", {"steps": 4 * runs.ROUND})
    settings = {"steps": runs.ROUND, "init_from": str(first), "env.kwargs.ace": True}
    second = runs.train(game, tmp_path / "second", settings, watcher=watcher)
    assert "Starts fresh: the end of obs.hand" in " ".join(watcher.notes)
    assert "action 'lay ace'" in " ".join(watcher.notes)
    seen = {"hand": [[1, 0, 0, 1]], "laid": [[False] * 4], "bids": [[False, False, True]]}
    wider = seen | {key: [[*seen[key][0], 0]] for key in ("hand", "laid")}
    before, _ = sparring.load(first).probs(seen)
    after, _ = sparring.load(f"{second}@0").probs(wider, [[True] * 8 + [False]])
    np.testing.assert_allclose(after[:, :8], before, atol=1e-6)
    assert sparring.resume(second, steps=runs.ROUND).summary["rounds"] == 2
