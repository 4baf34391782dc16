"""Presets that a user asks for by name, and pools of partners made of whole runs."""

from collections.abc import Sequence
from pathlib import Path

from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.training.folder import RunFolder
from sparring.training.reading import Layer, file_layer, mapping_layer, read_value

_RECIPES = Path(__file__).parent / "presets" / "recipes"
_INCLUDE = "league.include"


def recipe_layers(layers: Sequence[Layer]) -> list[Layer]:
    """The settings of the `preset` that these layers name, if any."""
    name = read_value(str | None, "preset", *layers)
    if name is None:
        return []
    known = {path.stem: path for path in sorted(_RECIPES.glob("*.yaml"))}
    if name.lower() not in known:
        raise UsageError(f"There is no preset {name!r}. Choose from {', '.join(known)}.")
    return [file_layer(known[name.lower()])]


def seeds_spelt_out(layers: Sequence[Layer]) -> list[Layer]:
    """In `league.include`, a folder that `--seeds` made stands for each of its runs."""
    included = read_value(tuple[str, ...], _INCLUDE, *layers, default=())
    names = tuple(name for each in included for name in _by_seed(each))
    return [] if names == included else [mapping_layer({_INCLUDE: list(names)}, _INCLUDE)]


def _by_seed(name: str) -> list[str]:
    path, which = (name, "") if "@" not in name else name.rsplit("@", 1)
    for folder, suffix in ((name, ""), (path, f"@{which}")):
        root = RunFolder(user_path(folder))
        if folder and not root.is_run and (seeds := root.seeds()):
            return [f"{each.path}{suffix}" for each in seeds]
    return [name]
