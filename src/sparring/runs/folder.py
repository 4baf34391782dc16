"""The run folder: its layout, its lock, and which files in it are Sparring's."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import filelock
from pydantic import TypeAdapter

from sparring.core.errors import UsageError, command
from sparring.envs.programs.command import names_program, short_name
from sparring.league.archive import Archive
from sparring.league.index import index_path
from sparring.store.atomic import files_named, remove, remove_temporaries
from sparring.store.damage import reading
from sparring.store.documents import read_json, write_json

CHECKPOINT_FILE = r"round-[0-9]{9}\.safetensors"
CHUNK_FILE = r"chunk-[0-9a-f]{32}\.safetensors"

_PLACES = TypeAdapter(dict[str, str])


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.marker = path / "run.json"  # so that nobody's own config.yaml passes for a run
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.jsonl"
        self.lineage = path / "lineage.jsonl"
        self.schedule = path / "schedule.yaml"
        self.summary = path / "summary.json"
        self.levels = path / "levels.safetensors"
        self.worst_case = path / "worst-case.safetensors"
        self.game = path / "game.safetensors"  # sample games, to notice a change of rules
        self.tensorboard = path / "tensorboard"
        self.league = path / "league"
        self.checkpoints = path / "checkpoints"
        self.latest = self.checkpoints / "agent.safetensors"  # only while the run is unfinished
        self._replay = self.checkpoints / "replay"
        self._lock = path / ".lock"

    @property
    def is_run(self) -> bool:
        return self.marker.is_file() and any(part.exists() for part in self._parts)

    @property
    def is_finished(self) -> bool:
        return self.summary.exists() and not self.latest.exists()

    def seeds(self) -> list["RunFolder"]:
        """The runs that `--seeds` made here."""
        folders = (RunFolder(one) for one in self.path.glob("seed-*") if one.name[5:].isdecimal())
        return sorted(
            (one for one in folders if one.is_run), key=lambda one: int(one.path.name[5:])
        )

    def require_run(self) -> None:
        if self.is_run:
            read_json(self.marker, "run")
        elif seeds := self.seeds():
            raise UsageError(
                f"{self.path} holds one run for each seed. Name one, such as {seeds[0].path}."
            )
        elif self._lock.exists() and not any(part.exists() for part in self._parts):
            raise UsageError(
                f"{self.path} holds no run: it was stopped before anything was trained. "
                "Give the `sparring train` command again."
            )
        elif self.path.exists():
            raise UsageError(f"{self.path} is not a run folder: it lacks run.json or config.yaml.")
        else:
            raise UsageError(f"There is no run at {self.path}. `sparring train ENV` makes one.")

    def require_free(self, force: bool) -> None:
        """Refuse to write over a run without `force`, and over anything else even with it."""
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file. Choose another --out.")
        if foreign := [path.name for path in self._taken_by_others()]:
            raise UsageError(
                f"{self.path} is not a run that Sparring can replace: it did not write "
                f"{', '.join(foreign)}. Choose another --out, or move that away."
            )
        if (self.is_run or self.seeds()) and not force:
            raise UsageError(
                f"{self.path} already holds a run. Resume it with "
                f"`{command('resume', self.path)}`, replace it with --force, or choose "
                "another --out."
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock when its process ends, however it ends."""
        lock = filelock.FileLock(self._lock, timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise UsageError(
                f"Another process is training in {self.path}. Stop it first, or wait for it."
            ) from None
        except (PermissionError, NotADirectoryError, FileNotFoundError) as error:
            raise UsageError(f"Cannot write to {self.path}: {error.strerror}.") from None
        with contextlib.ExitStack() as stack:
            stack.callback(lock.release)
            yield

    def create(self, seeds: list[int], places: dict[str, str] | None = None) -> None:
        write_json(self.marker, "run", {"seeds": seeds} | ({"files": places} if places else {}))

    def file_places(self) -> dict[str, str]:
        """By absolute path: each file that the config names, as a path relative to the run."""
        with reading(self.marker):
            return _PLACES.validate_python(read_json(self.marker, "run").get("files", {}))

    def seeds_asked_for(self) -> list[int]:
        """All the seeds of the command that made this run."""
        with reading(self.marker):
            return list(read_json(self.marker, "run").get("seeds", []))

    def delete_run(self) -> None:
        """Remove the files that a run writes, and leave whatever else is in the folder."""
        if not self.is_marked:
            return
        archive, foreign = Archive(self.league, cache=0), self._taken_by_others()
        for path in (
            *self._files,
            *files_named(self.checkpoints, CHECKPOINT_FILE),
            *files_named(self._replay, CHUNK_FILE),
            *map(archive.path, archive.ids()),
        ):
            if path not in foreign and path.parent not in foreign:
                remove(path)
        self.remove_temporaries()
        for folder in self._folders:
            with contextlib.suppress(OSError):  # it holds something else
                folder.rmdir()
        self.delete_charts()
        remove(self.marker)

    def remove_temporaries(self) -> None:
        for folder in (self.path, *self._folders):
            remove_temporaries(folder)

    def remove_if_bare(self) -> None:
        """Remove the folder if it holds only its lock, which the caller must hold."""
        with contextlib.suppress(OSError):
            if list(self.path.iterdir()) == [self._lock]:
                self._lock.unlink()
                self.path.rmdir()

    def chart(self, member: int, began: float) -> Path:
        return self.tensorboard / f"member-{member}" / f"events.out.tfevents.{began:.0f}.sparring"

    def delete_charts(self) -> None:
        """Only Sparring's: others may keep events of their own in a folder of that name."""
        for path in list(self.tensorboard.glob("member-*/events.out.tfevents.*.sparring")):
            remove(path)
            with contextlib.suppress(OSError):
                path.parent.rmdir()
                self.tensorboard.rmdir()

    @property
    def _parts(self) -> tuple[Path, ...]:
        logs = (self.metrics, self.lineage, self.schedule, self.summary, self.worst_case)
        return (self.config, self.checkpoints, self.league, self.levels, self.game, *logs)

    @property
    def _folders(self) -> tuple[Path, ...]:
        return (self._replay, self.checkpoints, self.league)

    @property
    def _files(self) -> list[Path]:
        """The files with fixed names, except the marker."""
        files = [part for part in self._parts if part not in self._folders]
        return [*files, self.latest, index_path(self.league)]

    @property
    def is_marked(self) -> bool:
        """Whether run.json is Sparring's. Other tools use the name too."""
        try:
            marker = read_json(self.marker, "run")
        except UsageError:
            return False
        return isinstance(marker.get("seeds"), list) and marker.keys() <= {"seeds", "files"}

    def _taken_by_others(self) -> list[Path]:
        """Files and folders that have a name that a run writes to, but are not Sparring's."""
        if self.is_marked:  # the config is the run's own, however it was edited
            files = [path for path in self._files if path != self.config]
            taken = [path for path in files if path.exists() and not _has_version(path)]
            taken += [path for path in self._folders if path.is_symlink() or path.is_file()]
        else:
            taken = [path for path in (self.marker, *self._parts) if path.exists()]
            if self._lock.is_file() and self._lock.stat().st_size:  # locking would empty it
                taken.append(self._lock)
        return taken


def _has_version(path: Path) -> bool:
    """Each of our files states its version near its start, unless a kill cut a log short."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(2**20)
    is_cut = path.suffix == ".jsonl" and b"\n" not in start and b'{"'.startswith(start[:2])
    return b"format_version" in start or is_cut


def unused_folder(env_id: str) -> Path:
    """runs/NAME, or runs/NAME-2 and so on."""
    game = env_id.partition("(")[0] if env_id.endswith(")") else env_id  # OpenSpiel's parameters
    source, _, name = game.rpartition(":")
    if name == "env" and source.endswith(".py"):  # every PettingZoo game has this name
        name = Path(source).stem
    if names_program(env_id):
        name = short_name(env_id)
    base = path = Path("runs") / re.sub(r"[^\w.-]+", "-", name.rpartition("/")[2])
    number = 1
    while path.exists():
        number += 1
        path = base.with_name(f"{base.name}-{number}")
    return path
