"""A message that is printed if this process dies.

When a peer is lost, JAX aborts the process from C++, and no Python code runs. So a small child
process holds the message, and prints it when the pipe from its parent closes.
"""

import contextlib
import json
import subprocess
import sys

_CHILD = """
import json, signal, sys
for number in (signal.SIGINT, signal.SIGTERM):  # Slurm signals every process of a task
    signal.signal(number, signal.SIG_IGN)
message = ""
for line in sys.stdin:
    message = json.loads(line)
sys.stderr.write(message)
"""


class LastMessage:
    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _CHILD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )

    def set(self, message: str) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError):  # losing the child is no reason to stop training
            self._child.stdin.write(json.dumps(message).encode() + b"\n")

    def close(self) -> None:
        """Print the message now, if there is one."""
        self._child.communicate()
