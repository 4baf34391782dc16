"""The exports in JavaScript, C and C#, run and held against the agent that they came from."""

import json

import numpy as np
import pytest

from sparring.agents.tempering import tempered
from sparring.agents.weights import has_value
from sparring.core.forms import flat_action, library_observation, rows_of
from sparring.core.spaces import ActionSpace, ObservationField
from sparring.export.move import branches
from sparring.export.source import Source
from sparring.players.agent import Agent
from tests.agents.made_up import random_weights
from tests.export.exports import CASES, VECTOR, draw_inputs, made_up, policy_of, weights_of
from tests.export.languages import Call, Script, gcc, gxx, mono, node, run

HOSTILE = "\"'`\n\r\u2028*/ </script> <!-- ${x} $name ??/ \\u000a é\U0001f3b2 \\"
STEMS = ["class", "int", "Math", "MathF", "system", "Act", "3 easy", "強い", "弱い", "_", "hard"]
SEATED = "cnn, gru, branches"
OBS = [0.5] * 5
COUNT_BYTES = """
using System;
class Test {
    static void Count(Action work) {
        work();
        long before = GC.GetAllocatedBytesForCurrentThread();
        work();
        Console.WriteLine(GC.GetAllocatedBytesForCurrentThread() - before);
    }
    static void Main() {
        var bot = new Sparring.Bot { Seat = 1 };
        var obs = new float[Sparring.Bot.ObsSize];
        Count(() => { bot.Act(obs); bot.Probs(obs); bot.Value(obs); bot.Reset(); });
        Count(() => { obs = new float[100]; });
    }
}
"""


def source_of(policy_spec, weights, **metadata):
    policy, role, own = policy_of(policy_spec, weights)
    return Source(policy, role, own | metadata)


def two_games(case):
    """A script that calls every method, and the lines that the agent itself would print."""
    policy_spec, weights = CASES[case], weights_of(case)
    role, agent, rng = (
        policy_spec.spec.roles[-1],
        Agent(policy_spec, weights),
        np.random.default_rng(0),
    )
    starts, calls, expected = [each["start"] for each in branches(role.action)], [], []
    for seat in role.seats:
        memory = None
        for method in ["probs", "greedy", "probs", "greedy"]:
            inputs = draw_inputs(role, 8, rng)  # the batch that the ONNX tests compile
            given = library_observation(role.given, inputs), inputs.get("legal"), memory
            obs = np.concatenate([inputs[field.name][0].ravel() for field in role.given]).tolist()
            legal = inputs["legal"][0].tolist() if role.action.branches else None
            calls += [Call("value", obs, legal, seat), Call(method, obs, legal, seat)]
            expected += [agent.value(*given, seat=seat)[:1] if has_value(weights) else None]
            if method == "greedy":
                action, memory = agent.act(*given, greedy=True, seat=seat)
                choices, vector = flat_action(role.action, rows_of(action)[0])
                expected += [[*(choices + starts), *vector]]
            elif role.action.branches:
                probs, memory = agent.probs(*given, seat=seat)
                expected += [probs[0]]
            else:
                expected += [None]
        calls, expected = [*calls, Call("reset")], [*expected, []]
    calls += [Call("sample", obs, None, seat)] * 12
    return Script(source_of(policy_spec, weights), calls), expected


@pytest.fixture(scope="module")
def played():
    return {case: two_games(case) for case in CASES}


@pytest.fixture(scope="module")
def scripts(played):
    scripts = {case: script for case, (script, _) in played.items()}
    _, obs, legal, seat = scripts[SEATED].calls[1]
    scripts["bad input"] = scripts[SEATED]._replace(
        calls=[
            Call("probs", [np.nan, *obs[1:]], legal, seat),
            Call("sample", obs, [True] * 3 + [False] * 4, seat),
            Call("probs", obs, legal, seat=0),
            Call("probs", obs, legal, seat),
        ]
    )
    named = made_up(
        (ObservationField(name=f"obs.{HOSTILE}", shape=(5,)),), ActionSpace(branches=(2,))
    )
    source = source_of(named, random_weights(named), env=HOSTILE, role=HOSTILE)
    return scripts | {stem: Script(source, [Call("probs", OBS)]) for stem in STEMS}


