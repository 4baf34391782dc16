"""Tracing a user's own learner before anything is written, to find breaks of its contract."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import subjaxprs

from sparring.agents.policy import Policy
from sparring.config.league import LeagueConfig
from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.core.references import blaming, name_in
from sparring.learners.contract import Learner
from sparring.learners.registry import LEARNERS
from sparring.nets.distributions import Distribution
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.member import Member, RoundInputs
from sparring.training.device.placement import ENVS

_MEMBERS = 3


def check_learner(config: RunConfig, runtime: EnvRuntime, shards: int) -> None:
    """`shards` devices share a member's games."""
    if config.learner.kind in LEARNERS:
        return
    alone = config.model_copy(update={"league": LeagueConfig(sampler="self")})
    with blaming(f"{name_in(config.learner.kind)}(setup)"):
        member = Member(alone, runtime, shards)
    member.learners = {role: _Checked(each) for role, each in member.learners.items()}

    def use_every_method() -> None:
        hyper = dict.fromkeys([*config.learner.continuous(), "progress"], jnp.zeros(()))
        inputs = RoundInputs(jnp.zeros(2, jnp.uint32), hyper, jnp.zeros(()), None)
        state = member.init(jax.random.key(0), jnp.zeros(0, int), None)
        member.train(state, inputs, jnp.ones((), int))
        member.inherit(state, state.learners, jnp.array(True))

    jax.make_jaxpr(use_every_method, axis_env=[(ENVS, shards)])()


class _Checked(Learner):
    def __init__(self, learner: Learner) -> None:
        self._learner, self._name = learner, type(learner).__name__

    def init(self, policy: Policy, key: Any) -> Any:
        state = self._call("init", policy, key)
        for path, shape in _shapes(state).items():
            if "[" not in shape:
                raise self._error("init", f"a {shape} as state{path}", "a tree of arrays")
        for states, wanted in ((state, policy), _stacked((state, policy))):
            found = self.policy(states)
            if not isinstance(found, Policy):
                raise self._error("policy", _describe(found), "a policy like the one given to init")
            given = (
                "" if states is state else f", given {_MEMBERS} members' states on a first axis,"
            )
            for part in ("normaliser", "actor"):
                pair = getattr(found, part), getattr(wanted, part)
                self._require_like(f"policy{given}", f"policy.{part}", *pair)
        return state

    def policy(self, state: Any) -> Any:
        return self._call("policy", state)

    def act(self, state: Any, memory: Any, obs: Any, legal: Any) -> Any:
        found = self._call("act", state, memory, obs, legal)
        if not (_has_length(found, 3) and isinstance(found[1], Distribution)):
            raise self._error("act", _describe(found), "(memory, distribution, extras)")
        self._require_like("act", "memory", found[0], memory)
        uniform = Distribution.uniform(self._learner.setup.role.action, legal)
        self._require_like("act", "distribution", found[1], uniform)
        for path, shape in _shapes(found[2]).items():
            if not any(f"[{len(legal)}{end}" in shape for end in ",]"):
                raise self._error("act", f"{shape} as extras{path}", f"{len(legal)} rows")
        return found

    def update(self, state: Any, trajectory: Any, hyper: Any, key: Any) -> Any:
        def update() -> Any:
            found = self._call("update", state, trajectory, hyper, key)
            if not (_has_length(found, 2) and isinstance(found[1], dict)):
                raise self._error("update", _describe(found), "(state, a dict of metrics)")
            self._require_like("update", "state", found[0], state)
            for name, value in found[1].items():
                if not (isinstance(name, str) and _describe(value).endswith("[]")):
                    what = f"{_describe(value)} as the metric {name!r}"
                    raise self._error("update", what, "one number for each name")
            return found

        trace, (_, metrics) = jax.make_jaxpr(update, return_shape=True)()
        if self._learner.setup.axes and not _mentions_sum(trace.jaxpr):
            raise UsageError(
                f"{self._name}.update sums nothing over devices, so each would learn alone. "
                "Use jax.lax.psum(gradients, self.setup.axes), or set placement.devices=1."
            )
        return state, dict.fromkeys(metrics, jnp.zeros(()))

    def inherit(self, state: Any, parent: Any) -> Any:
        self._require_like("inherit", "state", self._call("inherit", state, parent), state)
        return state

    def _call(self, method: str, *arguments: Any) -> Any:
        function: Callable[..., Any] = getattr(self._learner, method)
        with blaming(f"{self._name}.{method}"):
            return function(*arguments)

    def _require_like(self, method: str, what: str, found: Any, wanted: Any) -> None:
        ours, theirs = _shapes(wanted), _shapes(found)
        for path in ours | theirs:
            if theirs.get(path) != ours.get(path):
                returned = f"{theirs.get(path, 'nothing')} as {what}{path}"
                raise self._error(method, returned, f"{ours.get(path, 'nothing')} there")
        if len(set(map(jax.tree.structure, (found, wanted)))) > 1:
            raise self._error(method, f"{what} in other containers", "the types that it was given")

    def _error(self, method: str, found: str, wanted: str) -> UsageError:
        return UsageError(f"{self._name}.{method} returned {found}. It must return {wanted}.")


def _mentions_sum(jaxpr: Any) -> bool:
    return any(each.primitive.name.startswith("psum") for each in jaxpr.eqns) or any(
        map(_mentions_sum, subjaxprs(jaxpr))
    )


def _stacked(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: jnp.stack([leaf] * _MEMBERS), tree)


def _has_length(found: Any, length: int) -> bool:
    return isinstance(found, tuple) and len(found) == length


def _shapes(tree: Any) -> dict[str, str]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path): _describe(leaf) for path, leaf in leaves}


def _describe(value: Any) -> str:
    if isinstance(value, jax.Array | np.ndarray | np.number | int | float):
        array = jnp.asarray(value)
        return f"{array.dtype}{list(array.shape)}"
    if type(value) is tuple:
        return f"({', '.join(map(_describe, value))})"
    return type(value).__name__
