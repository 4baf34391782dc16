"""The process: its signals, its streams and its exit code."""

import gc
import io
import os
import signal
import sys
from typing import Any

# Importing and tracing make many lasting objects, which Python would scan over and over.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # JAX would take most of every GPU's memory, and leave none for a second command.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_at_once)
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    from sparring.cli.app import app

    app(prog_name="sparring")


def _exit_at_once(number: int, frame: Any) -> None:
    """On Ctrl-C. Training installs its own handler, and no other command has anything to save.

    KeyboardInterrupt is unreliable: imports turn it into other errors, and callbacks swallow it.
    """
    if os.isatty(2):
        os.write(2, b"\n")
    os._exit(128 + number)
