"""`eval --record`."""

from sparring.cli.flags import read_role
from sparring.cli.output import note
from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.core.spaces import EnvSpec
from sparring.core.text import counted
from sparring.evaluation.recording import Recorder


class Recording:
    """Checks its file and role before any game is played."""

    def __init__(self, file: str, spec: EnvSpec, role: str | None) -> None:
        if not file:
            raise UsageError("--record names no file. Give one, such as games.h5.")
        self._path, self.watch = user_path(file), Recorder(spec)
        if self._path.exists():
            raise UsageError(f"{self._path} exists. Remove it, or --record to another file.")
        if not self._path.parent.is_dir():
            raise UsageError(f"There is no folder {self._path.parent} to --record in.")
        self._role = (spec.roles[0] if role == "" else read_role(spec, role)).name

    def save(self) -> None:
        batch = self.watch.batch(self._role)
        batch.save(self._path)
        note(f"Recorded {counted(len(batch), 'transition')} in {self._path}.")
