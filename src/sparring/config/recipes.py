"""Recipes: the presets that a user asks for by name, which override the defaults."""

from collections.abc import Sequence
from pathlib import Path

from sparring.config.defaults.named_agents import included
from sparring.config.reading import Layer, file_layer, read_value
from sparring.core.errors import UsageError
from sparring.learners.registry import LEARNERS, learner_class

_RECIPES = Path(__file__).parent / "presets" / "recipes"
_FOR_PARTNERS = "fcp"


def recipe_layers(layers: Sequence[Layer]) -> list[Layer]:
    """The recipe that `preset` names. Partners with no league settings imply fictitious co-play."""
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


def for_learner(recipe: Layer, kind: str) -> Layer:
    """The recipe without the settings that only other learners have."""
    every = {name for other in LEARNERS.values() for name in other.Config.model_fields}
    foreign = every - set(learner_class(kind).Config.model_fields)
    return recipe.without(*(f"learner.{name}" for name in foreign))
