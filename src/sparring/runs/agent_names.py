"""From the name of an agent to its weights. Nothing here runs code that a run names."""

import os
import re
import warnings
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter

from sparring.agents.mixture import is_mixture, mixed
from sparring.agents.saved import SavedAgent
from sparring.core.errors import SparringWarning, UsageError, command
from sparring.core.paths import user_path
from sparring.core.settings import Count
from sparring.core.spaces import EnvSpec
from sparring.envs.catalog import canonical_id
from sparring.envs.config import EnvConfig
from sparring.evaluation.expert import EXPERT
from sparring.league.archive import Archive
from sparring.league.index import index_path, read_index
from sparring.league.roster import Roster
from sparring.runs.folder import RunFolder
from sparring.runs.levels import LEVELS, are_made_from, read_level, renewal_command
from sparring.runs.worst_case import read_response
from sparring.search.run import require_simulations
from sparring.store.damage import reading
from sparring.store.documents import read_json

RANDOM = "random"
MIXTURE, RESPONSE = "mixture", "response"

_SEARCH = r"(.+)\+search(?::([^/@]*))?"


class SnapshotDetails(BaseModel, strict=True):
    """What readers use of a snapshot's metadata. An included agent has only a `source`."""

    member: Count | None = None
    round: Count | None = None
    steps: Count | None = None
    rating: float | None = None
    fitness: float | None = None
    source: str | None = None
    share: float | None = Field(default=None, gt=0, le=1)  # of the run's mixture


def is_of_main_agent(meta: Mapping[str, Any]) -> bool:
    """Whether a snapshot is not an included agent, a partner or an exploiter."""
    return meta.get("steps") is not None and not meta.keys() & {"partner", "exploiter"}


def names_bot(name: str | os.PathLike[str]) -> bool:
    """`module:name` or `file.py:name`, unless there is such a folder."""
    source, colon, function = os.fspath(name).rpartition(":")
    is_code = source.endswith(".py") or all(map(str.isidentifier, source.split(".")))
    return bool(colon) and is_code and function.isidentifier() and not user_path(name).exists()


def names_mcts(name: str) -> bool:
    """`mcts:N`, with any N that is not the name of a bot in a module called mcts."""
    return name.partition(":")[0] == "mcts" and not (names_bot(name) or user_path(name).exists())


def split_search(name: str) -> tuple[str, int | None]:
    """`mcts:N` as `mcts` and N, `AGENT+search:N` as AGENT and N, and any other with None."""
    found = re.fullmatch(r"(mcts):?(.*)" if names_mcts(name) else _SEARCH, name, re.DOTALL)
    if not found or user_path(name).is_dir():
        return name, None
    agent, count = found[1], found[2] or ""
    number = int(count) if count.isascii() and count.isdecimal() and len(count) < 20 else count
    example = "mcts:1000" if names_mcts(name) else f"{agent}+search:200"
    if not names_mcts(name) and not names_run(agent):
        raise UsageError(f"{name} is refused: only a trained agent can search. Try mcts:1000.")
    return agent, require_simulations(number, f"A search, as in {example},")


def searches(name: str) -> bool:
    return split_search(name)[1] is not None or names_expert(name)


def names_run(name: str) -> bool:
    return name != RANDOM and not names_bot(name) and not names_mcts(name)


def names_level(name: str) -> bool:
    return _split_at_sign(name)[1] in LEVELS or names_expert(name)


def names_expert(name: str) -> bool:
    return _split_at_sign(name)[1] == EXPERT


def names_by_seed(name: str) -> list[str]:
    """For a folder that `--seeds` made, the same name in each of its runs."""
    folder, _ = _split_at_sign(split_search(name)[0])
    root = RunFolder(user_path(folder))
    seeds = root.seeds() if folder and names_run(name) and not root.is_run else []
    return [f"{each.path}{name.removeprefix(folder).removesuffix('@')}" for each in seeds] or [name]


def split_name(name: str | os.PathLike[str]) -> tuple[RunFolder, str | None]:
    """`DIR` or `DIR@WHICH`, with or without search."""
    folder, which = _split_at_sign(split_search(os.fspath(name))[0])
    if names_mcts(os.fspath(name)):
        raise UsageError(f"{name} has no network, and a trained agent is needed here.")
    if names_bot(name):
        raise UsageError(f"{name} names a scripted bot, and a trained agent is needed here.")
    run = RunFolder(user_path(folder))
    run.require_run()
    return run, which or None


def published_roster(folder: RunFolder) -> Roster:
    """The league as of the run's latest checkpoint."""
    if not index_path(folder.league).exists() and not folder.summary.exists():
        raise UsageError(f"{folder.path} has no agent yet. Run: {command('resume', folder.path)}")
    roster = read_index(folder.league)[0]
    with reading(index_path(folder.league)):
        for snapshot in roster.ids:
            SnapshotDetails.model_validate(roster.meta(snapshot))
    return roster


def champion_of(folder: RunFolder) -> int | None:
    """None while the run is unfinished."""
    if folder.latest.exists():
        return None
    published_roster(folder)
    with reading(folder.summary):
        return TypeAdapter(Count).validate_python(read_json(folder.summary, "summary")["champion"])


