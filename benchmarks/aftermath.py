"""What a run's folder must hold after a kill, and at its end."""

import contextlib
import json
import os
import time

import psutil

import sparring
from sparring.core.errors import UsageError
from sparring.league import League
from sparring.league.archive import Archive
from sparring.runs.checkpoints import Checkpoints
from sparring.store.lines import Lines
from sparring.store.tensors import read_tensors

_LOGS = ("metrics", "lineage")


def require(condition, fault):
    if not condition:
        raise AssertionError(fault)


def temporaries(folder):
    return {name for *_, names in os.walk(folder) for name in names if name.endswith("-tmp")}


def require_ended(processes):
    """They end by themselves, with any that they start meanwhile. If not, they are killed."""
    alive, polls = set(processes), 0
    while alive and polls < 600:
        time.sleep(0.05)
        states = dict.fromkeys(alive, psutil.STATUS_ZOMBIE)
        for process in alive:
            with contextlib.suppress(psutil.NoSuchProcess):
                states[process] = process.status()
                states |= {child: child.status() for child in process.children()}
        alive = {each for each in states if states[each] != psutil.STATUS_ZOMBIE}
        polls += psutil.STATUS_STOPPED not in states.values()
    for process in alive:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    require(not alive, f"{alive} outlived their run")


class Witness:
    """Remembers what has been saved in the folders of seeds that train together."""

    def __init__(self, folders):
        self.folders = folders
        self.round = None  # of the newest checkpoint that all of them have had
        self._logs, self._snapshots, self._opened = {}, {}, set()

    def last_logged(self):
        try:
            with (self.folders[-1] / "metrics.jsonl").open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
                return json.loads(file.read().split(b"\n")[-2])["round"]
        except (FileNotFoundError, IndexError):
            return 0

    def glance(self):
        """Note how far the run has come. Its process may be alive."""
        names = [{path.stem for path in each.glob("checkpoints/round-*")} for each in self.folders]
        if shared := set.intersection(*names):
            self.round = max(int(max(shared).removeprefix("round-")), self.round or 0)

    def check(self):
        """Nothing that a checkpoint held is gone or changed, and what could be opened still can."""
        self.glance()
        for folder in self.folders:
            kept = Checkpoints(folder / "checkpoints").readable(lambda fault: require(False, fault))
            if self.round is not None:
                by_round = {each.round: each for each in kept}
                require(self.round in by_round, f"{folder} has lost round {self.round}")
                self._check_checkpoint(folder, by_round[self.round].meta)
            self._check_opening(folder)

    def _check_checkpoint(self, folder, meta):
        for name in _LOGS:
            path, length = folder / f"{name}.jsonl", meta["logs"][name]
            log = path.read_bytes()[:length] if length else b""
            whole = len(log) == length and log.startswith(self._logs.get(path, b""))
            require(whole, f"{path} has lost lines")
            self._logs[path] = log
        for path in map(Archive(folder / "league", 0).path, meta["snapshots"]):
            read_tensors(path, "snapshot")
            data = path.read_bytes()
            require(self._snapshots.setdefault(path, data) == data, f"{path} has changed")

    def _check_opening(self, folder):
        try:
            sparring.load(folder)
        except UsageError as error:
            require(folder not in self._opened and not self.round, f"It does not load: {error}")
            require("sparring " in str(error), f"No command is offered: {error}")
            return
        self._opened.add(folder)
        if self.round:
            Lines(folder / "metrics.jsonl", "metrics").read(live=True)
            with League(folder / "league") as league:
                require(all(map(league.get, league.ids)), f"{folder} has an empty snapshot")


def result_of(folder):
    """All that a finished run holds, by name, but for its timings."""
    last = Checkpoints(folder / "checkpoints").readable(print)[0]
    archive = Archive(folder / "league", 0)
    files = [*map(archive.path, last.meta["snapshots"]), folder / "league" / "index.safetensors"]
    files += [*folder.glob("lineage.jsonl"), *folder.glob("schedule.yaml")]
    summary = json.loads((folder / "summary.json").read_text())
    metrics = Lines(folder / "metrics.jsonl", "metrics").read()
    return {
        **{name: array.tobytes() for name, array in last.arrays.items()},
        **{path.name: path.read_bytes() for path in files},
        "summary": summary | {"train_seconds": 0, "compile_seconds": 0},
        "metrics": [line | {"seconds": 0, "steps_per_second": 0} for line in metrics],
    }
