"""The right agent wins: by chips where stakes vary, on one scale, and by games that ended."""

import dataclasses
import itertools
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.agents.weights import PolicySpec
from sparring.cli.printouts.eval import result_lines
from sparring.cli.printouts.snapshots import describe_league
from sparring.cli.printouts.train import ending_lines
from sparring.config.reading import build, file_layer
from sparring.config.schema import RunConfig
from sparring.envs.config import EnvConfig
from sparring.evaluation import arena as arena_module
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.final import choose_champion
from sparring.evaluation.ladder import ANCHORS, Ladder, Strength
from sparring.evaluation.match_loop import JobResult
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.payoffs import Payoffs, fill
from sparring.evaluation.ratings import fit_ratings
from sparring.evaluation.round_robin import Entrant, play_round_robin
from sparring.nets.config import NetworkConfig
from sparring.players import RANDOM, NetworkPlayer
from sparring.report import tournament
from sparring.report.participants import snapshot_steps
from sparring.report.records import read_runs
from sparring.report.verdict import make_verdict
from sparring.rollout.collector import Collector, EpisodeStats
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import CURRENT
from sparring.runs.clock import Clock
from sparring.training.monitoring.events import MemberStatus
from sparring.training.monitoring.status import headline
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.partners import Partners
from sparring.training.selection.evaluator import Evaluator
from tests import runs
from tests.circular import PAPER, POLICY_SPEC, ROCK, RockPaperScissors, always
from tests.probes import ConstantReward, QuickWinSlowLoss

STORED = Path(__file__).parents[1] / "stored"
POKER = RockPaperScissors(rock=2).spec


def mixing(*chances):
    bias = np.log(np.array(chances, "f4") + 1e-20)
    return NetworkPlayer.of(POLICY_SPEC, POLICY_SPEC.zeros() | {"player/actor/head/bias": bias})


@pytest.fixture(scope="module")
def table():
    """Rock's win pays 20, so that paper and scissors mixed win most hands from it, at a loss."""
    return Arena(EnvRuntime(RockPaperScissors(rock=20)), jax.devices()[:1])


HANDS, CHIPS = mixing(0, 0.8, 0.2), always(ROCK)


def test_the_final_goes_to_the_player_who_wins_the_chips(table):
    assert table.play([Match(HANDS, CHIPS, 256, (0,))])[0].score > 0.7
    assert choose_champion(table, [HANDS, CHIPS], 2, 256, (0,)) == 1
    assert choose_champion(table, [CHIPS, HANDS], 1, 256, (0,)) == 0


def test_fitness_and_ratings_are_in_chips_where_stakes_vary(table):
    ladder = Ladder(table, POLICY_SPEC, EvalConfig(games=2048))
    hands, chips = ladder.measure([HANDS.weights, CHIPS.weights], (0,))
    assert chips.fitness > hands.fitness and chips.rating_unit == "return"
    assert chips.rating == pytest.approx(19 / 3, abs=0.7)


def test_eval_leads_with_the_net_return_where_stakes_vary(table):
    entrants = [Entrant("hands", HANDS), Entrant("chips", CHIPS)]
    title, header, row = result_lines(play_round_robin(table, "game", entrants, 256, 0))
    assert "ranked by net return" in title and header.split()[2:4] == ["net", "return"]
    assert float(row.split()[2]) < -2


def test_league_win_rates_and_priorities_follow_the_chips(tmp_path):
    config = RunConfig(env={"id": "probe"}, league={"sampler": "pfsp", "opponents": 2})
    matchmaker = Matchmaker(config, PolicySpec(spec=POKER, network=config.network), tmp_path)
    matchmaker.occupants[0, :3] = [matchmaker.add({}) for _ in range(3)]
    # Ten games each: most hands won at a loss, every hand for little, and few hands for much.
    scores, gains = np.array([8, 10, 3, 0]), np.array([-10, 5, 15, 0])
    matchmaker.record(0, EpisodeStats(30, 0, np.array([10, 10, 10, 0]), scores, gains, gains, 60))
    stats = matchmaker.roster.stats(0)
    assert stats.win_rate == pytest.approx([0.25, 0.625, 0.875])
    assert stats.priority.argmax() == 0


def test_a_rollout_sums_net_returns_and_stakes():
    collector = Collector(EnvRuntime(RockPaperScissors()), RolloutConfig(), slots=1)
    players = jnp.array([[[CURRENT, 0], [0, CURRENT], [CURRENT, 0]]])
    returns = jnp.array([[[5.0, 1], [9, 1], [7, 0]]])
    episode_stats = collector._episode_stats(jnp.array([[True, True, False]]), players, returns)
    assert (episode_stats.gain_by_slot.tolist(), episode_stats.stakes) == ([2 - 4], 2 + 4)


