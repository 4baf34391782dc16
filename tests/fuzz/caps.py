"""Caps on the memory and the time that a reader may take for one input."""

import contextlib
import resource
import signal
import sys
import traceback
from pathlib import Path

import pytest

from sparring.core.errors import SparringError

MORE_BYTES = 2**31
CPU_SECONDS = 20  # a case takes milliseconds; this only ends one that would not end
SECONDS = 300  # for one that waits, on a machine that may be busy

needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


class Endless(BaseException):
    pass


@contextlib.contextmanager
def capped():
    def stop(*_):
        raise Endless

    limits = resource.getrlimit(resource.RLIMIT_AS)
    handlers = {number: signal.signal(number, stop) for number in (signal.SIGPROF, signal.SIGALRM)}
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MORE_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    signal.alarm(SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        for number, handler in handlers.items():
            signal.signal(number, handler)


def sweep(quick, thorough):
    slow = pytest.param(range(quick, thorough), marks=pytest.mark.slow, id="thorough")
    return pytest.mark.parametrize("seeds", [pytest.param(range(quick), id="quick"), slow])


class Trial:
    """Calls readers under the caps, and collects whatever else than a clear error comes out."""

    def __init__(self):
        self.read, self.refused, self.leaks = 0, 0, {}

    def __call__(self, case, reader, *arguments):
        try:
            with capped():
                reader(*arguments)
            self.read += 1
        except SparringError:
            self.refused += 1
        except (Exception, Endless) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [each for each in frames if "/src/sparring/" in each.filename] or frames
            place = f"{type(error).__name__} at {Path(last[-1].filename).name}:{last[-1].lineno}"
            self.leaks.setdefault(place, f"{case!a:.150}, {reader.__name__}: {error!a:.150}")

    def assert_clear(self):
        assert not self.leaks, "\n".join(f"{place}: {how}" for place, how in self.leaks.items())
        assert self.read and self.refused
