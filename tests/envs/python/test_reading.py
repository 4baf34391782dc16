"""What a Python game hands over is read as it was meant, and its chance is its own."""

import gymnasium
import numpy as np
import pytest

from sparring.core.errors import GameError
from sparring.envs.catalog import open_game
from sparring.envs.checking.findings import Findings
from sparring.envs.checking.random_games import RandomGames
from sparring.envs.config import EnvConfig
from sparring.envs.python.seeds import own_generator
from sparring.envs.workers.env_batch import Activity, SerialEnvBatch
from sparring.envs.workers.records import START, moves_layout, step_layout
from tests.envs.plain_games import Race
from tests.envs.python_games import Relay, Spaces, Turns, at_random, opened, pettingzoo, seats


class Refilling(Turns):
    """Shows [its seat + 10 * the step] in one array."""

    metadata, render_mode = {"is_parallelizable": True}, None

    def observe(self, agent):
        shown = vars(self).setdefault("shown", np.zeros(1, np.float32))
        shown[0] = self.possible_agents.index(agent) + 10 * self.clock
        return shown


def records(source, steps, seed=7):
    """Of one copy that plays game after game, always with its first legal move."""
    spec = opened(source).spec
    env_batch, moves = (
        SerialEnvBatch(spec, lambda: opened(source), Activity("")),
        np.zeros(1, moves_layout(spec)),
    )
    rows = [env_batch.start(np.array([(seed, True, True)], START).tobytes()).copy()]
    for _ in range(steps):
        for role in spec.roles:
            legal = rows[-1].view(step_layout(spec))["movers"][role.name]["legal"]
            moves[role.name]["discrete"][..., 0] = legal.argmax(-1)
        rows.append(env_batch.step(moves.tobytes()).copy())
    return np.concatenate(rows).view(step_layout(spec))


def test_a_last_observation_is_the_seats_own_though_the_game_refills_one_array():
    script = [*({"mover": mover} for mover in "aba"), {"mover": "b", "cut": "ab"}, {"mover": "a"}]
    results = at_random(opened(lambda: Refilling("ab", script)))
    assert [result.views[0].obs[0] for result in results] == [0, 11, 20, 31, 40]


def test_the_parallel_form_of_such_a_game_shows_each_seat_its_own():
    convert = pettingzoo.utils.conversions.aec_to_parallel_wrapper
    game = opened(lambda: convert(Refilling("ab", [{"mover": "a"}])))
    assert [view.obs[0] for view in game.reset(0).views] == [0, 1]


def test_each_seat_keeps_its_mask_though_the_game_refills_one_array():
    class Masked(Relay):
        mask = np.zeros(2, bool)

        def action_masks(self, agent):
            self.mask[:] = agent == "a", agent != "a"
            return self.mask

    assert [view.legal.tolist() for view in opened(Masked).reset(0).views] == [[1, 0], [0, 1]]


def test_each_game_of_a_batch_keeps_its_view_though_all_refill_one_array():
    class Shared(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 9, (1,))
        action_space = gymnasium.spaces.Discrete(2)
        shown, mask = np.zeros(1, np.float32), np.zeros(2, bool)

        def reset(self, seed=None):
            self.shown[0], self.mask[:] = seed, (seed, not seed)
            return self.shown, {"action_mask": self.mask}

    spec = open_game(config := EnvConfig(id="shared"), Shared).spec
    env_batch = SerialEnvBatch(spec, lambda: open_game(config, Shared), Activity(""))
    started = env_batch.start(np.array([(0, True, True), (1, True, True)], START).tobytes())
    movers = started.view(step_layout(spec))["movers"]["player"][:, 0]
    assert movers["obs"]["obs"].tolist() == [[0], [1]]
    assert movers["legal"].tolist() == [[0, 1], [1, 0]]


class RefillsAsItMoves(Race):
    shown = np.zeros(1)

    def step(self, action):
        super().step(action)
        self.shown[0] = action

    def observe(self, seat):
        return self.shown


class TurnsThatRefillAsTheyMove(Turns):
    shown = np.zeros(1, np.float32)

    def __init__(self):
        super().__init__("ab", [{"mover": "a"}, {"mover": "b"}, {"mover": "a", "out": "ab"}])

    def step(self, action):
        super().step(action)
        self.shown[0] = action or 0

    def observe(self, agent):
        return self.shown


