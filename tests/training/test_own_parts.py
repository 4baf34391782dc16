"""One run with the three examples, and what each command and `load` make of it."""

import contextlib
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from typer.testing import CliRunner

import sparring
from sparring import UsageError
from sparring.agents.weights import PolicySpec
from sparring.cli.app import app
from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.core import references
from sparring.league import League
from sparring.training.inputs import RunInputs
from tests import runs
from tests.manual.pages import ROOT, blocks

EXAMPLES = ROOT / "examples" / "own_parts"
TOWER = {"network.kind": "tower.py:Tower", "network.kwargs": {"channels": 2, "width": 16}}
SETTINGS = TOWER | {
    "network.memory": "gru",
    "learner.kind": "penalised.py:Penalised",
    "learner.optimiser": "muon",
    "league.sampler": "even.py:even",
    "population": {"size": 2, "evolve": "pbt", "interval": 1},
    "population.search.penalty": {"low": 0.1, "high": 3},
    "placement.devices": 2,
    "steps": 6 * runs.ROUND,
}
BOARDS = np.random.default_rng(0).random((3, 3, 3, 2)) < 0.3


def cli(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), "q\n", catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Trained with relative paths, and then moved with its project."""
    home = tmp_path_factory.mktemp("own")
    with contextlib.chdir(shutil.copytree(EXAMPLES, home / "first")):
        runs.train("tic_tac_toe", Path("run"), SETTINGS)
    return (home / "first").rename(home / "moved") / "run"


@pytest.fixture
def tower(run):
    return references.import_callable(f"{run.parent}/tower.py:Tower")


@pytest.fixture
def no_imports(monkeypatch):
    monkeypatch.setattr(references, "_PARTS", {})
    monkeypatch.setattr(references, "import_callable", lambda name: pytest.fail(f"ran {name}"))


def inputs(settings):
    config, game = resolve([source_layer("tic_tac_toe"), mapping_layer(settings)])
    return RunInputs.read(config, PolicySpec(spec=game.spec, network=config.network), print)


def test_the_guide_shows_the_examples_as_they_are():
    shown = [block.text for block in blocks(ROOT / "docs/own-parts.md")]
    for name in ("tower.py", "penalised.py", "even.py"):
        assert (EXAMPLES / name).read_text().partition("\n")[2].lstrip() in shown, name


def test_the_learners_own_setting_is_evolved_against_the_league(run):
    assert len({line["settings"]["penalty"] for line in runs.lines(run / "lineage.jsonl")}) > 1
    assert any(line["opponents"].keys() - {"-1"} for line in runs.lines(run / "metrics.jsonl"))


def test_loading_imports_nothing_and_asks_for_the_class(run, no_imports):
    with pytest.raises(UsageError, match=r"sparring.load\(run, network=Tower\)"):
        sparring.load(run)
    with League(run / "league") as league, pytest.raises(UsageError, match="sampler=even"):
        league.sample()
    assert "champion" in cli("snapshots", run)
    assert "jax.export" in cli("export", run, "--onnx", run.parent / "agent.onnx", code=2)


def test_an_agent_loads_with_its_network_alone(run, tower, no_imports):
    agent = sparring.load(run, network=lambda *given, **kwargs: tower(*given, **kwargs))
    probs, memory = agent.probs(BOARDS)
    np.testing.assert_allclose(probs.sum(-1), 1, rtol=1e-5)
    assert memory.shape == (3, 16) and agent.value(BOARDS).shape == (3,)


def test_a_network_that_has_changed_is_refused(run, tower):
    with pytest.raises(UsageError, match=r"not the network.* is \(3, .* in it, and \(2, "):
        sparring.load(run, network=lambda shapes, key, **_: tower(shapes, key, 3, 16))


def test_jax_export_gives_the_agents_probabilities_for_any_batch(run, tower):
    agent = sparring.load(run, network=tower)
    specs = jax.export.symbolic_args_specs(
        (BOARDS, np.ones((3, 9), bool), np.ones((3, 16), "f4")), "batch, ..."
    )
    data = jax.export.export(jax.jit(agent.function()))(*specs).serialize()
    given = (BOARDS[:2], np.tile(np.arange(9) > 2, (2, 1)), np.full((2, 16), 0.5, "f4"))
    found, (probs, memory) = jax.export.deserialize(data).call(*given), agent.probs(*given)
    np.testing.assert_allclose(found["probs"], probs, atol=1e-6)
    np.testing.assert_allclose(found["memory"], memory, atol=1e-6)


@pytest.mark.parametrize("key", ["init_from", "league.include", "eval.against"])
def test_a_new_run_takes_the_agent_only_if_it_names_the_network(key, run):
    named = {key: str(run)}
    with pytest.raises(UsageError, match=f"set network.kind={run.parent}/tower.py:Tower"):
        inputs(named)
    assert any(inputs(named | {"network.kind": f"{EXAMPLES}/tower.py:Tower"})[:3])


def test_eval_finds_the_network_of_a_moved_project(run):
    assert "random" in cli("eval", run, "random", "--games", 4)


def test_a_missing_file_is_named(run, tmp_path):
    lonely = shutil.copytree(run, tmp_path / "run")
    assert f"Put it at {tmp_path}/tower.py" in cli("eval", lonely, "random", code=2)
    assert f"Put it at {tmp_path}/penalised.py" in cli("resume", lonely, code=2)


@pytest.mark.slow
def test_a_moved_run_resumes_and_serves_every_command(run, tmp_path):
    run = shutil.copytree(run.parent, tmp_path / "copy") / "run"
    cli("resume", run, "--steps", 2 * runs.ROUND)
    assert runs.summary(run)["steps"] == 8 * runs.ROUND
    cli("levels", run, "--games", 16)
    cli("play", f"{run}@easy")
    assert "cannot be made" not in cli("report", run)
    cli("eval", run, "--response-steps", 500, "--games", 4)
