"""Real processes, on loopback only."""

import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

import sparring
from sparring import Cluster, UsageError
from sparring.cli.app import app
from sparring.config.reading import file_layer, mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.training.distributed.own_code import require_own_code
from tests import runs

ROOT = Path(__file__).parents[3]
LIMIT = 240  # seconds for anything that compiles
STOP_SECONDS = 30  # as docs/machines.md states
LOST = (1, -signal.SIGABRT)  # JAX aborts a process, unless a collective fails first
GAME = f"{ROOT}/tests/probes.py:RepeatedTurns"
POPULATION = {
    "population.size": 4,
    "population.evolve": "pbt",
    "population.interval": 1,
    "league.sampler": "fsp",
    "league.opponents": 1,
    "steps": 4 * 4 * runs.ROUND,
}


def arguments(settings):
    return [f"{key}={value}" for key, value in (runs.TINY | settings).items()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, *processes):
    deadline = time.monotonic() + LIMIT
    while not condition():
        assert time.monotonic() < deadline
        for process in processes:
            assert process.poll() is None, process.said()
        time.sleep(0.05)


class Process(subprocess.Popen):
    """Python in a folder of its own, which stands for its machine's disk."""

    def __init__(self, home, *words, **variables):
        home.mkdir(exist_ok=True)
        self.home, self.log = home, home.with_suffix(".log")
        paths = [ROOT, Path(sparring.__file__).parents[1]]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), **variables}
        with self.log.open("w") as log:
            command = [sys.executable, *map(str, words)]
            # Through a pipe, which stays open until the last message of a dead process is out.
            self._logger = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log)
            with self._logger.stdin as pipe:
                super().__init__(command, cwd=home, env=environment, stdout=pipe, stderr=pipe)

    def said(self):
        return self.log.read_text()

    def ends(self, code, *phrases, within=LIMIT):
        assert self.wait(within) in np.atleast_1d(code), self.said()
        self._logger.wait(within)
        last_words = "\n".join(self.said().splitlines()[-2:])
        assert all(phrase in last_words for phrase in phrases), self.said()


class Machines:
    def __init__(self, folder):
        self.folder, self.started, self.port = folder, [], free_port()

    def python(self, process, *words, **variables):
        self.started.append(Process(self.folder / f"machine-{process}", *words, **variables))
        return self.started[-1]

    def one(self, process, *words, **variables):
        flags = ["--coordinator", f"127.0.0.1:{self.port}", "--processes", 2]
        flags += ["--process-id", process]
        return self.python(process, "-m", "sparring", *words, *flags, **variables)

    def both(self, *words):
        self.port = free_port()
        return [self.one(process, *words) for process in range(2)]

    def task(self, process, *words, **variables):
        job = {
            "SLURM_JOB_ID": "7",
            "SLURM_STEP_NODELIST": "127.0.0.[1-2]",
            "SLURM_NTASKS": "2",
            "SLURM_PROCID": str(process),
            "JAX_COORDINATOR_PORT": str(self.port),
        }
        return self.python(process, "-m", "sparring", *words, "--slurm", **job, **variables)

    def script(self, process, text, wait=LIMIT):
        cluster = f"sparring.Cluster('127.0.0.1:{self.port}', 2, {process}, {wait})"
        return self.python(process, "-c", f"import sparring; cluster = {cluster}\n{text}")


@pytest.fixture
def machines(tmp_path):
    own = socket.getaddrinfo(socket.gethostname(), None)
    if not all(ipaddress.ip_address(each[4][0]).is_loopback for each in own):
        pytest.skip("JAX's collectives listen at the host name's address, which is not loopback")
    machines = Machines(tmp_path)
    yield machines
    for process in machines.started:
        process.kill()
        process.wait()


def rounds_logged(run):
    log = run / "metrics.jsonl"
    return log.read_text().count("\n") if log.exists() else 0


def round_saved(run):
    return int(runs.checkpoints(run)[-1].stem.removeprefix("round-"))


def play_on(run, *processes):
    """Until the processes have trained some more."""
    wait_until(lambda: "%  " in processes[0].said(), *processes)
    before = rounds_logged(run)
    wait_until(lambda: rounds_logged(run) > before + 2, *processes)


def test_members_on_two_slurm_tasks_train_as_on_two_devices(machines, tmp_path):
    words = ("train", GAME, *arguments(POPULATION), "--out", "run")
    # The follower has devices to spare, which placement.devices leaves out.
    leader, follower = machines.task(0, *words), machines.task(1, *words, JAX_NUM_CPU_DEVICES="3")
    alone = runs.train(GAME, tmp_path / "alone", POPULATION | {"placement.devices": 2})
    leader.ends(0)
    follower.ends(0, "Process 0 has finished")
    assert not list(follower.home.iterdir())
    runs.assert_same_run(leader.home / "run", alone)
    assert any(line["parent"] != line["member"] for line in runs.lines(alone / "lineage.jsonl"))


