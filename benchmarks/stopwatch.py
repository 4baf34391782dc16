"""Where the time of a run in this process goes, once it has compiled."""

import collections
import contextlib
import functools
import time
from unittest import mock

from sparring.store.lines import Lines
from sparring.training.device.engine import Engine
from sparring.training.loop import Loop
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.nash_table import NashTable
from sparring.training.opponents.turns import Turns
from sparring.training.seed_run import SeedRun
from sparring.training.selection.champion import Final
from sparring.training.selection.evaluator import Evaluator

TRAINING = "the training program"
# A call's time goes to the innermost of these.
PARTS = {
    TRAINING: [(Engine, "train")],
    "evaluation": [(Evaluator, "measure"), (NashTable, "update")],
    "the final": [(Final, "play")],
    "snapshots": [(Matchmaker, "add")],
    "opponents and transfers": [
        (Turns, "draw_opponents"),
        (Engine, "_inputs"),
        (Engine, "policies"),
    ],
    "logging": [(SeedRun, "record_results"), (SeedRun, "log"), (Lines, "append")],
    "checkpoints": [(Loop, "save")],
    "the rest": [(Loop, "begin"), (Loop, "train")],
}


class Stopwatch:
    def __init__(self):
        self.wall, self.cpu = collections.Counter(), collections.Counter()
        self._open, self._since = [], (0.0, 0.0)

    @contextlib.contextmanager
    def running(self):
        with contextlib.ExitStack() as stack:
            for part, methods in (PARTS | {None: [(Loop, "_finish_compiling")]}).items():
                for owner, name in methods:
                    timed = self._timed(part, getattr(owner, name))
                    stack.enter_context(mock.patch.object(owner, name, timed))
            yield self

    def _timed(self, part, method):
        @functools.wraps(method)
        def timed(*arguments, **keywords):
            self._charge()
            self._open.append(part)
            try:
                return method(*arguments, **keywords)
            finally:
                self._charge()
                self._open.pop()

        return timed

    def _charge(self):
        now = time.perf_counter(), time.process_time()
        if self._open and self._open[-1]:
            self.wall[self._open[-1]] += now[0] - self._since[0]
            self.cpu[self._open[-1]] += now[1] - self._since[1]
        self._since = now
