"""`eval --record`."""

from sparring.api import as_folder
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec
from sparring.judge.recording import Recorder
from sparring.present.text import counted


class Recording:
    """Checks its file and role before any game is played."""

    def __init__(self, file: str, spec: EnvSpec, role: str | None) -> None:
        self._path, self.watch = as_folder(file), Recorder(spec)
        if self._path.exists():
            raise UsageError(f"{self._path} exists. Remove it, or --record to another file.")
        if not self._path.parent.is_dir():
            raise UsageError(f"There is no folder {self._path.parent} to --record in.")
        names = [each.name for each in spec.roles]
        self._role = role or names[0]
        if self._role not in names or (role is None and len(names) > 1):
            raise UsageError(f"A file holds one role's play. Give --role {' or '.join(names)}.")

    def save(self) -> str:
        """Returns what to tell the user."""
        batch = self.watch.batch(self._role)
        batch.save(self._path)
        return f"Recorded {counted(len(batch), 'transition')} in {self._path}."