def skilled(skill):
    """Weights that `Upsets` reads a skill from."""
    return POLICY_SPEC.zeros() | {"player/actor/head/bias": np.full(3, skill)}


class Upsets:
    """An arena in which a player beats the last few more surely than its longer leads imply."""

    spec, steps, cut = RockPaperScissors.spec, 0, 0

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def play(self, matches):
        return list(map(self._outcome, matches))

    def _outcome(self, match):
        a, b = (
            0 if each is RANDOM else each.policies["player"].actor.head.bias[0]
            for each in match[:2]
        )
        chance = 0.5 + 0.5 * np.sign(a - b) * (1 - np.exp(-1.3 * np.sqrt(abs(a - b))))
        return Outcome(*[1.0 * (self.rng.random(match.games) < chance)] * 3)


def test_training_and_the_report_give_a_champion_one_rating():
    agents = [skilled(10 * (step / 80) ** 0.6) for step in range(81)]
    gaps = []
    for seed in range(5):
        arena = Upsets(seed)
        ladder = Ladder(arena, POLICY_SPEC, EvalConfig())
        for step in range(2, 81, 2):
            (logged,) = ladder.measure([agents[step]], (0,), step, 80 / ANCHORS * (step < 80))
        spans = np.diff(ladder.state()[1]["steps"])
        assert len(spans) == ANCHORS and spans.max() <= 2 * 80 / ANCHORS
        field = [RANDOM, *map(ladder.player, [*agents[:80:5], agents[80]])]
        payoffs = Payoffs.empty(len(field), arena.spec)
        fill(payoffs, arena, field, 128, (0,))
        reported = fit_ratings(payoffs).values[-1]
        gaps.append((logged.rating - reported) / logged.rating_margin)
        assert logged.rating_margin < 0.15 * reported
    assert abs(np.mean(gaps)) < 1


def test_a_snapshots_rating_follows_the_latest_fit(tmp_path):
    config = RunConfig(env={"id": "probe"}, eval={"games": 4096})
    arena, matchmaker = Upsets(0), Matchmaker(config, POLICY_SPEC, tmp_path)
    partners = Partners(config, POLICY_SPEC, arena, matchmaker)
    evaluator = Evaluator(config, POLICY_SPEC, arena, matchmaker, partners, pytest.fail)
    logged = {}
    for step, skill in enumerate([1, 2, 3, 4, 5, 6, 7, 8], 1):
        clock = Clock(unit="steps", budget=8, round=step, steps=step)
        evaluator.measure({0: skilled(skill)}, clock, is_last=False)
        matchmaker.add(skilled(skill), **evaluator.details(0, clock))
        logged[step] = evaluator.strengths[0].rating
    listed = describe_league(matchmaker.roster, None)["snapshots"]
    fitted = [evaluator.ladder.anchor_ratings[each["steps"]] for each in listed]
    assert [each["rating"] for each in listed] == pytest.approx(fitted, abs=4)
    assert logged[2] > fitted[1] + 50


def test_a_report_plays_the_snapshots_that_training_rated_against():
    kept = list(range(0, 400, 10))
    field = snapshot_steps(kept, [0, 11, 19, 390], 15)
    assert {0, 10, 20, 390} < set(field) and len(field) == ANCHORS
    assert snapshot_steps(kept, [], 4) == snapshot_steps(kept, range(9), 4) == [0, 100, 200, 300]


def test_a_ladder_of_the_first_release_starts_again_from_the_league():
    ladder = Ladder(Upsets(0), POLICY_SPEC, EvalConfig())
    ladder.restore({"0/skill": np.array(9)}, {"steps": [], "rules": None})  # as it is migrated
    past = {step: skilled(step) for step in range(1, 5)}
    (strength,) = ladder.measure([past[4]], (0,), 5, past=lambda _: past)
    assert ladder.state()[1]["steps"] == [0, 1, 2, 3, 4] and 300 < strength.rating < 1000


def test_an_old_figure_shows_its_age():
    fresh = MemberStatus(0, 0, Strength(0.6, 800, 0.9, "elo", 70), {}, {})
    assert headline([fresh]) == "rating 800 ± 70, 0.90 vs random"
    assert headline([fresh._replace(age=65_536)]).endswith("vs random (65,536 steps ago)")


def test_greedy_play_without_chance_counts_its_distinct_games():
    rock, paper = (always(move).at_temperature(0) for move in (ROCK, PAPER))
    runtime = EnvRuntime(RockPaperScissors())
    plain, sampled = Arena(runtime, jax.devices()[:1]).play(
        [Match(each, rock, 200, (0,)) for each in (paper, always(PAPER))]
    )
    assert (plain.games, plain.distinct, sampled.distinct) == (200, 2, 200)
    assert plain.score_interval[0] < 0.5 < sampled.score_interval[0]
    (opened,) = Arena(runtime, jax.devices()[:1], opening_moves=1).play(
        [Match(paper, rock, 500, (0,))]
    )
    assert opened.distinct == 2 * 3 * 3


