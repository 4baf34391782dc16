import os
import socket

import psutil
import pytest

from sparring.envs.workers import processes

WORKER = """
import os, socket, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
line = socket.socket(fileno=int(sys.argv[1]))
line.sendall(f"{os.environ['JAX_PLATFORMS']} {child.pid}".encode())
time.sleep(60)
"""


@pytest.mark.parametrize("has_groups", [True, False])
def test_a_worker_is_kept_off_the_gpu_and_ends_with_what_it_started(
    has_groups, tmp_path, monkeypatch
):
    (tmp_path / "idle_worker.py").write_text(WORKER)
    monkeypatch.setenv("JAX_PLATFORMS", "cuda")
    if not has_groups:  # as on Windows
        monkeypatch.delattr(os, "killpg", raising=False)
    near, far = socket.socketpair()
    with near, far:
        near.settimeout(60)
        worker = processes.start("idle_worker", far, [str(tmp_path)])
        platform, child = near.recv(100).split()
        started = psutil.Process(int(child))
        processes.kill(worker.pid)
    assert platform == b"cpu"
    assert worker.wait(30) != 0
    _, left = psutil.wait_procs([started], timeout=1)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in left)