@pytest.mark.slow
def test_one_members_games_on_two_processes_train_as_on_two_devices(machines, tmp_path):
    settings = {"steps": 2 * runs.ROUND}
    script = (
        "def game():\n"
        "    from tests.probes import RepeatedTurns; return RepeatedTurns()\n"
        f"settings = {runs.TINY | settings}\n"
        "run = sparring.train(game, out='run', overrides=settings, cluster=cluster)\n"
        "print('Returned', run)"
    )
    leader, follower = (machines.script(process, script) for process in range(2))
    alone = runs.train(GAME, tmp_path / "alone", settings | {"placement.devices": 2})
    leader.ends(0, "Returned run")
    follower.ends(0, "Returned None")
    np.testing.assert_equal(runs.last_state(leader.home / "run"), runs.last_state(alone))


@pytest.mark.slow
def test_a_slurm_run_outlives_sigterm_and_the_death_of_either_process(machines):
    words = ("train", GAME, *arguments({"steps": 10**9}), "--out", "run")
    tasks = [machines.task(at, *words) for at in range(2)]
    run = tasks[0].home / "run"
    play_on(run, *tasks)
    for task in tasks:
        sockets = psutil.Process(task.pid).net_connections()
        assert {each.laddr.ip.removeprefix("::ffff:")[:4] for each in sockets} == {"127."}
    tasks[1].terminate()
    for task in tasks:
        task.ends(128 + signal.SIGTERM, "checkpoint written", "sparring resume run")
    assert round_saved(run) == rounds_logged(run) > 0

    (tasks[1].home / "run").mkdir()  # the game is code, so the follower's own disk must name it
    shutil.copy(run / "config.yaml", tasks[1].home / "run")
    for victim, devices in ((1, 2), (0, 1)):
        pair = machines.both("resume", "run", f"placement.devices={devices}")
        play_on(run, *pair)
        pair[victim].kill()
        survivor = pair[1 - victim]
        survivor.ends(LOST, "has died", "sparring resume run", within=STOP_SECONDS)

    saved = round_saved(run)
    watcher = runs.Watcher(saved + 1, lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt):
        runs.resume(run, {"placement.devices": 2}, watcher=watcher)
    logged = [line["round"] for line in runs.lines(run / "metrics.jsonl")]
    assert logged == list(range(1, saved + 2))


@pytest.mark.slow
def test_a_follower_without_the_game_stops_both(machines):
    script = (
        "def game():\n"
        "    from tests.probes import RepeatedTurns\n"
        "    return open('board.txt') if cluster.process_id else RepeatedTurns()\n"
        f"try: sparring.train(game, overrides={runs.TINY}, cluster=cluster)\n"
        "except sparring.UsageError as error: print(error); raise SystemExit(2)"
    )
    for process in [machines.script(process, script) for process in range(2)]:
        process.ends(2, "Process 1 cannot take part", "board.txt")


def test_unequal_devices_stop_both(machines):
    words = ("train", "tic_tac_toe")
    for process in [machines.one(at, *words, JAX_NUM_CPU_DEVICES=str(at + 1)) for at in range(2)]:
        process.ends(2, "devices differ", "placement.devices=1")


@pytest.mark.slow
def test_unequal_versions_stop_both(machines):
    older = "import importlib.metadata as m, sparring.api; m.version = lambda name: '0.0.1'\n"
    script = "sparring.train('tic_tac_toe', cluster=cluster)"
    for process in [machines.script(0, script), machines.script(1, older + script)]:
        process.ends(1, "UsageError", "Process 1 has sparring 0.0.1")


@pytest.mark.slow
def test_a_process_whose_peer_never_arrives_says_what_to_check(machines):
    script = "sparring.train('tic_tac_toe', cluster=cluster)"
    leader = machines.script(0, script, wait=1)
    machines.port = free_port()
    for process in (machines.script(1, script, wait=1), leader):
        process.ends(LOST, "did not connect", "within 1 seconds")


def test_a_port_that_is_taken_is_refused(machines):
    with socket.create_server(("127.0.0.1", machines.port)):
        machines.one(0, "train", "tic_tac_toe").ends(2, "a free port")


def test_a_frozen_process_is_lost(machines):
    script = (
        "import os, signal\n"
        "from sparring.training.distributed import group as module\n"
        "module.HEARTBEAT_SECONDS, group = 4, module.Group()\n"
        "with group.joined(cluster, 'auto'):\n"
        "    group.set_folder('run')\n"
        "    if cluster.process_id: os.kill(os.getpid(), signal.SIGSTOP)\n"
        "    group.exchange()"
    )
    leader, _ = (machines.script(process, script) for process in range(2))
    leader.ends(LOST, "stopped answering", "sparring resume run")


@pytest.fixture
def marking_game(tmp_path):
    """A game whose import leaves a file in the working folder."""
    file = tmp_path / "marking.py"
    file.write_text("open('imported', 'w').close()\nfrom tests.probes import RepeatedTurns\n")
    return f"{file}:RepeatedTurns"


