"""A stream that hides its errors from HDF5 until the file is closed.

If a write raises while HDF5 is closing an array or a file, h5py may drop the exception and leave a
part unwritten, and the library corrupts its own memory. A full disk or Ctrl-C would do that.
"""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO


class GuardedStream:
    """Forwards the stream's methods. After the first error they do nothing."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.error: BaseException | None = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._stream, name)
        return lambda *arguments: 0 if self.error else self.attempt(method, *arguments)

    def attempt(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            self.error = error.with_traceback(None)  # whose frames view HDF5's memory
            return 0


@contextlib.contextmanager
def deferring_errors(stream: BinaryIO) -> Iterator[GuardedStream]:
    """Errors from the stream or from a signal handler are raised when the block ends."""
    guarded = GuardedStream(stream)
    try:
        with contextlib.ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():  # where handlers run
                for number in signal.valid_signals():
                    if callable(handler := signal.getsignal(number)):
                        restore.callback(signal.signal, number, handler)
                        signal.signal(number, functools.partial(guarded.attempt, handler))
            yield guarded
    finally:
        if guarded.error:
            raise guarded.error
