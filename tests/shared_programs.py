"""Runs of one JAX game with the same settings share their programs, which take seconds to trace.

Each run still has a state of its own. A test that counts compilations calls `forget`.
"""

import dataclasses

import pytest

from sparring.agents.backend import on_accelerator
from sparring.evaluation.arena import Arena
from sparring.training import session
from sparring.training.device import engine
from sparring.training.device.programs import programs

_FIRST = {}
forget = _FIRST.clear


def _first(made, runtime, *settings):
    """A program that calls Python is bound to its own run's workers."""
    key = runtime.key, on_accelerator(), *settings
    return made if runtime.calls_python else _FIRST.setdefault(key, made)


def _open_runtime(config, game, mesh):
    runtime = engine.open_runtime(config, game, mesh)
    runtime.key = type(game), repr(config.env)
    return runtime


def _programs(member, members, mesh):
    setups = [learner.setup for learner in member.learners.values()]
    settings = repr((setups, dataclasses.replace(member.collector, runtime=None)))
    made = programs(member, members, mesh)
    return dict(_first(made, member.collector.runtime, settings, members, mesh))


def _arena(runtime, devices, **options):
    arena = Arena(runtime, devices, **options)
    arena._play = _first(arena._play, runtime, *devices, options["opening_moves"])
    return arena


@pytest.fixture(scope="module", autouse=True)
def shared_programs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "open_runtime", _open_runtime)
        patch.setattr(session, "Arena", _arena)
        patch.setattr(engine, "programs", _programs)
        yield