@pytest.mark.parametrize("game", [RefillsAsItMoves, TurnsThatRefillAsTheyMove])
def test_a_game_is_read_before_the_next_one_moves(game):
    spec = opened(game).spec
    env_batch = SerialEnvBatch(spec, lambda: opened(game), Activity(""))
    env_batch.start(np.array([(0, True, True), (1, True, True)], START).tobytes())
    moves, role = np.zeros(2, moves_layout(spec)), spec.roles[0].name
    moves[role]["discrete"][1] = 1
    movers = env_batch.step(moves.tobytes()).view(step_layout(spec))["movers"][role][:, 0]
    assert movers["obs"]["obs"].tolist() == [[0], [1]]


def test_seats_cut_off_in_a_game_of_turns_are_marked_while_the_others_play_on():
    script = [{"mover": "a", "cut": "ab"}, {"mover": "c", "out": "c"}]
    _, cut, last = records(lambda: Refilling("abc", script), 2)
    assert cut["cut_off"].tolist() == [True, True, False]
    assert not (cut["terminated"] or cut["truncated"])
    (final,) = cut["final"]["player"]
    assert final["obs"]["obs"].tolist() == [final["seat"] + 10]
    assert last["terminated"] and not last["cut_off"].any()


def ending_with(terminations, truncations):
    class Ending(Relay):
        def step(self, actions):
            return dict.fromkeys(actions, 1), {}, terminations, truncations, {}

    game = opened(Ending)
    return game.step(dict.fromkeys(seats(game.reset(0)), 0))


@pytest.mark.parametrize(
    ("terminations", "truncations", "ending", "movers"),
    [
        ({"__all__": True}, {"__all__": False}, (True, False), []),
        ({"__all__": True}, {"__all__": True}, (True, False), []),
        ({"__all__": False}, {"__all__": True}, (False, True), [0, 1]),
        ({"a": True}, {"__all__": True}, (False, True), [1]),
        ({"__all__": False}, {}, (False, False), [0, 1]),
    ],
)
def test_all_stands_for_every_agent_of_a_parallel_game(terminations, truncations, ending, movers):
    result = ending_with(terminations, truncations)
    assert ((result.terminated, result.truncated), seats(result)) == (ending, movers)


@pytest.mark.parametrize(
    ("terminations", "message"),
    [({0: True}, "0 is not in possible_agents"), (True, "dict by agent")],
)
def test_an_ending_that_names_no_agent_is_refused(terminations, message):
    with pytest.raises(GameError, match=message):
        ending_with(terminations, {})


def test_a_game_in_turns_that_ends_through_all_is_refused():
    with pytest.raises(GameError, match="'__all__'"):
        at_random(opened(lambda: Turns("ab", [{"mover": "a", "out": ["__all__"]}])))


def test_our_streams_are_apart_from_those_that_a_game_makes_of_the_same_seed():
    for seed in (0, 1):
        theirs = [np.random.default_rng(seed), *np.random.default_rng(seed).spawn(4)]
        ours = [own_generator(seed), own_generator(seed, 0, 0)]
        assert not {rng.random() for rng in theirs} & {rng.random() for rng in ours}


@pytest.mark.parametrize("name", ["hanabi-v5", "leduc_holdem-v4"])
def test_one_seed_gives_the_same_games_after_the_first_too(name):
    first, again = (records(f"pettingzoo:classic/{name}", 200) for _ in range(2))
    assert first["terminated"].sum() >= 2
    assert first.tobytes() == again.tobytes()


def test_a_game_that_seeds_itself_at_every_reset_varies_and_repeats():
    class Dealing(Spaces):
        def reset(self, seed=None, options=None):
            self.shown = np.random.default_rng(seed).random(1, np.float32)
            return self.shown, {}

    first, again, other = (
        records(Dealing, 9, seed)["movers"]["player"]["obs"]["obs"].ravel() for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist()
    assert len({*first, *other}) == 20


def test_random_play_cannot_call_a_coin_that_the_game_deals_from_its_seed():
    class Coin(Spaces):
        def reset(self, seed=None, options=None):
            if seed is not None:
                self.rng = np.random.default_rng(seed)
            self.coin = self.rng.integers(2)
            return super().reset()

        def step(self, action):
            return self.shown, float(action == self.coin), True, False, {}

    games = RandomGames(lambda: opened(Coin), Findings())
    list(games.run())
    assert np.mean(games.returns) == pytest.approx(0.5, abs=0.1)
