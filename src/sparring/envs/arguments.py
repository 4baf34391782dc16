"""Checking `env.kwargs` against what a game accepts."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sparring.core.errors import UsageError

Parameters = Mapping[str, inspect.Parameter]

_PLAIN_TYPES = {"bool": bool, "int": int, "float": float}


def parameters_of(function: Callable[..., Any]) -> Parameters:
    """The parameters that `env.kwargs` could reach."""
    return {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL)
    }


def checked(game: str, kwargs: Mapping[str, Any], parameters: Parameters) -> dict[str, Any]:
    """`kwargs` as the types that `parameters` declare. Refuses unknown and missing names."""
    named = {name: each for name, each in parameters.items() if each.kind != each.VAR_KEYWORD}
    takes_any = len(named) < len(parameters)
    for name in kwargs:
        if name not in named and not takes_any:
            nearest = difflib.get_close_matches(name, named, n=1)
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            raise UsageError(
                f"env.kwargs.{name} is not an argument of {game}.{hint} "
                f"It takes {', '.join(named) or 'none'}."
            )
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in kwargs:
            raise UsageError(f"{game} needs the argument {name}. Set env.kwargs.{name}.")
    return {
        name: _converted(name, named[name], value) if name in named else value
        for name, value in kwargs.items()
    }


def _converted(name: str, parameter: inspect.Parameter, value: Any) -> Any:
    """Games seldom check their arguments, and would take the text "false" for true."""
    declared = getattr(parameter.annotation, "__name__", parameter.annotation)
    if not isinstance(declared, str) or declared not in _PLAIN_TYPES:
        return value
    try:
        return TypeAdapter(_PLAIN_TYPES[declared]).validate_python(value)
    except ValidationError:
        raise UsageError(
            f"env.kwargs.{name} must be of type {declared}, but is {value!r}."
        ) from None
