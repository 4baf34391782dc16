"""Presets that a user asks for by name."""

from collections.abc import Sequence
from pathlib import Path

from sparring.config.named_agents import included
from sparring.config.reading import Layer, file_layer, read_value
from sparring.core.errors import UsageError

_RECIPES = Path(__file__).parent / "presets" / "recipes"
_FOR_PARTNERS = "fcp"


def recipe_layers(layers: Sequence[Layer]) -> list[Layer]:
    """The settings of the `preset` that these layers name, or that partners with no league need."""
    name = read_value(str | None, "preset", *layers)
    has_league = included(layers) or any(layer.has("league.sampler") for layer in layers)
    if name is None and not has_league and read_value(int, "partners.count", *layers):
        name = _FOR_PARTNERS
    if name is None:
        return []
    known = {path.stem: path for path in sorted(_RECIPES.glob("*.yaml"))}
    if name.lower() not in known:
        raise UsageError(f"There is no preset {name!r}. Choose from {', '.join(known)}.")
    return [file_layer(known[name.lower()])]
