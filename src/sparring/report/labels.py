"""Names that are short enough for a chart, and still tell players apart."""

import re
from collections import Counter
from collections.abc import Sequence

from sparring.core.text import printable
from sparring.report.participants import Participant
from sparring.report.records import RunRecord

_LONGEST = 18


def shortened(names: Sequence[str]) -> list[str]:
    """A long name loses the words that it shares with all other long ones, and then its middle."""
    names = list(map(printable, names))
    long = {name: re.split(r"(?<=[\W_])", name) for name in names if len(name) > _LONGEST}
    start = _shared(list(long.values()))
    end = _shared([words[start:][::-1] for words in long.values()])
    cut = {
        name: "…" * bool(start) + own + "…" * bool(end)
        for name, words in long.items()
        if (own := "".join(words[start : len(words) - end]).rstrip("-_ "))
    }
    labels = [_without_middle(cut.get(name, name)) for name in names]
    counts = Counter(labels)
    return [f"{each} ({at})" if counts[each] > 1 else each for at, each in enumerate(labels, 1)]


def player_labels(runs: Sequence[RunRecord], participants: Sequence[Participant]) -> list[str]:
    of_run = shortened([run.label for run in runs])
    anchors = iter(shortened([each.label for each in participants if each.run is None]))

    def label(player: Participant) -> str:
        if player.run is None:
            return next(anchors)
        whole = runs[player.run].label
        return player.label.replace(whole, of_run[player.run], 1) if runs[1:] else player.label

    return list(map(label, participants))


def _shared(lists: list[list[str]]) -> int:
    """How many first words they all have in common."""
    columns = list(zip(*lists, strict=False))
    return next((at for at, words in enumerate(columns) if len(set(words)) > 1), len(columns))


def _without_middle(name: str) -> str:
    half = _LONGEST // 2
    return name if len(name) <= _LONGEST else f"{name[: half - 1]}…{name[-half:]}"
