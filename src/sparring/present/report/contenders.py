"""Who plays in a report's tournament."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import numpy as np

from sparring.agents.saved import SavedAgent
from sparring.agents.weights import unnest
from sparring.core.errors import DamagedFileError, UsageError
from sparring.envs.host.bots import Bot
from sparring.judge.arena import Player
from sparring.league.archive import Archive
from sparring.present.report.records import RunRecord
from sparring.store.damage import reading
from sparring.store.tensors import read_meta, read_tensors
from sparring.training.examiner import stored_rivals, untrained
from sparring.training.names import RANDOM, names_run

MOST_ANCHORS = 8

Note = Callable[[str], None]


class Contender(NamedTuple):
    name: str  # an AGENT, as commands take it
    label: str
    part: Literal["anchor", "snapshot", "champion", "latest"]
    player: Player
    run: int | None = None  # its place among the report's runs
    id: int | None = None
    steps: int | None = None
    member: int | None = None

    @property
    def leads_run(self) -> bool:
        return self.part in ("champion", "latest")


def anchors(runs: Sequence[RunRecord], note: Note) -> list[Contender]:
    """`random`, then the runs' own copies of `eval.against` and `league.include`."""
    players = {RANDOM: untrained(RANDOM)}
    for run in runs:
        if set(run.evaluation.against) - players.keys():
            with _left_out(f"eval.against of {run.folder.path}", note):
                players |= {name: one for name, one in _rivals(run).items() if name not in players}
    waiting = {
        name: (run, snapshot)
        for run in runs
        for snapshot, name in run.included.items()
        if name not in players
    }
    names = [*players, *waiting]
    if len(names) > MOST_ANCHORS:
        note(f"Only the first {MOST_ANCHORS} of {len(names)} anchors play.")
    found = []
    for name in names[:MOST_ANCHORS]:
        with _left_out(name, note):
            if name in waiting:
                players[name] = _snapshot(*waiting[name]) if names_run(name) else untrained(name)
            if players[name].bot:
                Bot(name)  # refuses one that is no longer there
            found.append(Contender(name, name, "anchor", players[name]))
    return found


def leader(runs: Sequence[RunRecord], place: int) -> Contender:
    """A run's champion, or while it is unfinished its best member at the last checkpoint."""
    run = runs[place]
    if run.champion is not None:
        return _contender(runs, place, run.champion)._replace(part="champion")
    meta = read_meta(run.folder.latest, "snapshot")
    player = Player(*SavedAgent.read(run.folder.latest)[:2], run.evaluation.temperature)
    label = run.label if len(runs) > 1 else "latest"
    name = str(run.folder.path)
    return Contender(name, label, "latest", player, place, None, meta["steps"], meta["member"])


def history(runs: Sequence[RunRecord], best: Contender, count: int, note: Note) -> list[Contender]:
    """`best`, and up to `count` snapshots spread over the rest of its run, in order of steps."""
    assert best.run is not None
    roster = runs[best.run].roster
    metas = {each: roster.meta(each) for each in roster.ids}
    own = [
        each
        for each, meta in metas.items()
        if meta["steps"] not in (None, best.steps) and "partner" not in meta
    ]
    # Of the members that were saved together, the fittest.
    own.sort(key=lambda each: (metas[each]["steps"], metas[each].get("fitness") or 0))
    moments = list({metas[each]["steps"]: each for each in own}.values())
    chosen = [best]
    places = np.linspace(0, len(moments), min(count, len(moments)), endpoint=False)
    for place in places.astype(int):
        with _left_out(f"Snapshot {moments[place]}", note):  # a live run may have just evicted it
            chosen.append(_contender(runs, best.run, moments[place]))
    return sorted(chosen, key=lambda each: each.steps or 0)


def _contender(runs: Sequence[RunRecord], place: int, snapshot: int) -> Contender:
    run = runs[place]
    meta, name = run.roster.meta(snapshot), f"{run.folder.path}@{snapshot}"
    label = f"{run.label if len(runs) > 1 else ''}@{snapshot}"
    player = _snapshot(run, snapshot)
    return Contender(
        name, label, "snapshot", player, place, snapshot, meta["steps"], meta["member"]
    )


def _snapshot(run: RunRecord, snapshot: int) -> Player:
    saved = SavedAgent.read(Archive(run.folder.league, cache=0).path(snapshot))
    return Player(saved.blueprint, saved.weights, run.evaluation.temperature)


def _rivals(run: RunRecord) -> dict[str, Player]:
    if not any(map(names_run, run.evaluation.against)):
        return {name: untrained(name) for name in run.evaluation.against}
    path = max(run.folder.checkpoints.glob("round-*.safetensors"), default=None)
    if path is None:
        raise DamagedFileError(f"{run.folder.checkpoints} holds no checkpoint.")
    arrays, meta = read_tensors(path, "checkpoint")
    with reading(path):
        temperature = run.evaluation.temperature
        return stored_rivals(unnest(arrays, "evaluation"), meta["evaluation"], temperature)


@contextmanager
def _left_out(what: str, note: Note) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        note(f"{what} is left out: {error}")
