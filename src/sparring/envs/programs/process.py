"""A running program that answers each line with one line, and the ways in which that fails."""

import contextlib
import io
import select
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from sparring.core.errors import GameError
from sparring.core.text import printable, write_lines
from sparring.core.user_code import no_answer
from sparring.envs.programs import guard

MOST_BYTES = 2**24  # of one line
_KEPT_LINES = _KEPT_WIDTH = 2000  # of stderr, between two answers
_CLOSING = 1.0  # seconds


def quoted(output: bytes, most: int = 200) -> str:
    """Safe for a terminal. Of a long text, the start and the end."""
    ends = output if len(output) <= 8 * most else output[: 4 * most] + output[-4 * most :]
    text = printable(ends.decode(errors="backslashreplace").strip())
    if len(text) > most:
        text = f"{text[: most * 2 // 3]} ... {text[-most // 3 :]}"
    return f"`{text}`"


class _Output(io.RawIOBase):
    """A pipe that ends with its program, even if a daemon that the program started holds it."""

    def __init__(self, pipe: Any, killed: threading.Event) -> None:
        self._pipe, self._killed, self._poll = pipe, killed, select.poll()
        self._poll.register(pipe, select.POLLIN)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._poll.poll(1000 * _CLOSING):
            if self._killed.is_set():
                return 0
        return self._pipe.readinto(buffer)


def _buffered(pipe: Any, killed: threading.Event) -> io.BufferedIOBase:
    if sys.platform == "win32":  # which cannot poll a pipe
        return pipe
    return io.BufferedReader(_Output(pipe.raw, killed), 2**16)


class Process:
    """Reads and writes block. A thread ends the wait by killing a program that takes too long."""

    def __init__(self, words: Sequence[str], timeout: float) -> None:
        self._timeout, self._lines, self._is_waiting, self._hangs = timeout, 0, False, False
        self._printed = deque[bytes](maxlen=_KEPT_LINES)
        self._killed = threading.Event()
        script = [sys.executable, "-IS", guard.__file__]
        self._guard: Any = subprocess.Popen(script, 0, stdin=PIPE, stdout=DEVNULL, **_in_group(0))
        try:
            self._child: Any = subprocess.Popen(
                words, stdin=PIPE, stdout=PIPE, stderr=PIPE, **_in_group(self._guard.pid)
            )
        except OSError as error:
            self._guard.communicate()
            raise GameError(_why_not_started(words[0], error)) from None
        self._stdout = _buffered(self._child.stdout, self._killed)
        assert self._guard.stdin
        self._guard.stdin.write(b"%d\n" % self._child.pid)
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._watch, daemon=True).start()

    def answer(self, line: bytes) -> bytes:
        self._lines, self._is_waiting = self._lines + 1, True
        with contextlib.suppress(OSError):  # it has ended, and its output may say why
            self._child.stdin.write(line + b"\n")
            self._child.stdin.flush()
        answer = self._stdout.readline(MOST_BYTES)
        self._is_waiting = False
        if not answer.endswith(b"\n"):
            raise self._why_unfinished(answer)
        if self._printed:
            self._pass_on_stderr()
        return answer

    def close(self) -> None:
        """The end of its input asks it to exit."""
        if not self._is_waiting:  # or another thread holds the pipes
            with contextlib.suppress(OSError):
                self._child.stdin.close()
            self._child.stdout.close()
            self._exit_code()
        self.kill()
        self._pass_on_stderr()

    def kill(self) -> None:
        self._killed.set()
        with contextlib.suppress(OSError, ValueError), self._guard.stdin as pipe:
            pipe.write(b"\n")
        self._guard.wait()
        self._child.kill()  # in case it has left the group
        self._child.wait()
        self._stderr_reader.join(_CLOSING)

    def _why_unfinished(self, answer: bytes) -> GameError:
        if len(answer) == MOST_BYTES:
            problem = f"sent over {MOST_BYTES // 2**20} MiB in one line, which is the limit."
        elif self._hangs:
            problem = f"hangs: {no_answer(self._timeout)} It must end each answer with a newline, "
            problem += "and flush stdout."
        elif (code := self._exit_code()) is None:
            problem = "closed its stdout, and did not answer."
        elif code == 0:
            problem = "ended, and did not answer. It needs an adapter, to answer each request."
        else:
            cause = f"signal {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
            problem = f"ended ({cause}), and did not answer."
        self.kill()
        printed = b" | ".join(filter(None, map(bytes.strip, self._take_stderr())))
        for stream, text in (("stdout", answer), ("stderr", printed)):
            problem += f" On {stream} it printed {quoted(text, 750)}." if text else ""
        return GameError(f"The program {problem}")

    def _exit_code(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._child.wait(_CLOSING)
        return None

    def _watch(self) -> None:
        """Counts ticks and not the clock, which also runs while the command is suspended."""
        tick, line, waited = min(self._timeout / 4, 1), 0, 0.0
        while not self._killed.wait(tick):
            waited = waited + tick if self._is_waiting and line == self._lines else 0
            line, self._hangs = self._lines, waited >= self._timeout
            if self._hangs or self._child.poll() is not None:  # its children may hold the pipe
                self.kill()

    def _read_stderr(self) -> None:
        with self._child.stderr as stream:
            while line := stream.readline(_KEPT_WIDTH):
                self._printed.append(line)

    def _take_stderr(self) -> list[bytes]:
        return [self._printed.popleft() for _ in range(len(self._printed))]

    def _pass_on_stderr(self) -> None:
        """Only after an answer, so that a crash's trace appears once, in the error."""
        lines = (line.decode(errors="backslashreplace") for line in self._take_stderr())
        write_lines((line.rstrip().expandtabs() for line in lines), sys.stderr)


def _in_group(leader: int) -> dict[str, Any]:
    """Not ours, since Ctrl-C is the trainer's to handle. 0 starts a new group."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"process_group": leader}


def _why_not_started(program: str, error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and not Path(program).exists():
        return f"There is no program {program!r}. Install it, or give its path."
    return (
        f"{program!r} could not be started: {error.strerror}. Give the path of an executable file, "
        "as in exec:./game, or put what runs it first, as in exec:mono game.exe."
    )
