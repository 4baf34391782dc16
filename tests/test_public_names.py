"""What is public stays public. Add a line to the list for a new name, and never remove one.

`python -m tests.test_public_names` prints the list as the code has it.
"""

import importlib
import inspect
import typing
from pathlib import Path

import typer
from pydantic import BaseModel

from sparring.cli.app import app
from sparring.config import recipes
from sparring.config.schema import RunConfig
from sparring.league.samplers.registry import SAMPLERS
from sparring.league.settings import EVICTIONS
from sparring.learners.registry import LEARNERS

LIST = Path(__file__).parent / "stored" / "public-names.txt"
PACKAGES = ("", ".league", ".pool", ".evolve", ".data", ".envs", ".learners")


def arguments(name, function):
    """A line for each, with its place if it can be given by place."""
    if not (inspect.isroutine(function) or inspect.isclass(function)):
        return
    try:
        given = inspect.signature(function).parameters.values()
    except ValueError:  # an exception's class
        return
    for place, each in enumerate(each for each in given if each.name != "self"):
        position = "" if each.kind is each.KEYWORD_ONLY else f"{place}: "
        yield f"{name}({position}{each.name}{'' if each.default is each.empty else '='})"


def members(name, thing):
    yield name
    yield from arguments(name, thing)
    if inspect.ismodule(thing):
        own = [key for key, value in vars(thing).items() if is_ours(value)]
    elif inspect.isclass(thing):
        own = {key for base in thing.__mro__ if is_ours(base) for key in vars(base)}
    else:
        own = []
    for key in own:
        if not key.startswith(("_", "model_")):
            yield f"{name}.{key}"
            if key != "Config":  # its arguments are the config's keys
                yield from arguments(f"{name}.{key}", getattr(thing, key, None))


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("sparring.")


def config_keys(prefix, model):
    for key, field in model.model_fields.items():
        yield f"{prefix}{key}"
        arms = (
            typing.get_args(field.annotation)
            if key == "kind" and prefix == "config network."
            else ()
        )
        for arm in (field.annotation, *arms):
            if typing.get_origin(arm) is typing.Literal:
                yield from (f"{prefix}{key}={choice}" for choice in typing.get_args(arm))
        kinds = (type(field.default), *typing.get_args(field.annotation))  # a section may be unset
        sections = [each for each in kinds if inspect.isclass(each) and issubclass(each, BaseModel)]
        if sections and key != "learner":
            yield from config_keys(f"{prefix}{key}.", sections[0])


def public_names():
    for package in (importlib.import_module(f"sparring{name}") for name in PACKAGES):
        for name in getattr(package, "__all__", ()):
            yield from members(f"{package.__name__}.{name}", getattr(package, name))
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        flags = (flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
        yield from (f"command {name} {flag}" for flag in flags if flag.startswith("-"))
    yield from config_keys("config ", RunConfig)
    yield from config_keys("config env.", RunConfig.model_fields["env"].annotation)
    for kind, learner in LEARNERS.items():
        yield from config_keys(f"config {kind} learner.", learner.Config)
    yield from (f"config league.sampler={name}" for name in SAMPLERS)
    yield from (f"config league.eviction={name}" for name in EVICTIONS)
    yield from (f"config preset={path.stem}" for path in recipes._RECIPES.glob("*.yaml"))


def test_the_public_names_flags_and_keys_are_those_listed():
    listed, found = set(LIST.read_text().splitlines()), set(public_names())
    assert not listed - found, "a program written for an earlier release would break"
    assert not found - listed, "list these, or make them private"


if __name__ == "__main__":
    print(*sorted(set(public_names())), sep="\n")
