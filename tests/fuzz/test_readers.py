"""Whatever a config, a name or a folder holds, it is read or refused with a clear error."""

import random
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import sparring
from sparring.cli.commands.snapshots import snapshots
from sparring.config.reading import argument_layer
from sparring.config.resolve import resolve, source_layer
from sparring.config.schema import config_yaml
from sparring.league import League
from sparring.learners.registry import LEARNERS
from sparring.report import lineage_charts, log_charts
from sparring.report.header import page_header
from sparring.report.records import read_runs
from sparring.report.verdict import make_verdict
from sparring.runs import agent_names as names
from sparring.runs.folder import RunFolder
from sparring.runs.levels import LEVELS, write_levels
from sparring.store.lines import Lines
from sparring.training.session import Session
from tests import runs
from tests.fuzz.caps import MORE_BYTES, Trial, needs_caps, sweep
from tests.fuzz.mutations import DAMAGES, PATHS, WORDS, bytes_spoilt, reshaped

pytestmark = needs_caps

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sparring.load(STORED / "run-v1")  # JAX starts its threads outside the cap
    return Trial()


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    """The stored run, with the files that a search and `sparring levels` would add."""
    run = RunFolder(shutil.copytree(STORED / "run-v1", tmp_path_factory.mktemp("fuzz") / "run"))
    agent = names.read_agent(run.path)
    details = {"levels": [{"level": level} for level in LEVELS]}
    write_levels(run, agent.policy_spec, dict.fromkeys(LEVELS, agent.weights), details)
    record = {"round": 0, "member": 0, "parent": 0, "reason": "kept", "fitness": 0.5}
    records = [record | {"steps": steps, "settings": {"lr": 0.1}} for steps in (0, 32)]
    Lines(run.lineage, "lineage").append(records)
    return run.path


def test_a_trial_notices_other_errors_and_a_large_allocation(trial):
    trial("text", int, "x")
    trial("memory", np.empty, 2 * MORE_BYTES, bool)
    assert len(trial.leaks) == 2


# Configs

GAME = [f"env.id={Path(__file__).parents[2] / 'benchmarks/meeting.py'}:Meeting"]
BASES = [
    ["env.id=tic_tac_toe"],
    ["env.id=tic_tac_toe", "learner.kind=dqn", "network.memory=gru"],
    ["env.id=tic_tac_toe", "population.size=4", "population.evolve=pbt", "steps=1M"],
    [*GAME, "preset=fcp", "steps=10M"],
    [*GAME, "learner.kind=poca", "learner.signals.curiosity.weight=0.1"],
    ["env.id=gymnax:Pendulum-v1", "learner.kind=sac"],
    ["env.id=gymnax:Pendulum-v1", "learner.kind=mbpo"],
]


def keys_of(tree, prefix=""):
    for name, value in tree.items():
        yield f"{prefix}{name}"
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{name}.")


@pytest.fixture(scope="module")
def configs():
    return [resolve([argument_layer(base)]).config for base in BASES]


def from_arguments(arguments):
    config_yaml(resolve([argument_layer(arguments)]).config).encode()


def from_file(path):
    config_yaml(resolve([source_layer(path)]).config).encode()


@sweep(56, 900)
def test_arguments(trial, configs, seeds):
    for seed in seeds:
        rng, which = random.Random(seed), seed % len(BASES)
        key = rng.choice(list(keys_of(configs[which].model_dump())))
        key += f".{rng.choice(WORDS)}" * (rng.random() < 0.1)
        word = rng.choice([*WORDS, *LEARNERS])
        others = [each for each in BASES[which] if not each.startswith(f"{key}=")]
        trial((which, key, word), from_arguments, [*others, f"{key}={word}"])
    trial.assert_clear()


@sweep(len(PATHS), len(WORDS))
def test_settings_that_name_files_or_code(trial, seeds):
    keys = ["init_from", "league.include", "eval.against", "preset", "env.id"]
    for word in WORDS[seeds.start : seeds.stop]:
        trial(word, from_file, word)
        for key in keys:
            game = GAME * (key != "env.id")
            trial((key, word), from_arguments, [*game, f"{key}={word}"])
        dqn = ["env.id=tic_tac_toe", "learner.kind=dqn", f"learner.replay_from={word}"]
        trial(("replay_from", word), from_arguments, dqn)
    trial.assert_clear()


