"""Hints for the person, and who is winning.

Search needs a game that hides nothing. In any other, the network is shown only the person's own
observations, so its advice holds nothing that they could not know.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.policy import Policies, Policy
from sparring.core.text import amount
from sparring.play.live_game import LiveGame
from sparring.play.thinking import Thinking
from sparring.players import SearchPlayer

_OUTLOOK_SECONDS = 0.1
_EVEN = 0.15  # a smaller lead, in standard deviations of the return, is not called one


class Outlook(NamedTuple):
    text: str
    share: float | None  # from 0 to 1, with 0.5 for an even game; None if nobody can win


class Advice(NamedTuple):
    action: int
    outlook: Outlook | None


class Adviser:
    """Without `thinking` it does not search, and without `policies` it plays random games."""

    def __init__(self, policies: Policies | None = None, thinking: Thinking | None = None) -> None:
        self._policies, self._thinking = jax.device_put(policies), thinking
        self.restart()

    @property
    def gives_hints(self) -> bool:
        return bool(self._policies or self._thinking)

    def restart(self) -> None:
        self._memory: Any = None
        self._networks_advice: Advice | None = None

    def outlook(self, game: LiveGame) -> Outlook | None:
        """Call it once at each of the person's turns, which a network with memory must see."""
        if not self._policies:
            return None
        if self._thinking:
            return self._search(game, self._thinking.player(_OUTLOOK_SECONDS)).outlook
        self._networks_advice = self._ask_network(game)
        return self._networks_advice.outlook

    def hint(self, game: LiveGame) -> Advice | None:
        if self._thinking and game.allows(player := self._thinking.player()):
            return self._search(game, player)
        return self._networks_advice

    def _policy(self, game: LiveGame) -> Policy | None:
        return (self._policies or {}).get(game.spec.role_of(game.person or 0).name)

    def _search(self, game: LiveGame, player: SearchPlayer) -> Advice:
        found, seat = game.analyse(player), game.person or 0
        returns = game.returns + found.values[0]
        others = [returns[list(side)].mean() for side in game.spec.sides if seat not in side]
        own = next(returns[list(side)].mean() for side in game.spec.sides if seat in side)
        lead = float(own - max(others)) / 2 if game.spec.is_scored else None
        if lead is not None and found.is_proven[0]:
            result = int(np.sign(round(lead, 5))) + 1
            verdict = ("you lose", "it is a draw", "you win")[result]
            return Advice(int(found.action[0]), Outlook(f"With best play, {verdict}.", result / 2))
        expected = f"You can expect a return of {amount(float(returns[seat]))}."
        return Advice(int(found.action[0]), _outlook(expected, lead, self._policy(game)))

    def _ask_network(self, game: LiveGame) -> Advice:
        policy, seat = self._policy(game), game.person or 0
        assert policy
        if self._memory is None:
            self._memory = np.zeros((1, policy.memory_size), np.float32)
        actions = list(game.legal_moves())
        legal = np.isin(np.arange(game.spec.role_of(seat).action.choices), actions)
        outputs = _evaluate(policy, self._memory, game.observation(seat), legal)
        self._memory, log_probs, value = jax.device_get(outputs)
        best = actions[log_probs[actions].argmax()]
        if not (policy.value and np.isfinite(value[0])):
            return Advice(best, None)
        # Other seats' values are secret. So par is 0, or training's mean return if that is far off.
        mean, deviation = float(policy.value.shift), float(policy.value.scale)
        par = mean if abs(mean) > deviation / 2 else 0
        lead = float(value[0]) - par if game.spec.is_scored else None
        expected = f"You can expect a return of {amount(float(value[0]))} from here on."
        return Advice(best, _outlook(expected, lead, policy))


def _outlook(expected: str, lead: float | None, policy: Policy | None) -> Outlook:
    if lead is None:
        return Outlook(expected, None)
    lead /= float(policy.value.scale if policy and policy.value else 0) or 1
    standing = "You are ahead" if lead > 0 else "You are behind"
    standing = "It is about even" if abs(lead) < _EVEN else standing
    return Outlook(f"{standing}. {expected}", 0.5 + 0.5 * math.tanh(0.7 * lead))


@jax.jit
def _evaluate(policy: Policy, memory: Any, obs: Any, legal: Any) -> Any:
    rows = jax.tree.map(lambda leaf: jnp.expand_dims(leaf, 0), (obs, legal))
    memory, distribution, value = policy.evaluate(memory, *rows)
    return memory, distribution.log_probs[0][0], value
