"""Every figure for a GPU, in under eight minutes.

Usage: python -m benchmarks gpu [--small] [--rejax PYTHON] [--only PART ...]

Rejax is taken from PYTHON, or else from this interpreter, and needs a CUDA build of JAX. Nothing
is installed. Without a GPU the sizes are small, and the figures only show that the script works.
"""

import argparse
import os
import subprocess
import sys
import time

import yaml

from benchmarks.cartpole import POPULATION, SETTINGS
from benchmarks.common import COMMAND, OUT, PEERS, speed, summary

SECONDS = 460  # for everything at full size; a part that is still running then is stopped
AIM = 10**7  # steps/s on an H100, in Connect Four with the league on
LEAGUE = ("connect_four", "league.sampler=pfsp")
TINY = ("rollout.envs=32", "rollout.length=8", "eval.games=8", "--steps", 2**12)
DEVICE = "import jax; d = jax.devices(); print(d[0].platform, d[0].device_kind, jax.__version__)"
SEARCH = "from benchmarks.gpu import time_search; time_search({!r}, {})"


class Parts:
    """Each runs in a process of its own, so that none holds the GPU's memory for the next."""

    def __init__(self, small, rejax):
        self._end, self._rejax = time.monotonic() + SECONDS, rejax
        self._device = self._run(sys.executable, "-c", DEVICE).strip()
        print(f"Device and JAX: {self._device}", flush=True)
        self._small = small or self._device.startswith("cpu")
        if self._small:
            print("The sizes are small, so these are not a GPU's figures.", flush=True)
            os.environ["SPARRING_TEST_AS_GPU"], self._end = "1", None

    def league(self):
        run = self._train("league", *LEAGUE, *(TINY if self._small else ("--minutes", 0.5)))
        against_random = summary(run)["champion_details"]["vs_random"]
        print(f"  {speed(run) / AIM:.2f} of the aim; it scores {against_random:.2f} against random")

    def cartpole(self):
        envs, steps = (16, 2**13) if self._small else (2048, 2**27)
        shared = [each for each in SETTINGS if not each.startswith("rollout.envs")]
        sizes = (f"rollout.envs={envs}", "--steps", steps)
        ours = speed(self._train("cartpole", "gymnax:CartPole-v1", *shared, *sizes))
        try:
            device = self._run(self._rejax, "-c", f"import rejax; {DEVICE}").strip()
        except (OSError, subprocess.CalledProcessError):
            print(f"  Rejax is missing: {self._rejax} cannot import it. Give --rejax PYTHON.")
            return
        if device.split()[0] != self._device.split()[0]:
            print(f"  Rejax is left out, as it would run on another device: {device}")
            return
        printed = self._run(self._rejax, PEERS / "rejax_cartpole.py", steps // 2, 1, 0, envs)
        theirs = float(printed.split()[-1])
        print(f"  Rejax on {device}: {theirs:,.0f} steps/s; times Rejax: {ours / theirs:.2f}")

    def population(self):
        self._train(
            "population", *LEAGUE, *POPULATION, *(TINY if self._small else ("--minutes", 0.5))
        )

    def search(self):
        sizes = [(8, 20)] if self._small else [(256, 200), (1, 1000)]
        print(
            self._run(sys.executable, "-c", SEARCH.format(str(OUT / "gpu-league"), sizes)), end=""
        )

    def _train(self, name, *arguments):
        run = OUT / f"gpu-{name}"
        self._run(*COMMAND, "train", *arguments, "placement.devices=1", "--out", run, "--force")
        config, result = yaml.safe_load((run / "config.yaml").read_text()), summary(run)
        print(
            f"{name}: {speed(run):,.0f} steps/s, with {config['population']['size']} x "
            f"{config['rollout']['envs']:,} games and layers of {config['network']['hidden']}; "
            f"{result['train_seconds'] / result['rounds']:.1f} s a round, and "
            f"{result['compile_seconds']:.0f} s to compile",
            flush=True,
        )
        return run

    def _run(self, *command):
        left = self._end and max(self._end - time.monotonic(), 0)
        options = {"capture_output": True, "text": True, "check": True, "timeout": left}
        return subprocess.run(list(map(str, command)), **options).stdout


def time_search(run, sizes):
    """`sizes` are the games, and the simulations in each."""
    import pgx

    import sparring
    from benchmarks.search import openings

    agent, game = sparring.load(run), pgx.make("connect_four")
    for games, simulations in sizes:
        states = openings(game, games)
        agent.search(states, simulations)  # which compiles
        started = time.perf_counter()
        agent.search(states, simulations)
        rate = games * simulations / (time.perf_counter() - started)
        print(f"search, {games} x {simulations}: {rate:,.0f} simulations/s")


def succeeds(parts, name):
    try:
        getattr(parts, name)()
    except subprocess.TimeoutExpired:
        print(f"{name}: the time ran out. Run it alone, with --only {name}.", flush=True)
    except subprocess.CalledProcessError as error:
        print(f"{name} failed:\n{error.stderr[-2000:]}", flush=True)
    else:
        return True
    return False


NAMES = ("league", "cartpole", "search", "population")  # search plays the league's agent

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--small", action="store_true", help="only check that the script works")
    parser.add_argument("--rejax", default=sys.executable, help="a Python that has Rejax")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    given, started = parser.parse_args(), time.monotonic()
    parts = Parts(given.small, given.rejax)
    failed = [name for name in given.only if not succeeds(parts, name)]
    print(f"It took {time.monotonic() - started:.0f} s.")
    sys.exit(bool(failed))
