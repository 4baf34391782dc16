import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sparring.core.errors import DamagedFileError
from sparring.league import League, shared

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# These run as scripts, since a process that has started JAX or PyTorch should not fork.
WORKERS = """
import multiprocessing, sys
from sparring.league import League

def work(league, results):
    added = []
    for _ in range(5):
        added.append(league.add({}))
        for _ in range(10):
            league.record(0, 1.0)
    results.put((added, league.sample(64).tolist()))

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[2])
    league, results = League(sys.argv[1], sampler="fsp", seed=0), context.Queue()
    league.add({})
    workers = [context.Process(target=work, args=(league, results)) for _ in range(3)]
    for worker in workers:
        worker.start()
    added, draws = zip(*(results.get(timeout=60) for _ in workers))
    for worker in workers:
        worker.join()
    assert sorted(sum(added, [])) == list(range(1, 16))
    assert len(set(map(tuple, draws))) == 3
"""

KILLS = """
import itertools, os, signal, sys
from sparring.league import League

def die_at(point):
    calls = itertools.count()
    def hook(event, args):
        if event in ("open", "os.rename", "os.remove") and next(calls) == point:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)

for point in itertools.count():
    folder = f"{sys.argv[1]}/{point}"
    league = League(folder, capacity=2)
    league.add({"id": 0}), league.add({"id": 1}), league.record(1, 1.0)
    if (child := os.fork()) == 0:
        die_at(point)
        league.add({"id": 2}), league.record(1, 1.0), league.close()
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(code)
    if code != -signal.SIGKILL:
        break
"""


def run(tmp_path, source, *arguments):
    script = tmp_path / "script.py"
    script.write_text(source)
    command = [sys.executable, script, tmp_path / "pool", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=120).stdout


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_lose_no_snapshot_or_result_and_draw_differently(tmp_path, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"needs {method}")
    run(tmp_path, WORKERS, method)
    league = League(tmp_path / "pool")
    assert (len(league), league.stats()[0]["games"]) == (16, 150)


@needs_fork
def test_a_kill_before_any_file_operation_leaves_a_whole_league(tmp_path):
    codes = [int(code) for code in run(tmp_path, KILLS).split()]
    assert codes == [-signal.SIGKILL] * (len(codes) - 1) + [0]
    outcomes = set()
    for folder in (tmp_path / "pool").iterdir():
        league = League(folder)
        outcomes.add((*league.ids, league.stats()[1]["games"]))
        league.add({"id": league.ids[-1] + 1})
        assert [league.get(snapshot)["id"] for snapshot in league.ids] == league.ids
        league.close()
        assert len({path.name for path in folder.iterdir()} - {"lock"}) == 3
    assert outcomes == {(0, 1, 1), (1, 2, 1), (1, 2, 2)}


def test_threads_lose_no_result_while_the_journal_is_compacted(tmp_path, monkeypatch):
    monkeypatch.setattr(shared, "_JOURNAL_BYTES", 300)
    handles = [League(tmp_path), League(tmp_path)]
    handles[0].add({})
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda index: handles[index % 2].record(0, 1), range(100)))
    assert [handle.stats()[0]["games"] for handle in handles] == [100, 100]
    assert sum(path.stat().st_size for path in tmp_path.glob("journal-*")) < 400


def test_two_handles_with_one_seed_draw_differently(tmp_path):
    first, second = League(tmp_path, seed=0), League(tmp_path, seed=0)
    first.add({}), first.add({})
    assert not np.array_equal(first.sample(64), second.sample(64))


def test_a_half_written_line_is_dropped_and_an_altered_one_is_named(tmp_path):
    league = League(tmp_path)
    league.record(league.add({}), 1)
    (journal,) = tmp_path.glob("journal-*")
    journal.write_bytes((journal.read_bytes() * 2)[:-4])
    League(tmp_path).record(0, 0)
    assert league.stats()[0]["win_rate"] == 0.5
    journal.write_bytes(journal.read_bytes().replace(b"1.0", b"0.0"))
    with pytest.raises(DamagedFileError, match=journal.name):
        League(tmp_path)
    journal.unlink()
    assert league.stats()[0]["games"] == 0
