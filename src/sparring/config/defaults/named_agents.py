"""Defaults that follow from the agents in `init_from` and `league.include`."""

from collections.abc import Callable, Sequence

from sparring.config.league import LeagueConfig
from sparring.config.reading import Layer, build, mapping_layer, read_value
from sparring.config.relocation import network_of
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.envs.boards import BoardFacts
from sparring.nets.config import NetworkConfig
from sparring.runs.agent_names import (
    RANDOM,
    mixture_shares,
    names_by_seed,
    names_run,
    published_roster,
    read_agent,
    split_name,
)

_INCLUDE = "league.include"


def included(layers: Sequence[Layer]) -> tuple[str, ...]:
    return read_value(tuple[str, ...], _INCLUDE, *layers, default=())


def expand_seed_folders(layers: Sequence[Layer]) -> Layer:
    """In `league.include`, a folder that `--seeds` made stands for each of its runs."""
    given = included(layers)
    names = tuple(name for each in given for name in names_by_seed(each))
    return Layer() if names == given else mapping_layer({_INCLUDE: names}, _INCLUDE)


def named_agent_defaults(
    layers: Sequence[Layer], spec: EnvSpec, board: Callable[[], BoardFacts], own_snapshots: int
) -> Layer:
    """Room in the league beside `own_snapshots`, and the first agent's network.

    An agent is read only if the user left the setting out, so a stored config does not need it.
    """

    def is_stated(key: str) -> bool:
        return any(layer.has(key) for layer in layers)

    runs = list(filter(names_run, included(layers)))
    derived: dict[str, object] = {}
    if not is_stated("league.capacity"):
        derived["league.capacity"] = own_snapshots + sum(len(_expand_all(name)) for name in runs)
    network = (f"network.{key}" for key in NetworkConfig.model_fields)
    if not all(map(is_stated, network)) and (first := first_agent(layers)):
        may_grow = first == read_value(str | None, "init_from", *layers)
        policy_spec = read_agent(first, None if may_grow else spec).policy_spec
        theirs = policy_spec.network_for(spec)
        # The rules may have changed, though the spaces have not.
        if theirs.symmetries and not {*theirs.symmetries} <= {*board().symmetries}:
            theirs = theirs.model_copy(update={"symmetries": ()})
        derived["network"] = theirs
        require_named_network(first, theirs, read_value(str, "network.kind", *layers, default=""))
    return mapping_layer(derived, "the defaults")


def including_more(stored: Layer, changes: Layer) -> Layer:
    """For `resume`: the agents in `changes` join those of the stored config.

    They get half of the league's games. A run of self-play has no league, so they get all of them.
    """
    if not (names := included([changes, expand_seed_folders([changes])])):
        return changes.without(_INCLUDE)
    league = build(LeagueConfig, stored.section("league"))
    room = sum(len(_expand_all(name)) if names_run(name) else 1 for name in names)
    more = {
        "include": [*league.include, *names],
        "capacity": league.capacity + room,
        "included_share": league.included_share or 0.5,
    }
    if not league.offered:
        more |= {"sampler": "uniform", "self_share": 0.5, "included_share": 1.0}
    added = mapping_layer({"league": more}, _INCLUDE)
    return Layer(changes.without(_INCLUDE).entries + added.entries)


def require_named_network(agent: str, theirs: NetworkConfig, kind: str) -> None:
    """A new run imports only code that its own config names, so it must name an agent's too."""
    if theirs.is_own and not kind.endswith(f":{theirs.name}"):
        raise UsageError(
            f"{agent} has its own network, {theirs.name}, and a new run imports only the code "
            f"that you name. Leave it out, or set network.kind={network_of(split_name(agent)[0])}."
        )


def first_agent(layers: Sequence[Layer]) -> str | None:
    """The trained agent that the run starts from, or else the first that it includes."""
    start = read_value(str | None, "init_from", *layers)
    if start not in (None, RANDOM):
        return start
    return next((_expand_all(name)[0] for name in included(layers) if names_run(name)), None)


def _expand_all(name: str) -> list[str]:
    """`DIR@all` and `DIR@mixture` as each `DIR@ID`."""
    folder, which = split_name(name)
    ids = published_roster(folder).ids if which == "all" else []
    return [f"{folder.path}@{each}" for each in ids] or list(mixture_shares(name)) or [name]
