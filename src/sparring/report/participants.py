"""Who plays in a report's tournament."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from sparring.agents.saved import SavedAgent
from sparring.agents.weights import unnest
from sparring.config.relocation import relocated
from sparring.core.errors import DamagedFileError, UsageError
from sparring.core.settings import Count
from sparring.envs.workers.bots import Bot
from sparring.evaluation.ladder import ANCHORS
from sparring.evaluation.pairings import spread
from sparring.league.archive import Archive
from sparring.players import NetworkPlayer, Player
from sparring.report.records import Line, RunRecord
from sparring.runs.agent_names import RANDOM, is_of_main_agent, names_run
from sparring.runs.checkpoints import read_checkpoint
from sparring.runs.folder import CHECKPOINT_FILE
from sparring.runs.players import stored_rivals, trained, untrained
from sparring.store.atomic import files_named
from sparring.store.damage import reading
from sparring.store.documents import read_json

_MAX_ANCHORS = 8

Note = Callable[[str], None]
Part = Literal["anchor", "snapshot", "champion", "latest"]


class Participant(NamedTuple):
    name: str  # an AGENT, as commands take it
    label: str
    part: Part
    player: Player
    run: int | None = None  # its index among the report's runs
    id: int | None = None
    steps: int | None = None

    @property
    def leads_run(self) -> bool:
        return self.part in ("champion", "latest")


def anchors(runs: Sequence[RunRecord], temperature: float, note: Note) -> list[Participant]:
    """`random`, then the runs' own copies of `eval.against` and `league.include`."""
    players = {RANDOM: untrained(RANDOM)}
    for run in runs:
        if set(run.evaluation.against) - players.keys():
            with _skip_on_error(f"eval.against of {run.folder.path}", note):
                rivals = _rivals(run, temperature)
                players |= {name: one for name, one in rivals.items() if name not in players}
    waiting = {
        name: (run, snapshot)
        for run in runs
        for snapshot, name in run.included.items()
        if name not in players
    }
    names = [*players, *waiting]
    if len(names) > _MAX_ANCHORS:
        note(f"Only the first {_MAX_ANCHORS} of {len(names)} anchors play.")
    found = []
    for name in names[:_MAX_ANCHORS]:
        with _skip_on_error(name, note):
            if name in waiting:
                players[name] = (
                    _snapshot(*waiting[name], temperature) if names_run(name) else untrained(name)
                )
            for bot in players[name].bots:
                Bot(bot)  # raises if its code is no longer there
            found.append(Participant(name, name, "anchor", players[name]))
    return found


def history(
    runs: Sequence[RunRecord], index: int, count: int, temperature: float, note: Note
) -> list[Participant]:
    """A run's best agent, and then up to `count` snapshots spread over the rest of the run."""
    run = runs[index]
    prefix = run.label if len(runs) > 1 else ""

    def participant(snapshot: int | None, part: Part, player: Player, meta: Line) -> Participant:
        which = "" if snapshot is None else f"@{snapshot}"
        name, label = f"{run.folder.path}{which}", f"{prefix}{which}" or part
        return Participant(name, label, part, player, index, snapshot, meta["steps"])

    best = NetworkPlayer.of(run.best.policy_spec, run.best.weights, temperature)
    part: Part = "latest" if run.champion is None else "champion"
    chosen = [participant(run.champion, part, best, run.best_details)]
    metas = {each: run.roster.meta(each) for each in run.roster.ids}
    own = [
        each
        for each, meta in metas.items()
        if is_of_main_agent(meta) and meta["steps"] != chosen[0].steps
    ]
    # Of the members that were saved together, the fittest.
    own.sort(key=lambda each: (metas[each]["steps"], metas[each].get("fitness") or 0))
    by_steps = {metas[each]["steps"]: each for each in own}
    for each in map(
        by_steps.__getitem__, snapshot_steps(list(by_steps), _anchor_steps(run), count)
    ):
        # A run that is still training may evict a snapshot meanwhile, which needs no note.
        with _skip_on_error(f"Snapshot {each}", note if part == "champion" else lambda _: None):
            chosen.append(
                participant(each, "snapshot", _snapshot(run, each, temperature), metas[each])
            )
    return chosen


def snapshot_steps(kept: list[int], anchor_steps: Sequence[int], count: int) -> list[int]:
    """Up to `count` of the `kept`, training's anchors first: ratings depend on who takes part."""
    if not kept or not 0 < len(anchor_steps) <= count:
        return spread(kept, count)
    nearest = {min(kept, key=lambda steps: abs(steps - each)) for each in anchor_steps}
    rest = [steps for steps in kept if steps not in nearest]
    return sorted([*nearest, *spread(rest, min(count, ANCHORS) - len(nearest))])


def _anchor_steps(run: RunRecord) -> list[int]:
    if run.champion is None:
        return []
    with reading(run.folder.summary):
        stored = read_json(run.folder.summary, "summary").get("anchor_steps", [])
        return TypeAdapter(list[Count]).validate_python(stored)


def _snapshot(run: RunRecord, snapshot: int, temperature: float) -> Player:
    saved = SavedAgent.read(Archive(run.folder.league, cache=0).path(snapshot))
    saved = saved.with_network(run.best.policy_spec.network.kind)
    name = run.included.get(snapshot, "")
    return trained(name, saved.policy_spec, saved.weights, temperature)


def _rivals(run: RunRecord, temperature: float) -> dict[str, Player]:
    if not any(map(names_run, run.evaluation.against)):
        return {name: untrained(name) for name in run.evaluation.against}
    path = max(files_named(run.folder.checkpoints, CHECKPOINT_FILE), default=None)
    if path is None:
        raise DamagedFileError(f"{run.folder.checkpoints} holds no checkpoint.")
    _, arrays, meta = read_checkpoint(path)
    with reading(path):
        stored = unnest(arrays, "evaluation"), relocated(run.folder, meta["evaluation"])
        return stored_rivals(*stored, temperature, run.best.policy_spec.network.kind)


@contextmanager
def _skip_on_error(what: str, note: Note) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        note(f"{what} is left out: {error}")
