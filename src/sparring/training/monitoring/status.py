"""The text of a run's progress, which every display shares."""

import math
import os
from collections.abc import Mapping, Sequence

from sparring.core.references import name_in
from sparring.core.spaces import is_undeclared_board
from sparring.core.text import MISSING, amount, counted, duration, number, table
from sparring.evaluation.ladder import Strength
from sparring.nets.config import NetworkConfig
from sparring.training.monitoring.events import MemberStatus, Opening, Progress

_UNDECLARED = "If this game hides nothing from any seat, set env.perfect_information=true."


def opening_lines(opening: Opening) -> list[str]:
    config, spec, seeds = opening.config, opening.spec, len(opening.folders)
    game = [counted(spec.seats, "seat")]
    if spec.seats > 1:
        game.append(spec.kind)
    if spec.teams:
        game.append(f"teams {[list(team) for team in spec.teams]}")
    method = [f"{name_in(config.learner.kind)}, {_network(config.network)}"]
    if spec.seats > 1:
        method.append(f"sampler {name_in(config.league.sampler)}")
    method.append(counted(config.population.size, "member"))
    if config.population.evolve != "none":
        method[-1] += f" under {config.population.evolve}"
    if seeds > 1:
        method.append(f"{seeds} seeds")
    place = counted(opening.devices, f"{opening.platform} device")
    if opening.platform != "cpu":
        place += f" ({opening.device_kind})"
    if opening.machines > 1:
        place += f" of {opening.machines} machines"
    start = "Training" if opening.resumed_at is None else f"Resuming at step {opening.resumed_at:,}"
    return [
        f"{config.env.id} ({', '.join(game)}) on {place}: {', '.join(method)}",
        f"{start} in {os.path.commonpath(opening.folders)}; compiling...",
        *([_UNDECLARED] if is_undeclared_board(spec) and opening.resumed_at is None else []),
    ]


def pace(progress: Progress) -> str:
    return (
        f"{progress.steps:,} steps, {progress.steps_per_second:,.0f} steps/s, "
        f"{duration(progress.seconds_left)} left"
        + (
            ""
            if progress.trainee is None
            else f", training {progress.trainee_kind} {progress.trainee}"
        )
    )


def describe_strength(strength: Strength | None, against: Mapping[str, float | None] = {}) -> str:
    if strength is None:
        return "strength not measured"
    cut = counted(strength.cut, "game") + " cut"
    if strength.fitness is None:
        return f"strength not measured, as no game ended ({cut})"
    if strength.rating is None:
        parts = [f"mean return {amount(strength.fitness)}"]
    else:
        rating = show_rating(strength.rating, strength.rating_unit)
        if strength.rating_margin is not None:
            rating += f" ± {show_rating(strength.rating_margin, strength.rating_unit)}"
        parts = [f"rating {rating}" + " a game" * (strength.rating_unit == "return")]
        against = {"random": strength.vs_random, **against}
    results = (f"{_result(strength, each)} vs {name}" for name, each in against.items())
    return ", ".join([*parts, *results, *[cut] * bool(strength.cut)])


def show_rating(rating: float | None, unit: str | None) -> str:
    return amount(rating) if unit == "return" else number(rating, "z.0f")


def headline(members: Sequence[MemberStatus]) -> str:
    best = max(members, key=_merit)
    prefix = "best: " if len(members) > 1 and best.strength else ""
    age = f" ({counted(best.age, 'step')} ago)" if best.strength and best.age else ""
    return prefix + describe_strength(best.strength, best.against) + age


def member_table(
    members: Sequence[MemberStatus], scored: bool, height: int, width: int | None = None
) -> list[str]:
    """Best first, in at most `height` lines. One member with nothing searched needs no table."""
    if height < 3 or (len(members) == 1 and not members[0].settings):
        return []
    ranked = sorted(members, key=_merit, reverse=True)
    shown = ranked if len(ranked) < height else ranked[: height - 2]
    labels = [name for name in ("seed", "member") if len({getattr(m, name) for m in members}) > 1]
    # A narrow screen loses the last columns, so the setting that matters most comes first.
    searched = sorted(members[0].settings, key=lambda name: name != "lr")
    best = ranked[0].strength
    unit = best.rating_unit if best and scored else "return"
    header = [*labels, "rating" if scored else "return"]
    rows = [[*header, *(name.removesuffix("_weight") for name in searched)]]
    rows += [
        [
            *(getattr(member, name) for name in labels),
            show_rating(_merit(member), unit),
            *(_setting(member.settings.get(name)) for name in searched),
        ]
        for member in shown
    ]
    hidden = len(ranked) - len(shown)
    return table(rows, width=width) + ([f"and {hidden} more"] if hidden else [])


def _network(network: NetworkConfig) -> str:
    if network.is_own:
        return network.name
    layers = [network.channels, network.hidden] if network.kind == "cnn" else [network.hidden]
    return f"{network.kind} " + "+".join("x".join(map(str, widths)) for widths in layers)


def _merit(member: MemberStatus) -> float:
    return member.strength.merit if member.strength else -math.inf


def _result(strength: Strength, value: float | None) -> str:
    is_score = strength.rating is not None and strength.rating_unit != "return"
    return number(value, ".2f") if is_score else amount(value)


def _setting(value: float | None) -> str:
    """A discount differs from its neighbours only after the nines."""
    return MISSING if value is None else format(value, ".4g" if 0.9 < value < 1 else ".3g")
