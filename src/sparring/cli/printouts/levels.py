"""A run's levels as a table, and whether their confidence intervals tell them apart."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sparring.cli.printouts.eval import NET_RETURN_MEANING, score_meaning
from sparring.core.errors import command
from sparring.core.text import amount, column_table, counted, interval, number, score

_STRENGTH = {
    "score": "score against random",
    "net_return": "net return against random",
    "return": "mean return",
}


def level_lines(folder: Path, document: dict[str, Any]) -> list[str]:
    levels, measure = (
        [*document["levels"], *filter(None, [document["expert"]])],
        document["measure"],
    )
    show = _formatter(measure)
    step, ends = ("score", "ci95") if measure == "score" else ("lead", "lead_ci95")
    columns = {
        "agent": [f"{folder}@{each['level']}" for each in levels],
        "snapshot": [number(each["snapshot"], "d") for each in levels],
        "temperature": [f"{each['temperature']:.3g}" for each in levels],
        "mean return" if measure == "return" else "vs random": [
            show(each["strength"]) for each in levels
        ],
        "against": [each["against"] for each in levels],
        step: [show(each[step]) for each in levels],
        "95% interval": [interval(each[ends], show) for each in levels],
    }
    meaning = {
        "score": score_meaning(document["par"]),
        "net_return": NET_RETURN_MEANING,
        "return": "A lead is the gain in mean return over the level below",
    }[measure]
    title = f"{document['env']}, {counted(document['games'], 'game')} a match. {meaning}."
    return [
        title,
        *column_table(columns, left=(0, 4)),
        *_verdict(folder, document),
        _expert(document),
    ]


def _expert(document: dict[str, Any]) -> str:
    if not (expert := document["expert"]):
        return f"There is no expert level. {document['no_expert']}"
    lead = "" if expert["distinct"] else ", and is not clearly above hard"
    return (
        f"Expert searches {expert['simulations']} simulations a move. "
        f"It played {counted(expert['games'], 'game')}{lead}."
    )


def reach_text(measure: str, reach: Sequence[float]) -> str:
    low, high = reach
    if high <= low:
        return "The champion does no better than random play, so train it further."
    ends = interval(reach, _formatter(measure))
    return f"In this run, a level's {_STRENGTH[measure]} can range from about {ends}."


def _formatter(measure: str) -> Callable[[float | None], str]:
    return score if measure == "score" else amount


def _verdict(folder: Path, document: dict[str, Any]) -> list[str]:
    close = [
        f"{each['level']} is not clearly above {each['against']}"
        for each in document["levels"]
        if not each["distinct"]
    ]
    low, high = document["reach"]
    reach = reach_text(document["measure"], document["reach"])
    if high > low:
        example = _formatter(document["measure"])(low + (high - low) / 4).replace(",", "")
        reach += f" To choose, add --easy {example}, or --medium or --hard."
    if document["distinct"]:
        return ["; ".join(["The three levels are distinct", *close]) + ".", reach]
    return [
        f"Warning: this run does not give three distinct levels: {', and '.join(close)}.",
        reach,
        "They were saved anyway. More --games can confirm a small gap. For larger gaps, unless "
        "luck decides most games, train for longer and make the levels again:",
        f"  {command('resume', folder, '--minutes', '3')}",
    ]
