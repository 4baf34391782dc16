import json
import signal
from pathlib import Path

import pytest
import yaml

import sparring
from sparring.cli.flags import parse_seeds
from sparring.data import Batch
from sparring.training import launch
from sparring.training.interrupts import Interrupted


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "seeds"), [("0-4", [0, 1, 2, 3, 4]), ("0,2,5", [0, 2, 5]), ("7, 1-2", [7, 1, 2])]
)
def test_seeds_are_ranges_or_lists(text, seeds):
    assert list(parse_seeds(text)) == seeds


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train conect_four", "Did you mean connect_four"),
        ("train tic_tac_toe lerner.lr=1", "Did you mean learner"),
        ("train tic_tac_toe pfsp", "key=value"),
        ("train tic_tac_toe --steps lots", "--steps"),
        ("train tic_tac_toe --steps 0", "--steps"),
        ("train tic_tac_toe --minutes nan", "--minutes"),
        ("train tic_tac_toe --steps 1k --minutes 1", "not both"),
        ("train tic_tac_toe --seed -1", "--seed"),
        ("train tic_tac_toe --seed 1 --seeds 0-4", "not both"),
        ("train tic_tac_toe seed=1 --seeds 0-4", "not both"),
        ("train tic_tac_toe --seeds 4-0", "rising range"),
        ("train tic_tac_toe --seeds 1,1", "each once"),
        ("train tic_tac_toe --seeds 0-9999999999999999999", "256"),
        ("train tic_tac_toe --seeds 9999999999999999999", "less than"),
        ("train tic_tac_toe --out=", "empty"),
        ("train tic_tac_toe --init-from nowhere", "no run at nowhere"),
        ("train gymnax:Pendulum-v1 learner.kind=dqn", "sac, mbpo, svg"),
        ("train absent.yaml", "absent.yaml cannot be read"),
        ("resume nowhere", "no run at nowhere"),
        ("resume nowhere learner.lr=1", "placement.devices"),
        ("eval random", "--env"),
        ("eval random --env tic_tac_toe --games 0", "--games"),
        ("eval random --env tic_tac_toe --games 1e12", "--games"),
        ("eval random --env tic_tac_toe --role player", "Add --record"),
        ("eval random --env tic_tac_toe --record=", "--record names no file"),
        ("eval random --env tic_tac_toe --record a.h5 --role x", "no role 'x'. Give --role player"),
        ("eval nowhere", "no run at nowhere"),
        ("snapshots .", "not a run folder"),
        ("snapshots " + "x" * 300, "too long"),
        ("play random --env tic_tac_toe --seat 2", "from 0 to 1"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_writes_nothing(cli, line, cause):
    result = cli(*line.split(), code=2)
    assert cause in result.stderr
    assert not result.stdout
    assert not list(Path().iterdir())


def test_an_empty_role_records_the_first(cli):
    cli("eval", "random", "--env=tests.probes:UnequalRoles", "--games=1", "--record=a", "--role=")
    assert len(Batch.load("a"))


def test_a_name_in_an_error_stays_text(cli):
    assert r"[red]\x1b[2J" in cli("snapshots", "[red]\x1b[2J", code=2).stderr


def test_settings_may_come_before_and_after_flags(cli):
    printed = cli("config", "tic_tac_toe", "learner.lr=1e-5", "--steps", "2M", "seed=3").stdout
    config = yaml.safe_load(printed)
    assert (config["learner"]["lr"], config["steps"], config["seed"]) == (1e-5, 2_000_000, 3)


def test_a_printed_config_resolves_to_itself(cli):
    printed = cli("config", "hex", "env.kwargs.size=5", "--minutes", "2").stdout
    Path("hex.yaml").write_text(printed)
    assert cli("config", "hex.yaml").stdout == printed


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_stopped_run_says_how_to_resume(cli, monkeypatch, number, code):
    def stop(*arguments, **more):
        raise Interrupted(number, Path("my runs/a"))

    monkeypatch.setattr(launch, "train", stop)
    assert "sparring resume 'my runs/a'" in cli("train", "tic_tac_toe", code=code).stderr


def test_envs_lists_games_extras_and_factories(cli):
    words = cli("envs").stdout.split()
    assert {"connect_four", "gymnax:CartPole-v1", "(extra:", "file.py:NAME"} <= set(words)


def test_eval_prints_strict_json_with_null_for_a_seat_without_games(cli):
    printed = cli("eval", "random", "--env", "tests.probes:RepeatedTurns", "--games=1", "--json")
    document = json.loads(printed.stdout, parse_constant=pytest.fail)
    header = ["format_version", "env", "kind", "par", "ranked_by", "max_steps"]
    assert list(document) == [*header, "agents", "matches"]
    assert document["par"] == pytest.approx(1 / 3)
    (match,) = document["matches"]
    assert match["return_ci95"] == [None, None]
    nulls = dict.fromkeys(["score", "mean_return", "net_return"])
    assert match["by_seat"][2] == {"seat": 2, "games": 0, **nulls}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 1000, "minutes": 1}, "not both"),
        ({"seed": 1, "seeds": [1, 2]}, "not both"),
        ({"seeds": 5}, "range"),
        ({"seeds": [-1]}, "greater than or equal to 0"),
        ({"seeds": range(10**30)}, "256"),
        ({"overrides": ["learner.lr=1"]}, "dict"),
    ],
)
def test_the_python_api_refuses_what_the_command_does(options, cause):
    with pytest.raises(sparring.UsageError, match=cause):
        sparring.train("tic_tac_toe", **options)
