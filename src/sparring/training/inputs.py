"""The agents, functions and files that a config names, checked before anything is written."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sparring.agents.growth import grow
from sparring.agents.matching import MismatchError
from sparring.agents.saved import SavedAgent
from sparring.agents.weights import Arrays, PolicySpec
from sparring.config.defaults.named_agents import require_named_network
from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.players import Player
from sparring.runs.agent_names import (
    RANDOM,
    mixture_shares,
    names_run,
    read_agent,
    read_agents,
    require_fit,
)
from sparring.runs.players import network_name, trained, untrained
from sparring.training.device.member import learners_functions
from sparring.training.replay_from import read_experience


class Included(NamedTuple):
    agents: dict[str, Arrays]
    mixtures: list[dict[str, float]]  # each one's agents, with their shares


class RunInputs(NamedTuple):
    start: Arrays  # empty: fresh weights
    included: Included
    rivals: dict[str, Player]
    experience: Arrays  # what the replays start with

    @classmethod
    def read(
        cls, config: RunConfig, policy_spec: PolicySpec, note: Callable[[str], None]
    ) -> "RunInputs":
        start = _starting_weights(config.init_from, policy_spec, note) if config.init_from else {}
        included = read_included(config.league.include, policy_spec)
        if (count := len(included.agents)) >= config.league.capacity + config.league.frozen:
            raise UsageError(
                f"league.include names {count} agents, which are never evicted, and "
                f"league.capacity is {config.league.capacity}. Raise it above {count}."
            )
        rivals: dict[str, Player] = {}
        for name in config.eval.against:
            network = network_name(name, policy_spec.spec)
            if names_run(name):
                rival = read_agent(network, policy_spec.spec, mixtures=True)
                rival = _playable(network, rival, policy_spec)
                rivals[name] = trained(name, *rival[:2], config.eval.temperature)
            else:
                rivals[name] = untrained(name)
        config.learner.check_functions(learners_functions(config), policy_spec.spec)
        return cls(start, included, rivals, read_experience(config, policy_spec))


def read_included(names: Sequence[str], policy_spec: PolicySpec) -> Included:
    included = Included({}, [])
    for name in names:
        if not names_run(name):  # a bot's weights only hold its place
            included.agents[name] = policy_spec.zeros()
            continue
        if shares := mixture_shares(name):
            included.mixtures.append(shares)
        agents = {each: read_agent(each) for each in shares} or read_agents(name)
        for each, agent in agents.items():
            require_fit(agent, policy_spec.spec, each)
            theirs = _playable(each, agent, policy_spec).policy_spec
            _require_same_policy(f"league.include: {each}", theirs, policy_spec)
            included.agents[each] = agent.weights
    return included


def _playable(name: str, agent: SavedAgent, ours: PolicySpec) -> SavedAgent:
    require_named_network(name, agent.policy_spec.network, ours.network.kind)
    return agent.with_network(ours.network.kind)


def _require_same_policy(
    what: str, theirs: PolicySpec, ours: PolicySpec, *, trains: bool = False
) -> None:
    """Opponents are stacked with the learner's own snapshots, so their layers must be the same."""
    ignored = {"shared"}
    if not (trains and ours.network.symmetries):  # they act only on gradients
        ignored.add("symmetries")
    if ours.network.kind == "mlp":
        ignored |= {"channels", "kernel", "stride"}
    if ours.network.is_own:
        ignored |= {"hidden", "channels", "kernel", "stride", "activation", "keep_grid"}
    if not any(role.action.bounds for role in ours.spec.roles):
        ignored.add("squashed")
    settings = theirs.network.model_dump(mode="json", exclude=ignored)
    own = ours.network.model_dump(mode="json")
    changes = [f"network.{key}={value}" for key, value in settings.items() if value != own[key]]
    layouts = {grid.name: grid.channels_first for grid in ours.spec.grids}
    for their in theirs.spec.grids:
        if their.channels_first != layouts.get(their.name, their.channels_first):
            changes.append(f"env.channels_first={str(their.channels_first).lower()}")
    if changes:
        wanted = " ".join(change.replace(" ", "") for change in changes)
        raise UsageError(
            f"{what} has another network than this run. Leave it out, or set {wanted}."
        )


def _starting_weights(name: str, ours: PolicySpec, note: Callable[[str], None]) -> Arrays:
    if name == RANDOM:
        raise UsageError("A run starts from random weights unless init_from names an agent.")
    agent = _playable(name, read_agent(name), ours)
    network = agent.policy_spec.network_for(ours.spec)
    theirs = PolicySpec(spec=agent.policy_spec.spec, network=network)
    _require_same_policy(f"init_from: {name}", theirs, ours, trains=True)
    if theirs.spec.has_spaces_of(ours.spec):
        return agent.weights
    try:
        weights, lines = grow(agent.weights, theirs, ours)
    except MismatchError as reason:
        raise UsageError(
            f"init_from: {name} was trained on another game, and cannot be carried over: {reason}. "
            "Undo that change, or train without init_from."
        ) from None
    for line in (f"The game has grown since {name} was trained.", *lines):
        note(line)
    return weights