@pytest.fixture(scope="module")
def long_games():
    return Arena(EnvRuntime(QuickWinSlowLoss(12_000)), jax.devices()[:1], num_envs=16)


def test_greedy_games_that_chance_decides_all_count(long_games):
    policy_spec = PolicySpec(spec=long_games.spec, network=NetworkConfig(hidden=(1,)))
    greedy = NetworkPlayer.of(policy_spec, policy_spec.zeros(), 0)
    assert long_games.play([Match(greedy, greedy, 16, (0,))])[0].distinct == 16


def test_a_game_of_12000_steps_has_its_true_result_and_a_cut_one_has_none(long_games, monkeypatch):
    (whole,) = long_games.play([Match(RANDOM, RANDOM, 16, (0,))])
    assert whole.games == 16 and set(whole.returns) == {-1, 1}
    monkeypatch.setattr(long_games, "max_steps", 50)
    document = play_round_robin(long_games, "game", [Entrant("random", RANDOM)], 16, 0)
    (match,) = document["matches"]
    assert 0 < match["cut"] == 16 - match["games"]
    assert [seat["score"] for seat in match["by_seat"]] == [1, 0]
    assert f"{match['cut']} games were cut short" in result_lines(document)[-1]


@pytest.mark.parametrize(
    ("length", "steps"), [(50, 64 * 50), (12_000, 1_456_000), (10**9, 1_040_000)]
)
def test_only_a_few_python_games_go_far_until_one_of_them_ends(length, steps):
    arena, played = Arena(EnvRuntime(ConstantReward()), jax.devices()[:1]), []
    arena._probes_first = True

    def run(jobs):
        ((*_, used, _, _, limit),) = jobs
        played.append(used.sum() * min(length, limit))
        return [JobResult(np.ones((64, 1)), used & (length > limit), np.zeros((64, 2)))]

    arena._run = run
    (outcome,) = arena.play([Match(RANDOM, RANDOM, arena_module.MATCH_ENVS, (0,))])
    assert sum(played) == steps and outcome.cut == 64 * (length > arena.max_steps)


def test_the_first_releases_step_limit_gives_way_to_the_default():
    stored = file_layer(STORED / "run-v1/config.yaml")
    assert build(EvalConfig, stored.section("eval")).max_steps == EvalConfig().max_steps > 12_000


def test_a_run_in_which_no_game_ended_says_so_and_gets_no_ranking(tmp_path):
    settings = {"steps": 2 * runs.ROUND, "eval.max_steps": 20, "env.kwargs.length": 10**9}
    watcher = runs.Watcher()
    game = "tests.probes:ConstantReward"
    run = runs.train(game, tmp_path, settings | {"env.kwargs.truncate": True}, watcher=watcher)
    assert ["were cut short" in note for note in watcher.notes] == [True]
    assert runs.summary(run)["champion_details"]["fitness"] is None
    assert "champion" not in ending_lines([run])[1] and "no game ended" in ending_lines([run])[1]
    notes, endless = [], ConstantReward(10**9, truncate=True)
    assert tournament.run_tournament(read_runs([run]), endless, notes.append, print) is None
    assert "were cut short" in notes[0]


def records_of(tmp_path, *agents):
    """Runs of rock-paper-scissors with these champions, and no other snapshot."""
    copies = [shutil.copytree(STORED / "run-v1", tmp_path / f"r{at}") for at in range(len(agents))]
    for run, (player, greedy) in zip(read_runs(copies), agents, strict=True):
        for snapshot in run.roster.ids:
            run.roster.remove(snapshot)
        yield dataclasses.replace(
            run,
            env=EnvConfig(id="game"),
            evaluation=EvalConfig(greedy=greedy),
            best=run.best._replace(policy_spec=POLICY_SPEC, weights=player.weights),
        )


def test_a_comparison_has_one_mode_enough_games_and_no_order(tmp_path):
    # Rock's win pays 2, so r1 nets 0.1 a game from random. Greedy, r0 would net 0.33.
    agents = [(mixing(0.34, 0.33, 0.33), True), (mixing(0.5, 0.3, 0.2), False)]
    verdicts = []
    for listed in itertools.permutations(records_of(tmp_path, *agents)):
        standings, *_ = tournament.run_tournament(listed, RockPaperScissors(2), pytest.fail, print)
        assert not any(each.player.deterministic for each in standings.participants)
        assert [each.run for each in standings.participants] == [None, 0, 1]
        verdicts.append(make_verdict(listed, standings))
    assert verdicts[0] == verdicts[1]
    assert verdicts[0].headline == "r1 is the strongest of 2 runs."
    assert verdicts[0].findings[1] == "r1 plays clearly better than random."
