"""`export` as source, as a page and as test vectors. test_shipping.py has ONNX."""

import json

import jax
import numpy as np
import pgx
import pytest

import sparring
from sparring.agents.saved import SavedAgent
from sparring.agents.weights import PolicySpec
from sparring.cli.commands import export as command
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.nets.config import NetworkConfig
from sparring.runs.folder import RunFolder
from sparring.runs.levels import write_levels
from tests.agents.made_up import as_run, random_weights
from tests.browser import browser, tab  # noqa: F401
from tests.export.exports import CASES
from tests.export.languages import run

CHECK = """
import { readFileSync } from "node:fs";
import { Agent } from "./agent.mjs";
const found = JSON.parse(readFileSync("vectors.json")).games.flatMap((game) => {
  const agents = [new Agent(), new Agent()];
  return game.map(({ seat, obs, legal }) => {
    const value = agents[seat].value(obs, legal, { seat });
    return [...agents[seat].probs(obs, legal, { seat }), value];
  });
});
console.log(JSON.stringify(found));
"""


def run_of(path, game, **network):
    spec = make_env(EnvConfig(id=game)).spec
    policy_spec = PolicySpec(spec=spec, network=NetworkConfig(hidden=(8,), **network))
    return as_run(path, policy_spec, random_weights(policy_spec, value=["head"]), game)


@pytest.fixture(scope="module")
def tic_tac_toe(cli, tmp_path_factory):
    """A folder with a run that has memory, and its exports."""
    folder = tmp_path_factory.mktemp("export")
    files = {"js": "agent.mjs", "html": "play.html", "vectors": "vectors.json"}
    flags = [word for flag, file in files.items() for word in (f"--{flag}", folder / file)]
    cli("export", run_of(folder / "run", "tic_tac_toe", memory="gru"), *flags)
    return folder


def test_the_vectors_positions_follow_from_their_moves(tic_tac_toe):
    games = json.loads((tic_tac_toe / "vectors.json").read_text())["games"]
    assert len(games) == 4 and min(map(len, games)) >= 5
    for game in games:
        owners = np.full(9, -1)
        for move in game:
            planes = np.stack([owners == move["seat"], owners == 1 - move["seat"]], -1)
            assert (move["obs"], move["legal"]) == (planes.ravel().tolist(), list(owners < 0))
            assert move["greedy"] == np.argmax(move["probs"])
            owners[move["played"]] = move["seat"]


def test_the_javascript_gives_the_vectors_answers(tic_tac_toe):
    (tic_tac_toe / "check.mjs").write_text(CHECK)
    games = json.loads((tic_tac_toe / "vectors.json").read_text())["games"]
    expected = [[*move["probs"], move["value"]] for game in games for move in game]
    found = json.loads(run(tic_tac_toe, "node", "check.mjs"))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_python_games_vectors_have_continuous_actions_and_are_cut_off(cli, tmp_path):
    folder = run_of(tmp_path / "run", "gymnasium:Pendulum-v1")
    cli("export", folder, "--vectors", tmp_path / "vectors.json")
    games = json.loads((tmp_path / "vectors.json").read_text())["games"]
    assert list(map(len, games)) == [100] * 4 and all(-2 <= m["played"][0] <= 2 for m in games[0])
    expected, _ = sparring.load(folder).act([games[0][0]["obs"]], greedy=True)
    assert games[0][0]["greedy"] == pytest.approx(expected[0]) and "probs" not in games[0][0]


def test_an_export_replaces_an_export_and_never_the_users_own_source(cli, tic_tac_toe, tmp_path):
    own, header = tmp_path / "game.js", tmp_path / "bot.h"
    own.write_text("// my game")
    export = ("export", tic_tac_toe / "run", "--c", header)
    assert "only an earlier export is replaced" in cli(*export, "--js", own, code=2).stderr
    assert list(tmp_path.iterdir()) == [own] and own.read_text() == "// my game"
    for earlier in ("agent.mjs", "play.html", "vectors.json"):
        header.write_bytes((tic_tac_toe / earlier).read_bytes())
        cli(*export, "--csharp", tmp_path / "hard_bot.cs")
    assert "int bot_act(" in header.read_text()
    assert "class HardBot" in (tmp_path / "hard_bot.cs").read_text()


