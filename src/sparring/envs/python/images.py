"""A Python game's own image of itself."""

import base64
import io

from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.library import LibraryGame


def image_of(game: PythonEnv) -> str | None:
    """A PNG in base64, if the game was made with `render_mode="rgb_array"`."""
    if not isinstance(game, LibraryGame) or getattr(game.env, "render_mode", None) != "rgb_array":
        return None
    if game.optional("describe"):  # which leaves out the secrets that an image may show
        return None
    from matplotlib.image import imsave

    file = io.BytesIO()
    imsave(file, game.env.render().copy(), format="png", pil_kwargs={"compress_level": 1})
    return base64.b64encode(file.getvalue()).decode()