def mixture_shares(name: str | os.PathLike[str]) -> dict[str, float]:
    """The snapshots of `DIR@mixture`, by name. Empty for any other agent."""
    folder, which = split_name(name)
    if which != MIXTURE:
        return {}
    if champion_of(folder) is None:
        raise UsageError(
            f"{folder.path} has no mixture until it finishes: {command('resume', folder.path)}"
        )
    roster = published_roster(folder)
    shares = {f"{folder.path}@{each}": roster.meta(each).get("share") for each in roster.ids}
    if not any(shares.values()):
        raise UsageError(
            f"{folder.path} has no mixture. Only a competitive run has one, and an older run gets "
            f"it by training on: {command('resume', folder.path, '--steps', '100k')}"
        )
    return {each: share for each, share in shares.items() if share}


def read_agents(name: str | os.PathLike[str]) -> dict[str, SavedAgent]:
    """By name: one agent, or with `DIR@all` every snapshot."""
    folder, which = split_name(name)
    if split_search(os.fspath(name))[1]:
        raise UsageError(
            f"{name} searches, and only its network can be used here. Name it as "
            f"{split_search(os.fspath(name))[0]}. Search works in eval, eval.against and play, "
            "and in Python as agent.search(states)."
        )
    archive = Archive(folder.league, cache=0)
    if which is None:
        return {os.fspath(name): _best_agent(folder)}
    if which in (*LEVELS, EXPERT):
        level = read_level(folder, which)[0]
        warn_of_outdated_levels(folder)
        return {os.fspath(name): level}
    if which == RESPONSE:
        return {os.fspath(name): read_response(folder)}
    if shares := mixture_shares(name):
        agents = list(map(read_agent, shares))
        weights = mixed([each.weights for each in agents], list(shares.values()))
        return {os.fspath(name): agents[0]._replace(weights=weights)}
    roster = published_roster(folder)
    ids = roster.ids
    if which != "all":
        if not which.isdecimal() or len(which) > 18 or int(which) not in ids:
            raise UsageError(
                f"{folder.path} has no snapshot {which!r}. "
                f"`{command('snapshots', folder.path)}` lists those that it keeps. "
                f"Other names are {', '.join([*LEVELS, EXPERT, MIXTURE])} and {RESPONSE}."
            )
        ids = [int(which)]
    sources = {each: roster.meta(each).get("source") or "" for each in ids}
    ids = [each for each in ids if not names_bot(sources[each])]
    if not ids:
        raise UsageError(f"{name} is a scripted bot. Name it as {', '.join(sources.values())}.")
    return {f"{folder.path}@{each}": SavedAgent.read(archive.path(each)) for each in ids}


def read_agent(
    name: str | os.PathLike[str], spec: EnvSpec | None = None, *, mixtures: bool = False
) -> SavedAgent:
    """One agent, which must fit `spec` if that is given. Unless `mixtures`, it is one network."""
    if split_name(name)[1] == "all":
        raise UsageError(f"{name} names many agents, and one is needed here. Use DIR or DIR@ID.")
    (agent,) = read_agents(name).values()
    if is_mixture(agent.weights) and not mixtures:
        folder = split_name(name)[0]
        champion = champion_of(folder)
        meta = published_roster(folder).meta(champion) if champion is not None else {}
        what = "this mixture distilled" if meta.get("distilled") else "its best snapshot"
        raise UsageError(
            f"{name} draws among several networks, and one is needed here. Use {folder.path}, "
            f"which is {what}, or {folder.path}@ID."
        )
    if spec is not None:
        require_fit(agent, spec, name)
    return agent


def outdated_levels_warning(folder: RunFolder) -> str | None:
    """If the run has levels, and its best agent is no longer the one that they were made from."""
    try:
        if not folder.levels.exists() or are_made_from(folder, _best_agent(folder)):
            return None
    except UsageError:  # levels can be shipped without the league, and then nothing is newer
        return None
    return (
        f"The levels of {folder.path} are out of date: it has trained on since they were measured, "
        f"and they still play as they did then. To renew them, run: {renewal_command(folder)}"
    )


def warn_of_outdated_levels(folder: RunFolder) -> None:
    if message := outdated_levels_warning(folder):
        warnings.warn(message, SparringWarning, stacklevel=2)


def game_title(config: EnvConfig) -> str:
    """The same for two runs of one game, however it was spelt."""
    name = canonical_id(config.id)
    return f"{name} with {dict(sorted(config.kwargs.items()))}" if config.kwargs else name


def require_fit(agent: SavedAgent, spec: EnvSpec, name: object) -> None:
    if agent.policy_spec.spec.has_spaces_of(spec):
        return
    theirs, ours = _spaces(agent.policy_spec.spec), _spaces(spec)
    difference = f"it has {theirs}, and this game has {ours}"
    if theirs == ours:
        difference = "its actions were in another order, or its spaces had other types or bounds"
    raise UsageError(
        f"{name} was trained on another game: {difference}. After a change of rules, "
        "`sparring train --init-from` can carry it over."
    )


def _best_agent(folder: RunFolder) -> SavedAgent:
    champion = champion_of(folder)
    archive = Archive(folder.league, cache=0)
    return SavedAgent.read(folder.latest if champion is None else archive.path(champion))


def _split_at_sign(name: str) -> tuple[str, str]:
    """A folder's own name may hold an @."""
    folder, at, which = name.rpartition("@")
    if not at or user_path(name).is_dir() or os.sep in which or "/" in which:
        return name, ""
    return folder, which


def _spaces(spec: EnvSpec) -> str:
    return "; ".join(
        f"{len(role.seats)} seats that see "
        f"{', '.join(f'{one.name} {one.shape}' for one in role.observation)} "
        f"and choose among {role.action.choices or 'continuous'} actions"
        for role in spec.roles
    )
