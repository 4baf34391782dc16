"""The version of each kind of stored file."""

from sparring.core.errors import DamagedFileError, UsageError

# Raise a number when older releases would misread the file, and keep reading the older form.
VERSIONS: dict[str, int] = {
    "snapshot": 2,  # 2: the spec has the game's facts, and moments a deviation
    "league": 2,  # 2: the journal may hold adds
    "checkpoint": 2,  # 2: likewise, and the ladder keeps a payoff table
    "config": 2,  # 2: more `env` keys, and `eval.max_steps` cuts a game
    "summary": 1,
    "eval": 1,
    "run": 1,
    "metrics": 1,
    "lineage": 1,
    "snapshots": 1,
    "batch": 1,
    "buffer": 1,
    "chunk": 1,
    "report": 1,
    "game": 1,
    "levels": 2,  # 2: as for a snapshot
    "levels_json": 1,  # what `levels --json` prints
    "onnx": 1,
    "source": 1,  # an export in JavaScript, C# or C
    "vectors": 1,
    "worst_case": 1,
}


def check_version(kind: str, found: object, where: object) -> None:
    """Refuse a `format_version` that this release cannot read. `where` names the file."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise DamagedFileError(
            f"{where} is not a Sparring {kind} file: its format_version is {found!r:.40}, "
            f"where {VERSIONS[kind]} was expected."
        )
    if found > VERSIONS[kind]:
        raise UsageError(
            f"{where} is from a newer release: its format_version is {found}, and this release "
            f"reads {kind} files up to {VERSIONS[kind]}. Upgrade Sparring."
        )
