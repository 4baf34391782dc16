"""Code is named by its whole path in a run's config, so that the run resumes from any folder."""

from typing import Any

import jax

from sparring.config.schema import RunConfig
from sparring.core.paths import user_path
from sparring.envs.catalog import canonical_id, names_code
from sparring.runs.agent_names import names_bot


def portable(config: RunConfig) -> RunConfig:
    def agents(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_whole(name) if names_bot(name) else name for name in names)

    game = config.env.id
    changes: dict[str, dict[str, Any]] = {
        "env": {"id": _whole(game) if names_code(game) else canonical_id(game)},
        "learner": {name: _whole(each) for name, each in config.learner.references.items()},
        "league": {"include": agents(config.league.include)},
        "eval": {"against": agents(config.eval.against)},
    }
    if files := dict(config.learner).get("replay_from"):
        changes["learner"]["replay_from"] = jax.tree.map(_whole_path, files)
    return config.model_copy(
        update={key: getattr(config, key).model_copy(update=changes[key]) for key in changes}
    )


def files_named_in(config: RunConfig) -> list[str]:
    """The code and data that a `portable` config names."""
    names = (config.env.id, *config.league.include, *config.eval.against)
    sources = (name.rpartition(":")[0] for name in (*names, *config.learner.references.values()))
    data = jax.tree.leaves(dict(config.learner).get("replay_from"))
    return [*(source for source in sources if source.endswith(".py")), *data]


def _whole_path(file: str) -> str:
    return str(user_path(file).resolve())


def _whole(reference: str) -> str:
    file, _, name = reference.rpartition(":")
    return f"{_whole_path(file)}:{name}" if file.endswith(".py") else reference
