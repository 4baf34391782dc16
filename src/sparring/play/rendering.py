"""Turns on a Python game's `render_mode`, so that a person can see it."""

import contextlib
import os
from collections.abc import Sequence

from sparring.envs.catalog import open_game
from sparring.envs.python.contract import PythonEnv, PythonGame
from sparring.envs.python.images import image_of
from sparring.rollout.runtime import EnvRuntime


def renderable(runtime: EnvRuntime, *, images: bool) -> EnvRuntime:
    """A new runtime, if its game needs a `render_mode`. `LiveGame` decides who may see it."""
    if not isinstance(runtime.game, PythonGame):
        return runtime
    with contextlib.closing(open_game(runtime.game.config, runtime.game.factory)) as sample:
        modes = _render_modes(sample, ("ansi", "rgb_array") if images else ("ansi",))
        if not modes:
            return runtime
        sample.reset(0)
        if sample.render(0) is not None:
            return runtime
    if "rgb_array" in modes:  # or pygame would look for a screen and a sound card, and complain
        for driver in ("SDL_AUDIODRIVER", "SDL_VIDEODRIVER"):
            os.environ.setdefault(driver, "dummy")
    for mode in modes:
        config = runtime.game.config
        config = config.model_copy(update={"kwargs": {**config.kwargs, "render_mode": mode}})
        if _can_render(game := runtime.game._replace(config=config)):
            return EnvRuntime(game, bots=runtime.bots, devices=runtime.devices)
    return runtime


def _render_modes(sample: PythonEnv, wanted: Sequence[str]) -> list[str]:
    metadata = getattr(getattr(sample, "env", None), "metadata", {})
    return [mode for mode in wanted if mode in metadata.get("render_modes", ())]


def _can_render(game: PythonGame) -> bool:
    """A factory may take no `render_mode`, and drawing may need a package that is missing."""
    with (
        contextlib.suppress(Exception),
        contextlib.closing(open_game(game.config, game.factory)) as sample,
    ):
        sample.reset(0)
        text = sample.render(0)
        # Text that is coloured for a terminal says nothing without its colours.
        return "\x1b" not in text if text else image_of(sample) is not None
    return False
