"""Playing a PettingZoo game, in turns (AEC) or in parallel."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import GameError, UsageError
from sparring.core.spaces import EnvSpec
from sparring.envs.inference import roles_by_spaces
from sparring.envs.python.contract import SeatView, StepResult, Visibility
from sparring.envs.python.gym_spaces import SeatSpaces, copied
from sparring.envs.python.library import (
    LibraryGame,
    label,
    scalar,
    takes,
    text_picture,
    with_stated_information,
    wrong_results,
)
from sparring.envs.python.pettingzoo_text import board_text, end_text, move_text, visibility_of

_ALL = "__all__"  # RLlib's key for every agent


class _Game(LibraryGame):
    """Seats are places in `possible_agents`."""

    library = "PettingZoo"

    def __init__(self, env: Any, *, simultaneous: bool) -> None:
        self.env = env
        self._agents = list(getattr(env, "possible_agents", ()))
        self._seats = {agent: seat for seat, agent in enumerate(self._agents)}
        if not self._agents or len(self._seats) < len(self._agents):
            raise UsageError(
                f"The game's possible_agents is {self._agents}. Set it in __init__, to a list "
                "that names once each agent that can ever play."
            )
        self.names = [str(agent) for agent in self._agents]
        self.spaces = [
            SeatSpaces(env.observation_space(agent), env.action_space(agent), unwrap=True)
            for agent in self._agents
        ]
        roles = roles_by_spaces(self.names, [(own.observation, own.action) for own in self.spaces])
        self.spec = EnvSpec(roles=roles, simultaneous=simultaneous and len(self._agents) > 1)
        if len(self._agents) == 1:
            self.spec = self.spec.model_copy(update={"kind": "cooperative"})
        self.spec = with_stated_information(self.spec, env)
        # Seeding one of RLCard's games builds it anew, which takes longer than playing a hand.
        families = type(getattr(env, "unwrapped", env)).__mro__
        self.keeps_generator = any(base.__name__ == "RLCardBase" for base in families)
        ask = getattr(env, "action_masks", None)
        self._ask = ask if callable(ask) else None
        self._asks_by_agent = callable(ask) and bool(inspect.signature(ask).parameters)

    def library_text(self, seat: int) -> str | None:
        return board_text(self.env, seat) or text_picture(self.env)

    def action_name(self, seat: int, action: int) -> str:
        return move_text(self.env, seat, action) or label(self.spaces[seat], action)

    def visibility(self) -> Visibility:
        own, (public_moves, safe_render, _) = super().visibility(), visibility_of(self.env)
        return Visibility(public_moves, safe_render or own.safe_render, own.describes_moves)

    def end_reason(self, seat: int) -> str | None:
        return end_text(self.env)

    def close(self) -> None:
        self.env.close()

    def _seat(self, agent: Any) -> int:
        try:
            return self._seats[agent]
        except KeyError:
            raise GameError(
                f"The agent {agent!r} is not in possible_agents. List there every agent that can "
                "ever play."
            ) from None

    def _view(self, agent: Any, obs: Any, info: Any) -> SeatView:
        seat = self._seat(agent)
        ask = self._ask and functools.partial(self._mask, agent)
        return self.spaces[seat].view(seat, obs, info, ask)

    def _mask(self, agent: Any) -> Any:
        assert self._ask
        masks = self._ask(agent) if self._asks_by_agent else self._ask()
        return masks[agent] if isinstance(masks, dict) and agent in masks else masks

    def _alive(self, agents: Any) -> list[bool] | None:
        if len(agents) == len(self._agents):
            return None
        return [agent in agents for agent in self._agents]


class TurnGame(_Game):
    """Rewards come from `last()`, so a seat gets them at its next turn, or when it leaves."""

    def __init__(self, env: Any, is_built_in: bool = False) -> None:
        super().__init__(env, simultaneous=False)
        self._is_built_in = is_built_in
        self._bare = env.unwrapped
        self._can_skip_observing = env is self._bare and takes(env.last, ["observe"])
        self._reward: list[Any] | None = None  # since the last step's result

    def reset(self, seed: int | None) -> StepResult:
        self.env.reset(seed=seed)
        self._reward = None
        result = self._next_turn()
        self._reward = result.reward  # from before the first move
        return result._replace(reward=None) if self._reward else result

    def step(self, actions: Mapping[int, Any]) -> StepResult:
        self._move(actions)
        return self._next_turn()

    def begin_step(self, actions: Mapping[int, Any]) -> Callable[[], StepResult]:
        if not self._is_built_in:
            return super().begin_step(actions)
        self._move(actions)
        return self._next_turn

    def _move(self, actions: Mapping[int, Any]) -> None:
        (action,) = actions.values()
        env, before = self.env, list(self.env.agents)
        env.step(action)
        if env.agents != before:  # whoever the game itself took off the list gets no step(None)
            for agent in before:
                if agent not in env.agents:
                    paid = env._cumulative_rewards.get(agent, 0)
                    self._reward = self._with_reward(self._reward, agent, paid)

    def observe(self, seat: int) -> Any:
        return self.spaces[seat].view(seat, self.env.observe(self._agents[seat]), None).obs

    def _next_turn(self) -> StepResult:
        """Play the step(None) of each seat that is done, up to the next real move."""
        env, bare, reward, self._reward = self.env, self._bare, self._reward, None
        closed: list[Any] = []
        cut_off: dict[Any, SeatView] = {}
        due = None
        while agents := env.agents:
            agent = env.agent_selection
            if agent in closed:
                raise GameError(
                    f"{agent!r} is still to move after its final step(None). Begin step() with: "
                    "if the agent is terminated or truncated, return self._was_dead_step(action)."
                )
            out, cut = getattr(bare, "terminations", {}), getattr(bare, "truncations", {})
            if _ALL in out or _ALL in cut:
                _refuse_all(agent, out, cut)
            # A terminated seat needs no observation, unless a wrapper may keep it in the game.
            is_unseen = out.get(agent) and env is bare and self._can_skip_observing
            obs, paid, terminated, truncated, info = env.last(False) if is_unseen else env.last()
            if paid:
                reward = self._with_reward(reward, agent, paid)
            if not (terminated or truncated):
                self._movers, last = (self._view(agent, obs, info),), list(cut_off.values())
                return StepResult(self._movers, reward, False, False, self._alive(agents), last)
            if not terminated:
                cut_off[agent] = _final(self._view(agent, obs, info))
                due = getattr(bare, "_skip_agent_selection", None) if due is None else due
            closed.append(agent)
            env.step(None)
        self._movers = ()
        return self._ending(reward, closed, cut_off, due)

    def _ending(
        self, reward: list[Any] | None, closed: list[Any], cut_off: dict[Any, SeatView], due: Any
    ) -> StepResult:
        if not cut_off:
            return StepResult((), reward, True, False, self._alive(closed) if closed else None)
        view = cut_off.get(due) or next(iter(cut_off.values()))
        return StepResult((view,), reward, False, True, self._alive(cut_off))

    def _with_reward(self, reward: list[Any] | None, agent: Any, amount: Any) -> list[Any]:
        reward = reward or [0.0] * len(self._agents)
        reward[self._seat(agent)] += float(scalar(amount))
        return reward


class ParallelGame(_Game):
    def __init__(self, env: Any) -> None:
        super().__init__(env, simultaneous=True)

    def reset(self, seed: int | None) -> StepResult:
        results = self.env.reset(seed=seed)
        if not (isinstance(results, tuple) and len(results) == 2):
            raise wrong_results("reset", results, "observations, infos")
        agents = self.env.agents
        self._movers = self._views(agents, *results)
        return StepResult(self._movers, alive=self._alive(agents))

    def step(self, actions: Mapping[int, Any]) -> StepResult:
        env, everyone = self.env, self._agents
        moves = {everyone[seat]: action for seat, action in actions.items()}
        results = env.step(moves)
        try:
            observations, rewards, terminations, truncations, infos = results
        except (TypeError, ValueError):
            wanted = "observations, rewards, terminations, truncations, infos"
            raise wrong_results("step", results, wanted) from None
        reward = [0.0] * len(everyone)
        for agent, paid in rewards.items():
            reward[self._seat(agent)] = scalar(paid)
        out, cut = self._endings(terminations, truncations)
        # Without a last observation there is nothing to bootstrap from.
        cut_off = [agent for agent in moves if agent in cut and agent in observations]
        # Not every game takes those who are out off its list.
        playing = [agent for agent in env.agents if agent not in out and agent not in cut]
        views = self._views(playing + cut_off, observations, infos)
        views, last = views[: len(playing)], list(map(_final, views[len(playing) :]))
        self._movers = views
        if playing:
            return StepResult(views, reward, False, False, self._alive(playing), last)
        if cut_off:
            return StepResult(last, reward, False, True, self._alive(cut_off))
        return StepResult((), reward, True, False, self._alive(moves))

    def _endings(self, terminations: Any, truncations: Any) -> tuple[set[Any], set[Any]]:
        """Who is terminated, and who only truncated. An agent's own entry outranks `__all__`."""
        try:
            out = {agent for agent, flag in terminations.items() if flag}
            cut = {agent for agent, flag in truncations.items() if flag} - out
        except AttributeError:
            raise GameError(
                f"step() gave terminations {terminations!r:.60} and truncations "
                f"{truncations!r:.60}. Return each as a dict by agent."
            ) from None
        flagged = out | cut
        for agent in flagged:
            if agent == _ALL:
                (out if agent in out else cut).update(self._seats.keys() - flagged)
            else:
                self._seat(agent)  # which refuses an unknown key
        return out, cut

    def observe(self, seat: int) -> None:
        return None  # every seat that plays has a view

    def _views(self, agents: Any, observations: Any, infos: Any) -> list[SeatView]:
        if absent := [agent for agent in agents if agent not in observations]:
            raise GameError(
                f"There is no observation for {absent[0]!r}. Return one for each of env.agents."
            )
        seen = [observations[agent] for agent in agents]
        if self._ask:  # which may refill them
            seen = list(map(copied, seen))
        pairs = zip(agents, seen, strict=True)
        return [self._view(agent, obs, infos and infos.get(agent)) for agent, obs in pairs]


def _refuse_all(agent: Any, out: Mapping[Any, bool], cut: Mapping[Any, bool]) -> None:
    """`last()` reads only the agent's own entries."""
    for flags in (out, cut):
        if agent not in flags or (flags.get(_ALL) and not (out.get(agent) or cut.get(agent))):
            raise GameError(
                f"A game in turns cannot end through {_ALL!r}. Set each agent's own entry of "
                "terminations and truncations."
            )


def _final(view: SeatView) -> SeatView:
    """A game that has stopped often allows nothing."""
    return view if view.legal is None or np.any(view.legal) else view._replace(legal=None)
