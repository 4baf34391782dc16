"""Runs every check on a game, and reports what they found."""

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparring.core.errors import GameError, SparringError
from sparring.core.precision import refuse_64_bit_mode
from sparring.core.spaces import EnvSpec
from sparring.core.user_code import (
    HungError,
    describe_error,
    no_answer,
    prints_to,
    run_with_timeout,
)
from sparring.envs.catalog import Factory, make_declared, open_game, stakes_vary_in
from sparring.envs.checking.aec_rewards import with_reward_check
from sparring.envs.checking.findings import Finding, Findings
from sparring.envs.checking.jax_games import (
    BATCH,
    batch_speed,
    layout_errors,
)
from sparring.envs.checking.plain_games import PlainGames
from sparring.envs.checking.program_games import ProgramGames
from sparring.envs.checking.random_games import RandomGames
from sparring.envs.config import EnvConfig
from sparring.envs.contract import Env
from sparring.envs.programs.games import ProgramGame
from sparring.envs.python.contract import PythonEnv, PythonGame
from sparring.envs.python.infer_spec import InferredSpec, infer_spec
from sparring.envs.python.plain_adapter import PlainGame
from sparring.envs.stakes import stakes_vary, with_stakes
from sparring.envs.stepped_game import SteppedGame


class CheckReport(NamedTuple):
    spec: EnvSpec
    library: str
    findings: Sequence[Finding] = ()
    names: Sequence[str] = ()  # of the seats, where the library has any
    lengths: Sequence[int] = ()  # of the random games that ended, as are `returns`
    returns: Sequence[np.ndarray] = ()
    steps_per_second: float | None = None
    batch: int = 1  # games that were stepped together for that figure


def check_game(config: EnvConfig, factory: Factory | None = None) -> CheckReport:
    """A game that cannot be created raises UsageError, as it does for training."""
    findings = Findings()
    with prints_to(sys.stderr):
        refuse_64_bit_mode()
        game = make_declared(config, factory)
        if isinstance(game, PythonEnv):
            report = _check_python(game, config, factory, findings)
        else:
            report = _check_jax(game, config, findings)
    return report._replace(findings=findings.errors_first())


def check_before_training(game: Env | PythonGame) -> list[str]:
    """A plain game's warnings, or GameError. Other games are checked only as they train."""
    if not (isinstance(game, PythonGame) and game.is_plain):
        return []
    findings = Findings()
    with prints_to(sys.stderr), contextlib.closing(open_game(game.config, game.factory)) as sample:
        _played(sample, game.config, game.factory, findings)
    texts = [finding.text for finding in findings.errors_first()]
    if findings.stops_training:
        raise GameError(f"{game.config.id}: {texts[0]}")
    return texts


def _final_spec(
    spec: EnvSpec, config: EnvConfig, findings: Findings, measure: Callable[[EnvSpec], bool]
) -> EnvSpec:
    """The spec that a run would have."""
    try:
        return with_stakes(config, spec, measure).apply_to(spec)
    except SparringError as error:
        findings.stop("config", str(error))
        return spec


def _played(
    sample: PythonEnv, config: EnvConfig, factory: Factory | None, findings: Findings
) -> RandomGames:
    games: RandomGames
    if isinstance(sample, ProgramGame):
        games = ProgramGames(sample.another, findings)
    else:
        kind = PlainGames if isinstance(sample, PlainGame) else RandomGames
        games = kind(lambda: with_reward_check(open_game(config, factory), findings), findings)
    with _reported(games, config, findings):
        run_with_timeout(games.run(), config.timeout)
    return games


def _check_python(
    game: PythonEnv, config: EnvConfig, factory: Factory | None, findings: Findings
) -> CheckReport:
    games = _played(game, config, factory, findings)
    found = InferredSpec(game.spec) if findings.has("hangs") else infer_spec(game, config)
    if found.spec_warning and not findings.stops_training:  # an error leaves no rewards either
        findings.warn("guess", found.spec_warning)
    return CheckReport(
        _final_spec(found.spec, config, findings, lambda spec: stakes_vary(spec, found.returns)),
        getattr(game, "library", "Python"),
        names=getattr(game, "names", ()),
        lengths=games.lengths,
        returns=games.returns,
        steps_per_second=games.steps / games.seconds if games.steps else None,
    )


def _check_jax(env: Env, config: EnvConfig, findings: Findings) -> CheckReport:
    games, speed = RandomGames(lambda: copy.copy(stepped), findings), None
    with _reported(games, config, findings):
        errors = layout_errors(env)
        for text in errors:
            findings.stop(text, text)
        if not errors:
            stepped = SteppedGame(env)
            run_with_timeout(games.run(), config.timeout)
            games.activity = "in a batch of games"
            speed = batch_speed(env, stepped, config.timeout)
    spec = _final_spec(
        env.spec, config, findings, lambda spec: not speed or stakes_vary_in(env, spec)
    )
    return CheckReport(spec, "JAX", (), (), games.lengths, games.returns, speed, BATCH)


@contextlib.contextmanager
def _reported(games: RandomGames, config: EnvConfig, findings: Findings) -> Iterator[None]:
    """Whatever stops random play would stop training too."""
    try:
        yield
    except SparringError as error:
        findings.stop("unplayable", str(error))
    except HungError as place:
        findings.stop(
            "hangs", f"The game hangs {games.activity}{place}: {no_answer(config.timeout)}"
        )
    except Exception as error:
        findings.stop(
            "raises", f"The game raised {describe_error(error)} {games.activity}. Fix that line."
        )
