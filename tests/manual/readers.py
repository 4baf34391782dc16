"""Follow a page as its reader would: block by block, in the current folder.

A block whose first line is `# NAME.py` or `# NAME.yaml` is saved under that name.
"""

import re
import shlex
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import typer
from typer.testing import CliRunner

from sparring.agents.saved import describe
from sparring.agents.weights import PolicySpec
from sparring.cli.app import app
from sparring.cli.flags import flag_layer, parse_seeds
from sparring.config.reading import argument_layer
from sparring.config.resolve import resolve, source_layer
from sparring.config.schema import config_yaml
from sparring.league.archive import Archive
from sparring.league.index import write_index
from sparring.league.roster import Roster
from sparring.runs.agent_names import names_run, split_name
from sparring.runs.folder import RunFolder, unused_folder
from tests.agents.made_up import as_run, random_weights
from tests.manual.pages import README, blocks

COMMANDS = typer.main.get_command(app).commands
SMALL = ["rollout.envs=8", "rollout.length=4", "eval.games=8", "placement.devices=1"]
STEPS = "6000"  # gives each stage of eight partners an update
README_RUN = "runs/connect_four"
# More rounds than the league has room for, as in the real run: some snapshots are evicted.
PAST_CAPACITY = ["rollout.updates=1", "--steps", str(110 * 8 * 4)]
SMALL_NETWORK = ["network.kind=mlp", "network.hidden=16", "learner.optimiser=adam"]


def invoke(*arguments):
    result = CliRunner().invoke(app, arguments, "q\n", catch_exceptions=False)
    assert result.exit_code == 0, f"sparring {shlex.join(arguments)}\n{result.output}"
    return result.stdout


def command_lines(text):
    """Each command's words, without what launches it or sets its environment."""
    for line in text.replace("\\\n", " ").splitlines():
        for command in line.split(" && "):
            words = shlex.split(command, comments=True)
            if words and (words[0] == "srun" or "=" in words[0]) and "sparring" in words:
                words = words[words.index("sparring") :]
            yield words


class DryReader:
    """Parses each command and resolves its config. An untrained run stands in for each `train`."""

    def follow(self, page):
        names = {"__name__": "__main__"}
        for language, text in blocks(page):
            if file := re.match(r"# (\w+\.(?:py|yaml))\n", text):
                Path(file[1]).write_text(text)
            if language == "python":
                exec(compile(text, f"a block in {page.name}", "exec"), names)
            elif language == "yaml":
                Path("block.yaml").write_text(text)
                self.sparring("train", "block.yaml")
            elif language in ("sh", ""):
                for words in command_lines(text):
                    self.shell(words)

    def shell(self, words):
        if words[:1] == ["sparring"] and words[-2] == ">":
            Path(words[-1]).write_text(invoke(*words[1:-2]))
        elif words[:1] == ["sparring"]:
            self.sparring(*words[1:])

    def sparring(self, name, *arguments):
        given = parsed(name, arguments)
        if module := re.search(r"\b(benchmarks|examples)\.\w+(?=:)", " ".join(arguments)):
            raise ImportError(f"Only tests can import {module[0]}. Name its file.")
        for agent in filter(names_run, agents_in(given)):
            split_name(agent)  # refuses a run that the reader would not have
        game = given.get("source") or given.get("env")
        if name == "resume":
            game = RunFolder(Path(given["folder"])).config
        if game:
            flags = {key: given.get(key) for key in ("steps", "minutes", "init_from")}
            settings = argument_layer(given.get("settings") or [])
            resolved = resolve([source_layer(game), settings, flag_layer(**flags)])
        if name == "train" and not needs_machines(given):
            out = Path(given["out"] or unused_folder(resolved.config.env.id))
            seeds = parse_seeds(given["seeds"]) if given["seeds"] else ()
            for path in [out / f"seed-{seed}" for seed in seeds] or [out]:
                untrained_run(path, resolved)


class ShortRunReader(DryReader):
    """Really trains the README's run, and runs each command whose agents all come from it."""

    def __init__(self):
        self.done_in_readme = set()  # what they wrote is in every page's folder

    def follow(self, page):
        self.in_readme = page == README
        super().follow(page)

    def sparring(self, name, *arguments):
        given = parsed(name, arguments)
        folders = {agent.partition("@")[0] for agent in agents_in(given)} - {"random"}
        if self.in_readme and name == "train":
            run_shrunk(name, arguments, *PAST_CAPACITY, *SMALL_NETWORK)
        elif folders != {README_RUN} or given.get("response_steps"):  # which trains an agent
            super().sparring(name, *arguments)
        elif (name, arguments) not in self.done_in_readme:
            run_shrunk(name, arguments)
        if self.in_readme:
            self.done_in_readme.add((name, arguments))


class RealReader(DryReader):
    """Runs each command with a tiny budget, unless it needs several machines."""

    def shell(self, words):
        if words[:1] == ["python"] and words[1].startswith("examples/"):
            subprocess.run([sys.executable, *words[1:]], check=True)
        super().shell(words)

    def sparring(self, name, *arguments):
        if needs_machines(parsed(name, arguments)):
            super().sparring(name, *arguments)
        else:
            run_shrunk(name, arguments)


def run_shrunk(name, arguments, *more):
    given = parsed(name, arguments)
    if given.get("web"):
        fetch_the_page(name, *arguments)
    else:
        # Where a flag is given twice, the last counts.
        timeless = ["--steps" if each == "--minutes" else each for each in arguments]
        invoke(name, *timeless, *shrinking(name, given), *more)


def parsed(name, arguments):
    return COMMANDS[name].make_context(name, list(arguments)).params


def needs_machines(given):
    return given.get("coordinator") or given.get("slurm")


def agents_in(given):
    one = [given[key] for key in ("agent", "folder") if key in given]
    return [*one, *given.get("agents", ()), *given.get("folders", ())]


def shrinking(name, given):
    return {
        "train": [*SMALL, "--steps", STEPS],
        "resume": ["--steps", STEPS] if given.get("steps") or given.get("minutes") else [],
        "eval": ["--games", "16"] + ["--response-steps", STEPS] * bool(given.get("response_steps")),
        "levels": ["--games", "16"],
        "report": ["--mcts-seconds", "0"],
    }.get(name, [])


def untrained_run(path, resolved):
    """With one snapshot. Its config also stands in for an evolved schedule."""
    config, folder = resolved.config, RunFolder(path)
    folder.require_free(False)
    policy_spec = PolicySpec(spec=resolved.env.spec, network=config.network)
    weights = random_weights(policy_spec)
    as_run(path, policy_spec, weights)
    folder.config.write_text(config_yaml(config))
    if config.population.search:
        (path / "schedule.yaml").write_text(config_yaml(config))
    roster = Roster(config.league)
    Archive(folder.league, cache=0).write(roster.add({})[0], weights, describe(policy_spec))
    write_index(folder.league, roster, read_only=True)


def fetch_the_page(*arguments):
    command = [sys.executable, "-m", "sparring", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+\S*", server.stdout.readline())[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(address) as answer:
                assert b"<html" in answer.read()
        finally:
            server.send_signal(signal.SIGTERM)
