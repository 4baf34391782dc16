"""Tree search, guided by a network or by random games."""

from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from sparring.agents.mixture import is_mixture
from sparring.agents.weights import Arrays, PolicySpec, require_value
from sparring.core.errors import UsageError
from sparring.nets.distributions import Action
from sparring.players.contract import Memory, Player, Probabilities, View
from sparring.players.network import NetworkPlayer
from sparring.search.contract import Analysis, Evaluator, Simulator, most_actions
from sparring.search.evaluators import NetworkEvaluator, RolloutEvaluator
from sparring.search.run import search


class SearchPlayer(Player):
    """Stops after `simulations` or `seconds`, or as soon as the result is proven."""

    plans: ClassVar[bool] = True

    network: NetworkPlayer | None  # with its value; None plays random games instead
    simulations: int
    seconds: float | None = None

    @classmethod
    def of(
        cls,
        policy_spec: PolicySpec,
        weights: Arrays,
        simulations: int,
        seconds: float | None = None,
        name: object = "This agent",
    ) -> Self:
        if is_mixture(weights):
            raise UsageError(f"{name} is a mixture, which cannot search. Use DIR or DIR@ID.")
        if policy_spec.network.memory != "none":
            raise UsageError(
                f"{name} has a memory, which search cannot follow for its opponents. Train it with "
                "network.memory=none: a game of perfect information needs none."
            )
        require_value(weights, name)
        network = NetworkPlayer(policy_spec, policy_spec.policies(weights), np.float32(0))
        return cls(network, simulations, seconds)

    @property
    def deterministic(self) -> bool:
        return self.network is not None

    @property
    def cost(self) -> int:
        return int(self.simulations)

    def snapshot(self) -> tuple[PolicySpec, Arrays] | None:
        return self.network.snapshot() if self.network else None

    def search(
        self, simulator: Simulator, games: Int[np.ndarray, " rows"], rng: np.random.Generator
    ) -> Analysis:
        evaluator: Evaluator = RolloutEvaluator(simulator, rng)
        if self.network:
            evaluator = NetworkEvaluator(self.network.policies, simulator)
        seconds = None if self.seconds is None else float(self.seconds)
        return search(simulator, evaluator, games, int(self.simulations), rng, seconds)

    def plan(
        self, simulator: Simulator, moving: Bool[np.ndarray, " games"], rng: np.random.Generator
    ) -> Player:
        action = np.zeros(len(moving), np.int32)
        shares = np.zeros((len(moving), most_actions(simulator.spec)), np.float32)
        if moving.any():
            found = self.search(simulator, np.flatnonzero(moving), rng)
            action[moving], shares[moving] = found.action, found.shares
        return SearchedMoves(action, shares)

    def choose(self, memory: Memory, view: View, key: PRNGKeyArray) -> Any:
        raise TypeError("A SearchPlayer moves through the player that `plan` returns.")


class SearchedMoves(Player):
    """Plays what a search has just chosen in each game."""

    action: Int[Any, " games"]
    shares: Float[Any, "games actions"]  # of the root's visits

    def choose(
        self, memory: Memory, view: View, key: PRNGKeyArray
    ) -> tuple[Memory, Action, Probabilities]:
        choices = view.role.action.choices
        discrete = jnp.minimum(self.action, choices - 1)[:, None]  # in another role's rows
        return memory, Action(discrete, jnp.zeros((len(discrete), 0))), self.shares[:, :choices]
