"""Every learner, by `learner.kind`: the built-in ones, and a user's own."""

import functools
import inspect
import operator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from sparring.core.errors import UsageError
from sparring.core.references import import_part, name_in
from sparring.core.spaces import EnvSpec
from sparring.learners import dqn, mbpo, poca, ppo, sac, svg
from sparring.learners.contract import Learner
from sparring.learners.settings import LearnerConfig

DEFAULT = "ppo"
LEARNERS: dict[str, type[Learner]] = {
    "ppo": ppo.PPO,
    "poca": poca.POCA,
    "dqn": dqn.DQN,
    "sac": sac.SAC,
    "mbpo": mbpo.MBPO,
    "svg": svg.SVG,
}


def _with_kind(section: Any) -> Any:
    return {"kind": DEFAULT, **section} if isinstance(section, dict) else section


if TYPE_CHECKING:
    AnyLearnerConfig = LearnerConfig
else:
    # The default leads, since the config's reader takes the first where no kind is given.
    _CONFIGS = functools.reduce(operator.or_, (LEARNERS[k].Config for k in (DEFAULT, *LEARNERS)))
    AnyLearnerConfig = Annotated[_CONFIGS, Field(discriminator="kind"), BeforeValidator(_with_kind)]


def learner_class(kind: str) -> type[Learner]:
    """Imports a user's own."""
    found, name = LEARNERS.get(kind) or import_part(kind), name_in(kind)
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise UsageError(f"{name} must be a subclass of sparring.learners.Learner, or of PPO.")
    base: Any = next(each for each in found.__mro__ if each in (Learner, *LEARNERS.values()))
    if not (isinstance(found.Config, type) and issubclass(found.Config, base.Config)):
        raise UsageError(f"{name}.Config must be a subclass of {base.__name__}.Config.")
    return found


def own_settings(kind: str) -> list[str]:
    """The keys that a user's `Config` declares. No preset overrides their defaults."""
    own = (
        c for c in learner_class(kind).Config.__mro__ if not c.__module__.startswith("sparring.")
    )
    return [name for each in own for name in inspect.get_annotations(each)]


def require_fit(kind: str, spec: EnvSpec, game: str) -> None:
    if reason := learner_class(kind).Config.incompatibility(spec):
        fitting = [
            name for name, other in LEARNERS.items() if not other.Config.incompatibility(spec)
        ]
        raise UsageError(
            f"{name_in(kind)} cannot train on {game}: {reason}. "
            f"Set learner.kind to one that can: {', '.join(fitting)}."
        )
