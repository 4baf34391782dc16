"""Starting and ending a worker's process, on POSIX and on Windows."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import psutil

# Each worker has one core's share of the work already.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A game or bot that uses JAX would otherwise claim most of the trainer's GPU.
_NO_ACCELERATOR = {"JAX_PLATFORMS": "cpu"}


def start(module: str, connection: socket.socket, path: Sequence[str]) -> subprocess.Popen:
    """Run `module` with the connection's number and this process's id as its arguments."""
    number = connection.fileno()
    # Either way it has a process group of its own, since Ctrl-C is the trainer's to handle.
    options: dict[str, Any]
    if sys.platform == "win32":
        connection.set_inheritable(True)
        options = {
            "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [number]}),
            "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP,
        }
    else:
        options = {"pass_fds": [number], "start_new_session": True}
    return subprocess.Popen(
        [sys.executable, "-uPm", module, str(number), str(os.getpid())],
        stdin=subprocess.DEVNULL,
        stdout=2,  # what a game prints must not spoil --json
        env=_ONE_THREAD | os.environ | _NO_ACCELERATOR | {"PYTHONPATH": os.pathsep.join(path)},
        **options,
    )


def kill(worker: int) -> None:
    """End the worker with this process id, and anything that its game started."""
    with contextlib.suppress(ProcessLookupError, PermissionError, psutil.Error):
        if hasattr(os, "killpg"):
            os.killpg(worker, signal.SIGKILL)
            return
        root = psutil.Process(worker)
        for process in (*root.children(recursive=True), root):
            with contextlib.suppress(psutil.Error):
                process.kill()


def exit_with(trainer: int) -> None:
    """A worker that is stuck in a game would not notice that the trainer was killed."""
    if sys.platform == "win32":  # where an orphan keeps its parent's id
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(trainer).wait()
    else:
        while os.getppid() == trainer:
            time.sleep(0.5)
    kill(os.getpid())
