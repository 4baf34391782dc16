"""Code is named by its whole path in a run's config, so that the run resumes from any folder."""

from pathlib import Path

from sparring.envs.catalog import canonical_id, names_code
from sparring.training.config import RunConfig
from sparring.training.names import names_bot


def portable(config: RunConfig) -> RunConfig:
    def agents(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_whole(name) if names_bot(name) else name for name in names)

    game = config.env.id
    changes = {
        "env": {"id": _whole(game) if names_code(game) else canonical_id(game)},
        "league": {"include": agents(config.league.include)},
        "eval": {"against": agents(config.eval.against)},
    }
    return config.model_copy(
        update={key: getattr(config, key).model_copy(update=changes[key]) for key in changes}
    )


def _whole(reference: str) -> str:
    file, _, name = reference.rpartition(":")
    return f"{Path(file).expanduser().resolve()}:{name}" if file.endswith(".py") else reference