def test_what_cannot_be_exported_is_refused_before_any_file_is_written(cli, tmp_path, monkeypatch):
    weights, out = random_weights(CASES["mlp"]), tmp_path / "out"
    other = as_run(tmp_path / "run", CASES["mlp"], weights, "kuhn_poker")
    weights["player/actor/head/bias"][0] = np.nan
    diverged = as_run(tmp_path / "diverged", CASES["mlp"], weights)
    js = ("--role", "player", "--js", out / "a.mjs")
    for arguments, cause in [
        ([other], "Name a file to write"),
        (
            [other, *js, "--html", out / "a.html"],
            "plays kuhn_poker. For a page of your own, export",
        ),
        ([other, *js, "--layout", "unity"], "--layout is only for ONNX"),
        ([other, *js, "--onnx", out / "a.onnx", "--layout", "unreal"], "unity, godot"),
        ([other, *js, "--c", out / "a.mjs"], "name the same file"),
        ([diverged, *js], "not finite"),
    ]:
        assert cause in cli("export", *arguments, code=2).stderr
    monkeypatch.setattr(command, "_MOST_IN_SOURCE", 100)
    assert "holds up to 100. Export it with --onnx" in cli("export", other, *js, code=2).stderr
    assert not out.exists()


def open_page(tab, path):  # noqa: F811
    tab.page.clock.install()
    tab.page.clock.pause_at(2e9)
    tab.page.goto(path.as_uri())
    return tab.page


def owners_in(page):
    seats = page.locator("#board button").evaluate_all("all => all.map(b => b.dataset.seat)")
    return np.array([int(seat or -1) for seat in seats])


def test_the_page_plays_connect_four_against_each_level_offline(cli, tab, tmp_path):  # noqa: F811
    folder = RunFolder(run_of(tmp_path / "run", "connect_four"))
    policy_spec, columns = (
        SavedAgent.read(folder.latest).policy_spec,
        {"easy": 0, "medium": 1, "hard": 2},
    )
    weights = {level: policy_spec.zeros() for level in columns}
    for level, column in columns.items():
        weights[level]["player/actor/head/bias"][column] = 50
    details = {"levels": [{"level": level, "temperature": 1.0} for level in columns]}
    write_levels(folder, policy_spec, weights, details)
    cli("export", folder.path, "--html", tmp_path / "play.html")
    page, cells = open_page(tab, tmp_path / "play.html"), tab.page.locator("#board button")
    assert page.locator("#level option").all_inner_texts() == ["Easy", "Medium", "Hard"]
    for level, first, verdict in [("easy", 0, "You win!"), ("hard", 1, "You lose.")]:
        page.select_option("#level", level)
        page.select_option("#seat", str(first))
        for _ in range(5):  # the last clicks come after the end
            page.clock.run_for(300)
            cells.nth(6).dispatch_event("click")
        board = owners_in(page).reshape(6, 7)
        assert page.inner_text("#status") == verdict and (board >= 0).sum() == 7
        assert (board[3:, 6] == first).all() and (board[3:, columns[level]] == 1 - first).all()
        assert page.locator(".won").count() == 4
    assert (tab.errors, len(tab.requests), tab.scrolls_sideways) == ([], 1, False)


def test_the_pages_tic_tac_toe_has_the_games_rules_and_observation(tic_tac_toe, tab, tmp_path):  # noqa: F811
    text = (tic_tac_toe / "play.html").read_text()
    spy = "(window.seen = obs, agent.act(obs, legal()))"
    (tmp_path / "play.html").write_text(text.replace("(agent.act(obs, legal()))", f"({spy})"))
    page, game = open_page(tab, tmp_path / "play.html"), pgx.make("tic_tac_toe")
    state, step = jax.jit(game.init)(jax.random.key(0)), jax.jit(game.step)
    person, before = int(state.current_player), owners_in(page)
    while not state.terminated:
        if state.current_player == person:
            page.locator("#board button").nth(int(state.legal_action_mask.argmax())).click()
        else:
            page.clock.run_for(300)
            assert page.evaluate("seen") == np.ravel(state.observation).tolist()
        (action,) = np.flatnonzero((now := owners_in(page)) != before)
        state, before = step(state, np.int32(action)), now
    verdict = {1: "You win!", 0: "A draw.", -1: "You lose."}[int(state.rewards[person])]
    assert page.inner_text("#status") == verdict and page.locator("#level").is_hidden()
