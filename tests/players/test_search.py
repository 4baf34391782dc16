"""Search as a player, and its names."""

import jax
import pytest

import sparring
from sparring.cli.agents import read_entrants
from sparring.core.errors import UsageError
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import Arena, Match
from sparring.players import RANDOM, SearchPlayer
from sparring.rollout.runtime import EnvRuntime
from sparring.runs.agent_names import names_bot, names_by_seed, split_search
from tests.agents.made_up import as_run
from tests.runs import ROUND, lines, resume, train
from tests.search.games import Bait, made_up_agent


def play(env, *pairs, games=4, opening_moves=0, **settings):
    config = EnvConfig(id=env, **settings)
    with EnvRuntime(make_env(config), config) as runtime:
        arena = Arena(runtime, jax.devices()[:1], num_envs=games, opening_moves=opening_moves)
        return arena.play([Match(*pair, games, (0,)) for pair in pairs])


def test_search_counts_rewards_on_the_way_in_a_jax_game_of_two_roles():
    searcher = SearchPlayer.of(*made_up_agent(Bait.spec), 30)
    outcomes = play(
        "tests.search.games:Bait", (searcher, RANDOM), (SearchPlayer(None, 30), RANDOM), games=16
    )
    for outcome in outcomes:
        assert set(outcome.returns[::2]) == {0}  # it never takes the bait
        assert set(outcome.returns[1::2]) == {0, 2}  # and punishes random play when that does


def test_search_plays_a_python_game_that_two_workers_hold():
    strong, weak = SearchPlayer(None, 1000), SearchPlayer(None, 1)
    (outcome,) = play("openspiel:tic_tac_toe", (strong, weak), games=7, workers=2)
    assert outcome.returns.min() >= 0 and outcome.score > 0.75


def test_a_match_refuses_search_in_a_game_that_hides_something():
    with pytest.raises(UsageError, match="would cheat"):
        play("openspiel:kuhn_poker", (SearchPlayer(None, 10), RANDOM))


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("mcts:100", ("mcts", 100)),
        ("runs/a+search:200", ("runs/a", 200)),
        ("runs/a@3+search:7", ("runs/a@3", 7)),
        ("runs/a+search:5/b", ("runs/a+search:5/b", None)),
        ("mcts:my_bot", ("mcts:my_bot", None)),
    ],
)
def test_a_name_says_how_much_it_searches(name, parts):
    assert split_search(name) == parts
    assert names_bot(name) == (name == "mcts:my_bot")


@pytest.mark.parametrize(
    "name", ["mcts", "mcts:", "mcts:0", "mcts:1e3", "mcts:" + "9" * 30, "a+search", "a+search:-1"]
)
def test_a_name_without_a_sensible_number_is_refused(name):
    with pytest.raises(UsageError, match="simulations from 1 to 1,000,000"):
        split_search(name)


@pytest.mark.parametrize("name", ["random+search:5", "bots.py:greedy+search:5", "mcts:5+search:5"])
def test_only_a_trained_agent_can_search(name):
    with pytest.raises(UsageError, match=r"only a trained agent|whole number"):
        split_search(name)


def test_a_folder_of_seeds_stands_for_each_run_with_search(tmp_path):
    as_run(tmp_path / "seed-0", *made_up_agent(Bait.spec))
    assert names_by_seed(f"{tmp_path}@2+search:5") == [f"{tmp_path}/seed-0@2+search:5"]


def test_a_searching_agent_can_play_but_is_no_network_to_load_or_train_against(tmp_path):
    spec = make_env(EnvConfig(id="tests.search.games:Bait")).spec
    name = f"{as_run(tmp_path / 'run', *made_up_agent(spec), 'tests.search.games:Bait')}+search:9"
    (entrant,) = read_entrants([name], spec, greedy=False)
    assert (entrant.name, entrant.player.simulations) == (name, 9)
    with pytest.raises(UsageError, match="only its network can be used here"):
        sparring.load(name)
    with pytest.raises(UsageError, match="mcts:9 has no network"):
        sparring.load("mcts:9")
    for rival in (name, "mcts:9"):
        with pytest.raises(UsageError, match=r"searches, .* in eval"):
            train("tests.search.games:Bait", tmp_path / "new", {"league.include": [rival]})
    with pytest.raises(UsageError, match="mcts:9 cannot play this game"):
        train("openspiel:kuhn_poker", tmp_path / "new", {"eval.against": ["mcts:9"]})
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_a_run_is_measured_against_search_and_resumes_without_the_rivals_folder(tmp_path):
    spec = make_env(EnvConfig(id="tic_tac_toe")).spec
    rival = as_run(tmp_path / "rival", *made_up_agent(spec), "tic_tac_toe")
    names = ["mcts:200", f"{rival}+search:200"]
    run = train("tic_tac_toe", tmp_path / "run", {"steps": ROUND, "eval.against": names})
    rival.rename(tmp_path / "moved")
    last = lines(resume(run, {"steps": ROUND}) / "metrics.jsonl")[-1]
    assert last["round"] == 2 and all(last["against"][name] < 0.3 for name in names)
