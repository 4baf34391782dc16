"""From a game's name to all that is found out about it."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.precision import refuse_64_bit_mode
from sparring.core.spaces import EnvSpec
from sparring.envs.catalog import Factory, make_unsettled, open_game, stakes_vary_in
from sparring.envs.checking.findings import Finding, Findings, Unplayable
from sparring.envs.checking.jax_games import (
    BATCH,
    Compiled,
    SteppedGame,
    batch_speed,
    layout_faults,
)
from sparring.envs.checking.ledger import audited
from sparring.envs.checking.trial import Trial
from sparring.envs.config import EnvConfig
from sparring.envs.contract import Env
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.infer_spec import InferredSpec, survey
from sparring.envs.stakes import needs_stakes, stakes_vary
from sparring.envs.user_code import HungError, located, no_answer, prints_to, watched


class Checkup(NamedTuple):
    spec: EnvSpec
    library: str
    findings: Sequence[Finding] = ()
    names: Sequence[str] = ()  # of the seats, where the library has any
    lengths: Sequence[int] = ()  # of the random games that ended, as are `returns`
    returns: Sequence[np.ndarray] = ()
    steps_per_second: float | None = None
    batch: int = 1  # games that were stepped together for that figure


def check_game(config: EnvConfig, factory: Factory | None = None) -> Checkup:
    """A game that cannot even be made raises UsageError, as it does for training."""
    findings = Findings()
    with prints_to(sys.stderr):
        refuse_64_bit_mode()
        game = make_unsettled(config, factory)
        if isinstance(game, PythonEnv):
            checkup = _check_python(game, config, factory, findings)
        else:
            checkup = _check_jax(game, config, findings)
    return checkup._replace(findings=findings.gravest_first())


def _settled(
    spec: EnvSpec, config: EnvConfig, findings: Findings, measure: Callable[[EnvSpec], bool]
) -> EnvSpec:
    """The spec that a run would have."""
    try:
        spec = config.amend(spec)
    except SparringError as error:
        findings.stop("config", str(error))
        return spec
    return spec.model_copy(update={"stakes_vary": measure(spec)}) if needs_stakes(spec) else spec


def _check_python(
    game: PythonEnv, config: EnvConfig, factory: Factory | None, findings: Findings
) -> Checkup:
    trial = Trial(lambda: audited(open_game(config, factory), findings), findings)
    with _reported(trial, config, findings):
        watched(trial.run(), config.timeout)
    found = InferredSpec(game.spec) if findings.has("hangs") else survey(game, config)
    if found.spec_warning:
        findings.warn("guess", found.spec_warning)
    return Checkup(
        _settled(found.spec, config, findings, lambda spec: stakes_vary(spec, found.returns)),
        getattr(game, "library", "Python"),
        names=getattr(game, "names", ()),
        lengths=trial.lengths,
        returns=trial.returns,
        steps_per_second=trial.steps / trial.seconds if trial.steps else None,
    )


def _check_jax(env: Env, config: EnvConfig, findings: Findings) -> Checkup:
    trial, speed = Trial(lambda: SteppedGame(compiled), findings), None
    with _reported(trial, config, findings):
        faults = layout_faults(env)
        for fault in faults:
            findings.stop(fault, fault)
        if not faults:
            compiled = Compiled(env)
            watched(trial.run(), config.timeout)
            trial.doing = "in a batch of games"
            speed = batch_speed(env, compiled, config.timeout)
    spec = _settled(env.spec, config, findings, lambda spec: not speed or stakes_vary_in(env, spec))
    return Checkup(spec, "JAX", (), (), trial.lengths, trial.returns, speed, BATCH)


@contextlib.contextmanager
def _reported(trial: Trial, config: EnvConfig, findings: Findings) -> Iterator[None]:
    """Whatever ends a trial early would end a run too."""
    try:
        yield
    except (Unplayable, SparringError) as error:
        findings.stop("unplayable", str(error))
    except HungError as place:
        findings.stop("hangs", f"The game hangs {trial.doing}{place}: {no_answer(config.timeout)}")
    except Exception as error:
        findings.stop("raises", f"The game raised {located(error)} {trial.doing}. Mend that line.")
