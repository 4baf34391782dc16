"""A Python game's own image of itself."""

import base64
import io

from sparring.envs.python.contract import PythonEnv


def image_of(game: PythonEnv) -> str | None:
    """A PNG in base64, if the game was made with `render_mode="rgb_array"`."""
    env = getattr(game, "env", None)
    if env is None or getattr(env, "render_mode", None) != "rgb_array":
        return None
    from matplotlib.image import imsave

    file = io.BytesIO()
    imsave(file, env.render().copy(), format="png", pil_kwargs={"compress_level": 1})
    return base64.b64encode(file.getvalue()).decode()
