"""Progress on stderr: a live display on a terminal, and plain lines anywhere else."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sparring.core.text import printable, write_lines
from sparring.training.monitoring.events import Observer, Opening, Progress
from sparring.training.monitoring.status import headline, member_table, opening_lines, pace


class Display(Observer):
    """Shows the first round, the last, and between them one every `interval` seconds.

    A reader that has gone away does not stop the run.
    """

    interval: float

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._scored = clock, True
        self._shown_at = -math.inf
        self._unshown: Progress | None = None

    def opened(self, opening: Opening) -> None:
        self.close()  # seeds at different rounds resume one after another
        self._scored, self._shown_at = opening.spec.is_scored, -math.inf
        with contextlib.suppress(OSError):
            self._say(opening_lines(opening))

    def began_training(self, progress: Progress) -> None:
        self.noted(f"{_percent(progress)}  {pace(progress)}; compiling the evaluation...")

    def progressed(self, progress: Progress) -> None:
        self._unshown = progress
        if progress.share >= 1 or self._clock() - self._shown_at >= self.interval:
            self._catch_up()

    def noted(self, message: str) -> None:
        with contextlib.suppress(OSError):
            self._say([message])

    def close(self) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        progress, self._unshown = self._unshown, None
        if progress:
            self._shown_at = self._clock()
            with contextlib.suppress(OSError):
                self._show(progress)

    def _say(self, lines: Iterable[str]) -> None:
        raise NotImplementedError

    def _show(self, progress: Progress) -> None:
        raise NotImplementedError


class PlainDisplay(Display):
    interval = 5.0
    _TABLE_INTERVAL, _TABLE_HEIGHT = 60.0, 18

    def __init__(self, stream: TextIO, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(clock)
        self._stream, self._table_at = stream, -math.inf

    def _say(self, lines: Iterable[str]) -> None:
        write_lines(lines, self._stream)

    def _show(self, progress: Progress) -> None:
        lines = [f"{_percent(progress)}  {pace(progress)}; {headline(progress.members)}"]
        if progress.share >= 1 or self._clock() - self._table_at >= self._TABLE_INTERVAL:
            self._table_at = self._clock()
            members = member_table(progress.members, self._scored, self._TABLE_HEIGHT)
            lines += [f"      {line}" for line in members]
        self._say(lines)


class LiveDisplay(Display):
    interval = 0.2

    def __init__(self, console: Console, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(clock)
        self._console = console
        self._live: Live | None = None

    def close(self) -> None:
        super().close()
        live, self._live = self._live, None
        if live:
            with contextlib.suppress(OSError):
                live.stop()

    def _say(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._console.print(Text(printable(line)), soft_wrap=True)

    def _show(self, progress: Progress) -> None:
        if self._live is None:
            # No refresh thread: it would compete with the loop for the interpreter.
            self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False)
            self._live.start()
            self._console.show_cursor()  # a second Ctrl-C leaves no chance to bring it back
        width, height = self._console.size
        figures = f"{_percent(progress)}  {pace(progress)}"
        bar = ProgressBar(1, progress.share, width=min(max(width - len(figures) - 1, 1), 24))
        top = Table.grid(padding=(0, 1))
        top.add_row(bar, _line(figures))
        members = member_table(progress.members, self._scored, height - 5, width)
        rows = [_line(line, "dim" if at == 0 else "") for at, line in enumerate(members)]
        self._live.update(
            Group(top, _line(headline(progress.members), "bold"), *rows), refresh=True
        )


@contextlib.contextmanager
def watching(shown: bool = True) -> Iterator[Observer]:
    """The display that suits stderr."""
    if not shown or sys.stderr is None:
        yield Observer()
        return
    console = Console(file=sys.stderr)
    is_live = sys.stderr.isatty() and console.is_terminal and not console.is_dumb_terminal
    with contextlib.closing(LiveDisplay(console) if is_live else PlainDisplay(sys.stderr)) as each:
        yield each


def _percent(progress: Progress) -> str:
    return f"{int(100 * progress.share):3}%"


def _line(text: str, style: str = "") -> Text:
    return Text(printable(text), style, no_wrap=True, overflow="crop")