def test_process_0_cannot_make_another_import_code(machines, marking_game):
    leader = machines.one(0, "train", marking_game, *arguments({}))
    follower = machines.one(1, "train", GAME, *arguments({}))
    for process in (leader, follower):
        process.ends(2, "Process 1 cannot take part", "marking.py", "config.yaml")
    assert (leader.home / "imported").exists() and not (follower.home / "imported").exists()


@pytest.mark.parametrize(
    "named",
    [
        {"env": {"id": "other.py:make"}},
        {"env": {"id": "gymnasium:other:Game-v0"}},
        {"env": {"id": "gymnasium:Ant-v5", "kwargs": {"files": ["other"]}}},
        {"league": {"include": ["other:bot"]}},
        {"eval": {"against": ["other.py:bot"]}},
        {"learner": {"any": [{"key": "other:function"}]}},
    ],
)
@pytest.mark.parametrize("has_a_config", [True, False])
def test_code_is_refused_under_any_key(named, has_a_config, tmp_path):
    def own():
        return [source_layer(GAME) if has_a_config else file_layer(tmp_path / "config.yaml")]

    with pytest.raises(UsageError, match=r"names '[^']*other.*copy the run's config\.yaml"):
        require_own_code({"env": {"id": "tic_tac_toe"}} | named, own, None)


def test_a_library_game_needs_nothing_on_a_followers_disk():
    layers = [source_layer("tic_tac_toe"), mapping_layer(POPULATION)]
    config = resolve(layers).config.model_dump(mode="json")
    config["env"] |= {"id": "openspiel:go", "kwargs": {"board_size": 5}}
    require_own_code(config, lambda: pytest.fail("It read its own config."), None)


def test_agents_on_the_disk_of_process_0_alone_are_no_obstacle():
    config = resolve([source_layer(GAME)]).config.model_dump(mode="json")
    elsewhere = {"init_from": "runs/elsewhere"}
    own = [source_layer(GAME), mapping_layer(elsewhere)]
    require_own_code(config | elsewhere, lambda: own, None)


@pytest.mark.parametrize(
    ("nodes", "first"),
    [
        ("node1", "node1"),
        ("node1,other[2-3]", "node1"),
        ("node[007]", "node007"),
        ("node[007,009-015],other", "node007"),
        ("rack[2-3]-node[07,09]-ib", "rack2-node07-ib"),
    ],
)
def test_slurm_tasks_meet_on_the_first_node(nodes, first, monkeypatch):
    job = {"JOB_ID": "4103", "STEP_NODELIST": nodes, "NTASKS": "3", "PROCID": "2"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.delenv("JAX_COORDINATOR_PORT", raising=False)
    assert Cluster.from_slurm() == Cluster(f"{first}:61447", 3, 2)


@pytest.mark.parametrize("command", ["train", "resume"])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--coordinator 127.0.0.1:7777", "Add --processes and --process-id"),
        ("--processes 2 --process-id 0", "Add --coordinator"),
        ("--coordinator 127.0.0.1 --processes 2 --process-id 0", "HOST:PORT"),
        ("--coordinator 127.0.0.1:70000 --processes 2 --process-id 0", "65535"),
        ("--coordinator 127.0.0.1:7777 --processes 2 --process-id 2", "from 0 to 1"),
        ("--coordinator 127.0.0.1:7777 --processes 0 --process-id 0", "1 or more"),
        ("--coordinator 127.0.0.1:7777 --processes two --process-id 0", "--processes"),
        ("--slurm --processes 2", "not both"),
        ("--slurm", "srun"),
    ],
)
def test_flags_that_cannot_work_exit_2(command, flags, message, monkeypatch):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    result = CliRunner().invoke(app, [command, "tic_tac_toe", *flags.split()])
    assert result.exit_code == 2
    assert message in result.output


def test_an_ipv6_coordinator_is_written_in_brackets():
    assert Cluster("[::1]:7777", 2, 0).address == ("::1", 7777)
    with pytest.raises(UsageError, match="HOST:PORT"):
        Cluster("::1:7777", 2, 0)


def test_no_source_file_uses_the_private_modules_of_jax():
    files = Path(sparring.__file__).parent.rglob("*.py")
    assert not [file.name for file in files if b"jax._src" in file.read_bytes()]


@pytest.mark.slow
def test_own_parts_train_one_member_over_two_machines(machines):
    parts = ROOT / "examples" / "own_parts"
    own = [
        f"network.kind={parts}/tower.py:Tower",
        f"learner.kind={parts}/reinforce.py:Reinforce",
        f"league.sampler={parts}/even.py:even",
    ]
    sizes = [each for each in arguments({"steps": 2 * runs.ROUND}) if "learner." not in each]
    leader, follower = machines.both("train", "tic_tac_toe", "--out", "run", *own, *sizes)
    leader.ends(0)
    follower.ends(0)
    assert "2 machines" in leader.said()
    assert all("policy_loss" in line for line in runs.lines(leader.home / "run/metrics.jsonl"))