@sweep(24, 200)
def test_config_files(trial, configs, seeds):
    texts = [(STORED / "run-v1/config.yaml").read_text(), *map(config_yaml, configs)]
    for seed in seeds:
        rng, text = random.Random(seed), texts[seed % len(texts)]
        lines = text.splitlines()
        at = rng.randrange(len(lines))
        word = rng.choice(rng.choice([WORDS, ["1", "null", "0.5"]]))
        lines[at] = f"{lines[at].partition(':')[0]}: {word}"
        retyped = "\n".join(lines).encode(errors="surrogatepass")
        Path("c.yaml").write_bytes(rng.choice([retyped, bytes_spoilt(rng, text.encode())]))
        trial(seed, from_file, "c.yaml")
    trial.assert_clear()


# Names


def as_entrant(name):
    if names.names_run(name):
        names.names_level(name)
        names.read_agents(name)


@sweep(150, 3000)
def test_names(trial, whole_run, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        start = rng.choice([str(whole_run), str(whole_run), "", rng.choice(WORDS)])
        end = rng.choice(rng.choice([WORDS, ["all", "1", "001", "Easy", "1@2", *LEVELS]]))
        name = start + rng.choice(["@", "@", "@", "", ":", "/", "@@", ".py:"]) + end
        trial(name, as_entrant, name)
        trial(name, sparring.load, name)
    trial.assert_clear()


# Folders


def listed(run):
    snapshots(str(run), as_json=False)
    snapshots(str(run), as_json=True)


def reported(run):
    """All but the games and the drawing."""
    records = read_runs([run])
    page_header(records, None, make_verdict(records, None))
    log_charts.curves(records)
    log_charts.opponent_results(records[0])
    lineage_charts.segments(records[0])


def resumed(run):
    """With nothing compiled, and so up to the first round."""
    with mock.patch.object(Session, "_compile"):
        runs.resume(run, {"steps": 64})


def damaged_copies(whole, seeds):
    """Each file with each damage in turn, and after that mostly the damage with most variety."""
    files = sorted(path.relative_to(whole) for path in whole.rglob("*") if path.is_file())
    for seed in seeds:
        rng, (turn, which) = random.Random(seed), divmod(seed, len(files))
        damage = DAMAGES[turn] if turn < len(DAMAGES) else rng.choice(DAMAGES + [reshaped] * 20)
        copy = shutil.copytree(whole, Path("copy"))
        damage(rng, copy / files[which])
        yield (seed, str(files[which]), damage.__name__), copy
        shutil.rmtree(copy)


def test_every_reader_reads_the_whole_run(trial, whole_run):
    run = shutil.copytree(whole_run, Path("copy"))
    for reader in (sparring.load, listed, reported, resumed):
        trial("whole", reader, run)
    trial("whole", sparring.load, f"{run}@easy")
    assert (trial.read, trial.leaks) == (5, {})


@sweep(96, 550)
def test_run_folders(trial, whole_run, seeds):
    for case, run in damaged_copies(whole_run, seeds):
        _, file, _ = case
        if not file.startswith("checkpoints"):
            for which in ("", "@1", "@easy"):
                trial(case, sparring.load, f"{run}{which}")
            trial(case, listed, run)
            trial(case, reported, run)
        if file.startswith(("checkpoints", "config", "metrics", "league/snapshot-000002")):
            trial(case, resumed, run)
    trial.assert_clear()


def used(folder):
    with League(folder, seed=0) as league:
        league.stats()
        league.record(league.sample(2), 1)
        for each in league.ids:
            league.meta(each)
            league.get(each)
        league.add({"w": np.zeros(2)})


@sweep(48, 600)
def test_league_folders(trial, seeds):
    whole = shutil.copytree(STORED / "league-v1", Path("whole"))
    League(whole).record(0, 1)  # left open, so that its journal stays
    (whole / "lock").unlink(missing_ok=True)
    for case, folder in damaged_copies(whole, seeds):
        trial(case, used, folder)
    trial.assert_clear()
