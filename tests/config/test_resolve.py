import shutil
import subprocess
import sys

import pytest

from sparring.agents.weights import PolicySpec
from sparring.config.reading import argument_layer
from sparring.config.resolve import resolve, source_layer
from sparring.config.schema import config_yaml
from sparring.core.errors import UsageError
from sparring.nets.config import NetworkConfig
from tests import runs
from tests.agents.made_up import as_run


def config_of(source, *arguments):
    return resolve([source_layer(source), argument_layer(arguments)]).config


def test_defaults_follow_the_spaces():
    board, cards, control = map(config_of, ["connect_four", "kuhn_poker", "gymnax:CartPole-v1"])
    assert [each.network.kind for each in (board, cards, control)] == ["cnn", "mlp", "mlp"]
    assert board.rollout.opening_moves > 0 == cards.rollout.opening_moves
    assert cards.learner.entropy_weight > 5 * control.learner.entropy_weight
    assert (control.league.sampler, control.minutes) == ("self", 3)


def test_a_printed_config_resolves_to_itself_and_a_later_budget_replaces_its_own(tmp_path):
    config = config_of("hex", "env.kwargs.size=5", "population.size=4", "population.evolve=CSO")
    (file := tmp_path / "config.yaml").write_text(config_yaml(config))
    assert config_of(file) == config
    assert config_of(file, "steps=2M") == config.model_copy(update={"steps": 2e6, "minutes": None})


_RESOLVE_ALONE = """
import multiprocessing.process, subprocess, sys
import jax
from sparring.config.reading import argument_layer
from sparring.config.resolve import resolve, source_layer

def refuse(*_):
    raise SystemExit("A process was started.")

multiprocessing.process.BaseProcess.start = subprocess.Popen.__init__ = refuse
settings = argument_layer(["placement.devices=2", "env.workers=2", "population.size=2"])
resolve([source_layer("openspiel:kuhn_poker"), settings])
assert not jax.distributed.is_initialized()
assert not [name for name in sys.modules if name.startswith("sparring.training")]
jax.config.update("jax_num_cpu_devices", 3)  # an error once JAX has started its devices
assert jax.device_count("cpu") == 3
"""


def test_resolving_starts_no_device_cluster_or_worker_and_imports_no_trainer():
    subprocess.run([sys.executable, "-c", _RESOLVE_ALONE], check=True)


def agent_in(folder, **network):
    spec = resolve([source_layer("tic_tac_toe")]).env.spec
    policy_spec = PolicySpec(spec=spec, network=NetworkConfig(**network))
    return as_run(folder, policy_spec, policy_spec.zeros(), "tic_tac_toe")


def test_a_named_agent_brings_its_network_whatever_else_is_set(tmp_path):
    agent = agent_in(tmp_path, hidden=(7,), memory="gru")
    chosen = (f"init_from={agent}", "network.memory=gru", "league.capacity=20")
    assert config_of("tic_tac_toe", *chosen).network.hidden == (7,)


def test_a_runs_config_does_not_depend_on_what_became_of_the_agents_that_it_names(tmp_path):
    agent, file = agent_in(tmp_path / "old"), tmp_path / "config.yaml"
    config = config_of("tic_tac_toe", f"league.include={agent}")
    file.write_text(config_yaml(config))
    shutil.rmtree(agent)
    assert config_of(file) == config

    agent_in(agent / "seed-0")  # the name now stands for other agents
    assert config_of(file).league.include == (str(agent / "seed-0"),)
    assert resolve([source_layer(file)], resuming=True).config == config


def test_members_share_a_league_and_the_default_search_covers_the_main_settings():
    config = config_of("tic_tac_toe", "population.size=8", "population.evolve=pbt")
    assert config.league.offered > 0 and not config.eval.greedy
    logs = dict.fromkeys(["lr", "actor_weight", "critic_weight", "entropy_weight", "clip"], "log")
    scales = {name: span.scale for name, span in config.population.search.items()}
    assert scales == logs | {"discount": "log1m", "gae_lambda": "log1m"}


@pytest.mark.parametrize("budget", ["steps=1M", "minutes=0.5"])
def test_a_short_run_has_rounds_enough_to_evolve(budget):
    config = config_of("connect_four", "population.size=8", "population.evolve=cso", budget)
    assert config.rollout.updates <= 2  # and not the usual 8


def test_a_search_of_ones_own_replaces_the_default():
    search = "population.search.lr={low: 1e-6, high: 0.1, scale: log}"
    config = config_of("tic_tac_toe", "population.size=2", "population.evolve=pbt", search)
    assert list(config.population.search) == ["lr"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("population.search.epochs={low:\t1,\thigh:\t4}", "epochs fixes a shape or a loop"),
        ("population.search.lrr={low:\t1,\thigh:\t4}", "Try lr"),
        ("population.search.discount={low:\t0,\thigh:\t2}", "discount cannot reach 2"),
        ("population.evolve=cso", "population.size"),
        ("league.frozen=true", "league.include"),
        ("league.include=random league.sampler=self", "never be played"),
        ("league.include=nowhere", "no run at nowhere"),
        ("steps=5 minutes=1", "not both"),
        ("env.id=2048 league.sampler=pfsp", "one seat"),
        ("env.kind=cooperative league.sampler=pfsp", "cooperative"),
        ("learner.minibatches=1M", "only"),
    ],
)
def test_what_cannot_work_is_refused_when_the_config_is_read(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        config_of("tic_tac_toe", *(each.replace("\t", " ") for each in arguments.split(" ")))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rollout.envs": 10**10}, "GB.*rollout.envs"),
        ({"network.hidden": [10**6, 10**6]}, "GB.*network.hidden"),
        ({"population.size": 60_000, "network.hidden": [2000, 2000]}, "GB"),
        ({"rollout.envs": 7, "placement.devices": 2}, "multiple of 2"),
        ({"placement.devices": 200}, "JAX has 2"),
    ],
)
def test_a_config_that_does_not_fit_the_machine_is_refused_before_any_write(
    tmp_path, settings, cause
):
    with pytest.raises(UsageError, match=cause):
        runs.train("tic_tac_toe", tmp_path / "run", settings)
    assert not (tmp_path / "run").exists()
