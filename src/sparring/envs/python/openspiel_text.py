"""OpenSpiel's poker and dice in words. A seat's text has others' cards only at a showdown."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_RANKS = "23456789TJQKA"
_FOLD = 0  # in Leduc and universal poker
_ALSO_OPEN = ("hanabi", "liars_dice", "liars_dice_ir", "tiny_hanabi")


class Hand(NamedTuple):
    """A hand of poker, with every seat's cards."""

    cards: Sequence[str]
    public: str | None  # None in a game without public cards
    chips: Sequence[int]  # in the pot, by seat
    folded: Sequence[int]


def has_public_moves(about: Any) -> bool:
    """OpenSpiel says whether a game hides anything, but not whether that includes the moves."""
    return not hides_state(about) or about.short_name in (*_POKER, *_ALSO_OPEN)


def hides_state(about: Any) -> bool:
    return about.information.name == "IMPERFECT_INFORMATION"


def state_text(about: Any, state: Any, seat: int) -> str | None:
    if about.short_name in _POKER:
        return _hand_text(_POKER[about.short_name](state), seat)
    if about.short_name == "liars_dice":
        bid = state.information_state_string(seat).removesuffix(" Liar").split()[1:][-1:]
        last = "Last bid: {} showing {}.".format(*bid[0].split("-")) if bid else "No bid yet."
        return f"Your dice: {_dice(state, seat)}\n{last} The highest face is wild."
    if about.information.name == "PERFECT_INFORMATION":
        return str(state)
    if about.provides_information_state_string:
        return state.information_state_string(seat)
    return state.observation_string(seat) if about.provides_observation_string else None


def move_text(about: Any, state: Any, seat: int, action: int) -> str:
    name = state.action_to_string(seat, action)
    if about.short_name == "kuhn_poker" and max(_kuhn(state).chips) > 1:
        return f"{name} ({('fold', 'call')[action]})"
    return name.rpartition("move=")[2] if about.short_name == "universal_poker" else name


def chance_text(name: str) -> str:
    """From OpenSpiel's name for an outcome."""
    if dice := re.fullmatch(r"chance outcome \d+ (.*)\(roll: (\d+)\)", name):
        return f"{dice[1]}Roll {' and '.join(dice[2])}"
    return name.removeprefix("(").removesuffix(")") if name.startswith("(") else name


def end_text(about: Any, state: Any, seat: int) -> str | None:
    if about.short_name == "go":
        return f"White adds a komi of {state.get_game().get_parameters()['komi']:g}."
    seats = range(state.num_players())
    if about.short_name == "liars_dice":
        shown = ", ".join(f"{_has(each, seat)} {_dice(state, each)}" for each in seats)
        return f"The dice are shown: {shown}."
    if about.short_name not in _POKER:
        return None
    hand = _POKER[about.short_name](state)
    left = [each for each in seats if each not in hand.folded]
    if len(left) == 1:
        return "You folded." if seat in hand.folded else "Nobody called your bet."
    return f"Showdown: {', '.join(f'{_has(each, seat)} {hand.cards[each]}' for each in left)}."


def _has(seat: int, viewer: int) -> str:
    return "you have" if seat == viewer else f"seat {seat} has"


def _hand_text(hand: Hand, seat: int) -> str:
    def share(each: int) -> str:
        who = "you" if each == seat else f"seat {each}"
        return f"{hand.chips[each]} from {who}{' (folded)' * (each in hand.folded)}"

    lines = [f"Your card{'s' * (' ' in hand.cards[seat])}: {hand.cards[seat]}"]
    if hand.public is not None:
        lines.append(f"Public card{'s' * (' ' in hand.public)}: {hand.public or 'not dealt yet'}")
    shares = ", ".join(map(share, range(len(hand.chips))))
    return "\n".join([*lines, f"Pot: {sum(hand.chips)} ({shares})"])


def _kuhn(state: Any) -> Hand:
    seats = state.num_players()
    chips, folded = [1] * seats, []
    for seat, action in _moves(state):
        chips[seat] += action
        if chips[seat] < max(chips):
            folded.append(seat)
    return Hand([_ranks(seats)[card] for card in state.history()[:seats]], None, chips, folded)


def _leduc(state: Any) -> Hand:
    suits = 1 if state.get_game().get_parameters()["suit_isomorphism"] else 2
    *cards, public = (
        _ranks(state.num_players())[card // suits] if card >= 0 else ""
        for card in (*state.get_private_cards(), state.public_card())
    )
    # These have each move as it was played, which `action_mapping` may have changed.
    played = zip(_moves(state), state.round1() + state.round2(), strict=True)
    folded = [seat for (seat, _), action in played if action == _FOLD]
    return Hand(cards, public, _numbers(state.observation_string(0), "Ante"), folded)


def _universal(state: Any) -> Hand:
    def cards(seat: int, name: str) -> str:
        return " ".join(re.findall("..", _entry(state.information_state_string(seat), name)))

    return Hand(
        [cards(seat, "Private") for seat in range(state.num_players())],
        cards(0, "Public"),
        _numbers(state.observation_string(0), "PlayerContribution"),
        [seat for seat, action in _moves(state) if action == _FOLD],
    )


def _dice(state: Any, seat: int) -> str:
    """Each seat in turn rolls all of its own."""
    given = state.get_game().get_parameters()
    counts = [given.get(f"numdice{each}", given["numdice"]) for each in range(seat + 1)]
    return " ".join(str(face + 1) for face in state.history()[sum(counts[:-1]) : sum(counts)])


def _moves(state: Any) -> list[tuple[int, int]]:
    return [(each.player, each.action) for each in state.full_history() if each.player >= 0]


def _ranks(seats: int) -> str:
    """The deck has one more rank than there are seats."""
    return "JQK" if seats == 2 else _RANKS[-seats - 1 :]


def _entry(text: str, name: str) -> str:
    return text.partition(f"[{name}: ")[2].partition("]")[0]


def _numbers(text: str, name: str) -> list[int]:
    return list(map(int, _entry(text, name).split()))


_POKER: dict[str, Callable[[Any], Hand]] = {
    "kuhn_poker": _kuhn,
    "leduc_poker": _leduc,
    "universal_poker": _universal,
}