@pytest.fixture(scope="module", params=[node, gcc, gxx, mono])
def printed(request, scripts, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("source"), scripts)


@pytest.fixture(scope="module")
def in_node(scripts, tmp_path_factory):
    return node(tmp_path_factory.mktemp("node"), scripts)


@pytest.mark.parametrize("case", CASES)
def test_probabilities_values_and_greedy_moves_are_the_agents_through_two_games(
    case, played, printed
):
    for found, expected in zip(printed[case], played[case][1], strict=False):
        assert found == (None if expected is None else pytest.approx(list(expected), abs=1e-4))


def test_a_seed_gives_the_same_moves_in_every_language(printed, in_node):
    for case in CASES:
        np.testing.assert_allclose(printed[case][-12:], in_node[case][-12:], atol=1e-4)
        assert len(set(map(tuple, printed[case][-12:]))) > 1


def test_bad_input_is_refused_and_leaves_the_memory_as_it_was(printed):
    assert printed["bad input"] == [None, None, None, printed[SEATED][1]]


def test_agents_with_awkward_names_compile_side_by_side(printed):
    assert [sum(printed[stem][0]) for stem in STEMS] == pytest.approx([1] * len(STEMS))


def test_names_from_users_come_back_as_text(scripts, tmp_path):
    text = scripts["hard"].source.javascript()
    (tmp_path / "agent.mjs").write_text(text)
    program = "import('./agent.mjs').then(({ INFO }) => console.log(JSON.stringify(INFO)))"
    info = json.loads(run(tmp_path, "node", "-e", program))
    assert [info["env"], info["role"], *info["obs"]] == [HOSTILE, HOSTILE, f"obs.{HOSTILE}"]
    assert text.isascii() and "</script" not in text and "<!--" not in text


@pytest.mark.parametrize("language", [node, mono])
def test_arrays_of_the_wrong_length_are_refused(language, scripts, tmp_path):
    calls = [Call("probs", OBS[1:]), Call("probs", OBS, [True]), Call("probs", OBS, [False, True])]
    script = scripts["hard"]._replace(calls=calls)
    assert language(tmp_path, {"a": script})["a"] == [None, None, [0, 1]]


def test_a_move_in_c_sharp_allocates_nothing(scripts, tmp_path):
    (tmp_path / "Bot.cs").write_text(scripts["strided cnn, lstm, mixed"].source.c_sharp("Bot"))
    (tmp_path / "Main.cs").write_text(COUNT_BYTES)
    run(tmp_path, "mcs", "-out:main.exe", "Main.cs", "Bot.cs")
    moves, one_array = map(int, run(tmp_path, "mono", "main.exe").split())
    assert moves == 0 < one_array


def test_javascript_refuses_a_list_of_actions_in_place_of_a_mask(scripts, tmp_path):
    script = scripts["mlp"]._replace(calls=[Call("sample", OBS, list(range(7)))])
    assert node(tmp_path, {"a": script})["a"] == [None]


def test_samples_follow_the_agents_distribution_at_a_levels_temperature(tmp_path):
    policy_spec = made_up(VECTOR, ActionSpace(branches=(4,), bounds=(None,)))
    weights, legal = random_weights(policy_spec), [True, False, True, True]
    policy = policy_of(policy_spec, weights)[0]
    _, plain = policy(np.zeros((1, 0)), {"obs": np.array([OBS], np.float32)}, np.array([legal]))
    source = source_of(policy_spec, tempered(policy_spec, weights, 0.5))
    script = Script(source, [Call("sample", OBS, legal)] * 4000)
    choices, numbers = np.array(node(tmp_path, {"a": script})["a"]).T
    squares = np.exp(2 * plain.log_probs[0][0])
    shares = np.bincount(choices.astype(int), minlength=4) / len(choices)
    assert shares == pytest.approx(squares / squares.sum(), abs=0.025) and not shares[1]
    standard = (numbers - plain.mean.item()) / (np.exp(plain.log_std.item()) * np.sqrt(0.5))
    assert (standard.mean(), standard.std()) == pytest.approx((0, 1), abs=0.05)
