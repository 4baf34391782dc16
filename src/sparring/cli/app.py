"""The commands and their flags. Each imports its work only when run, so `--help` is quick.

Numbers are taken as text, and parsed by the same rules as in a config file.
"""

from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup

import sparring
from sparring.cli.failures import plain_errors


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with plain_errors():
            return super().invoke(ctx)


class _Compiling(TyperCommand):
    """A command that compiles JAX programs, and so uses the compilation cache."""

    def invoke(self, ctx: Any) -> Any:
        from sparring.cli.compile_cache import enable_cache

        enable_cache()
        return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_TRAINED = (
    "DIR is a run's best agent, DIR@ID one of its snapshots, and DIR@easy, DIR@medium or DIR@hard "
    "a difficulty level."
)
_UNTRAINED = (
    "DIR+search:N searches N positions a move, mcts:N does so without a network, `random` plays "
    "at random, and file.py:NAME is a scripted bot."
)

Source = Annotated[
    str,
    Argument(
        metavar="ENV|FILE.yaml",
        help="A game from `sparring envs`, file.py:NAME, exec:COMMAND, or a config file.",
    ),
]
Settings = Annotated[
    list[str] | None,
    Argument(
        metavar="key=value",
        help="Settings to change, such as learner.lr=1e-3. `sparring config ENV` shows them all.",
    ),
]
GameSettings = Annotated[
    list[str] | None,
    Argument(metavar="env.KEY=value", help="Game settings, such as env.kwargs.size=7."),
]
Folder = Annotated[str, Argument(metavar="DIR", help="The folder that `sparring train` wrote.")]
Seed = Annotated[str | None, Option(metavar="N", help="The random seed.")]
FixedSeed = Annotated[str, Option(metavar="N", help="The random seed.")]
Steps = Annotated[
    str | None, Option(metavar="N", help="Train for this many game steps, such as 500k or 2M.")
]
Minutes = Annotated[
    str | None,
    Option(
        metavar="M",
        help="Train for this many minutes, not counting compilation. If no length is set, it is 3 "
        "minutes.",
    ),
]
Env = Annotated[
    str | None,
    Option(
        "--env",
        metavar="ENV",
        help="A game or a config file. By default, the game that the agent was trained on.",
    ),
]
Games = Annotated[str, Option(metavar="N", help="Games to play for each pair of agents.")]
Strength = Annotated[
    str | None,
    Option(
        metavar="X",
        help="How well this level should do against random play: a score from 0 (always loses) to "
        "1 (always wins). In games with stakes or no opponent, the average reward per game.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Coordinator = Annotated[
    str | None,
    Option(metavar="HOST:PORT", help="To train on several machines: the address of machine 0."),
]
Processes = Annotated[str | None, Option(metavar="N", help="The number of machines.")]
ProcessId = Annotated[
    str | None,
    Option(metavar="I", help="This machine's number, from 0. Machine 0 writes the files."),
]
Slurm = Annotated[
    bool, Option("--slurm", help="Read --coordinator, --processes and --process-id from Slurm.")
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sparring {sparring.__version__}")
        raise typer.Exit


@app.callback()
def _sparring(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train game-playing agents by having them play against themselves.

    To get started, run: sparring train tic_tac_toe
    """


@app.command(cls=_Compiling)
def train(
    source: Source,
    settings: Settings = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="Where to save the run. By default, a new folder in runs/."),
    ] = None,
    seed: Seed = None,
    seeds: Annotated[
        str | None,
        Option(
            metavar="0-4",
            help="Train once for each seed, into DIR/seed-N. Give a range or a list: 0-4 or 0,2,5.",
        ),
    ] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    init_from: Annotated[
        str | None,
        Option(
            metavar="AGENT",
            help="Start from a trained agent, such as runs/first, instead of from scratch.",
        ),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace the run that is already in --out.")
    ] = False,
    coordinator: Coordinator = None,
    processes: Processes = None,
    process_id: ProcessId = None,
    slurm: Slurm = False,
) -> None:
    """Train an agent to play a game.

    Ctrl-C saves a checkpoint and stops. `sparring resume` continues from there.
    """
    from sparring.cli.commands.train import train
    from sparring.cli.flags import read_cluster

    flags = {"seed": seed, "steps": steps, "minutes": minutes, "init_from": init_from}
    cluster = read_cluster(coordinator, processes, process_id, slurm)
    train(source, settings or [], out, seeds, force, cluster, **flags)


@app.command(cls=_Compiling)
def resume(
    folder: Folder,
    settings: Annotated[
        list[str] | None,
        Argument(
            metavar="placement.devices=N",
            help="The settings that can change: placement.devices, env.workers and env.timeout. "
            "league.include=AGENT adds an opponent.",
        ),
    ] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="Add this many steps to the run.")
    ] = None,
    minutes: Annotated[
        str | None, Option(metavar="M", help="Add this many minutes to the run.")
    ] = None,
    coordinator: Coordinator = None,
    processes: Processes = None,
    process_id: ProcessId = None,
    slurm: Slurm = False,
) -> None:
    """Continue a stopped run, or train a finished one for longer."""
    from sparring.cli.commands.resume import resume
    from sparring.cli.flags import read_cluster

    cluster = read_cluster(coordinator, processes, process_id, slurm)
    resume(folder, settings or [], cluster, steps=steps, minutes=minutes)


@app.command(cls=_Compiling)
def config(
    source: Source,
    settings: Settings = None,
    seed: Seed = None,
    steps: Steps = None,
    minutes: Minutes = None,
) -> None:
    """Print every setting that `train` would use, as YAML.

    You can save the output, edit it, and pass the file to `sparring train`.
    """
    from sparring.cli.commands.config import config

    config(source, settings or [], seed=seed, steps=steps, minutes=minutes)


@app.command("eval", cls=_Compiling)
def _eval(
    agents: Annotated[
        list[str],
        Argument(
            metavar="AGENT",
            help=f"{_TRAINED} DIR@all is every snapshot. {_UNTRAINED} "
            "Add env.KEY=value to change the game's settings.",
        ),
    ],
    env: Env = None,
    games: Games = "1000",
    seed: FixedSeed = "0",
    greedy: Annotated[
        bool,
        Option(
            "--greedy",
            help="Always play the agent's top-rated move. By default, moves are drawn by their "
            "probability.",
        ),
    ] = False,
    opening: Annotated[
        str, Option(metavar="N", help="Start each game with this many random moves.")
    ] = "0",
    record: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Save every observation, move and reward to this file, such as games.h5.",
        ),
    ] = None,
    role: Annotated[
        str | None, Option(metavar="NAME", help="The role to record, if the game has several.")
    ] = None,
    exploitability: Annotated[
        bool,
        Option(
            "--exploitability",
            help="Also measure how much an opponent can gain by targeting each agent's weaknesses.",
        ),
    ] = False,
    response_steps: Annotated[
        str | None,
        Option(
            "--response-steps",
            metavar="N",
            help="Estimate exploitability by training such opponents for this many steps each.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Play agents against each other, and print the results.

    If you name only one agent, it plays against `random`.
    """
    from sparring.cli.commands.eval import evaluate

    evaluate(
        agents,
        env,
        games=games,
        seed=seed,
        opening=opening,
        greedy=greedy,
        as_json=as_json,
        record=record,
        role=role,
        exploit=exploitability,
        response_steps=response_steps,
    )


@app.command("snapshots")
def _snapshots(folder: Folder, as_json: Json = False) -> None:
    """List the versions of an agent saved during training.

    Each is called a snapshot. Other commands accept it as DIR@ID.
    """
    from sparring.cli.commands.snapshots import snapshots

    snapshots(folder, as_json)


@app.command(cls=_Compiling)
def play(
    agent: Annotated[str, Argument(metavar="AGENT", help=f"{_TRAINED} {_UNTRAINED}")],
    settings: GameSettings = None,
    seat: Annotated[
        str, Option(metavar="N", help="Which player you are. In most games, seat 0 moves first.")
    ] = "0",
    env: Env = None,
    seed: Seed = None,
    greedy: Annotated[
        bool | None,
        Option(
            "--greedy/--sampled",
            help="Whether the agent always plays its top-rated move, or draws moves by their "
            "probability. By default, the run's eval.greedy decides.",
        ),
    ] = None,
    search: Annotated[
        bool | None,
        Option(
            "--search/--no-search",
            help="Whether the agent looks ahead, for about a second a move. By default it does "
            "where it can.",
        ),
    ] = None,
    web: Annotated[bool, Option("--web", help="Play in a browser on this machine.")] = False,
    port: Annotated[str, Option(metavar="N", help="The port for --web. 0 picks a free one.")] = "0",
) -> None:
    """Play against an agent, in the terminal or a browser."""
    from sparring.cli.commands.play import play

    play(
        agent,
        env,
        settings or [],
        seat=seat,
        seed=seed,
        greedy=greedy,
        search=search,
        web=web,
        port=port,
    )


@app.command(cls=_Compiling)
def levels(
    folder: Folder,
    games: Games = "1024",
    seed: FixedSeed = "0",
    easy: Strength = None,
    medium: Strength = None,
    hard: Strength = None,
    as_json: Json = False,
) -> None:
    """Create easy, medium and hard versions of an agent.

    Other commands then accept them as DIR@easy, DIR@medium and DIR@hard. By default they are evenly
    spaced between random play and the run's best agent. Where it can search, DIR@expert does.
    """
    from sparring.cli.commands.levels import levels

    levels(folder, games=games, seed=seed, as_json=as_json, easy=easy, medium=medium, hard=hard)


@app.command(cls=_Compiling)
def report(
    folders: Annotated[
        list[str], Argument(metavar="DIR", help="A run's folder, or several to compare.")
    ],
    out: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="The file to write. By default, report.html in DIR, or comparison.html for "
            "several runs.",
        ),
    ] = None,
    mcts_seconds: Annotated[
        str,
        Option(
            metavar="S",
            help="The most time for games against plain tree search. 0 leaves them out.",
        ),
    ] = "30",
    as_json: Json = False,
) -> None:
    """Write an HTML report on how well a run learned.

    It plays a tournament among the run's snapshots to measure their strength.
    """
    from sparring.cli.commands.report import report

    report(folders, out=out, mcts_seconds=mcts_seconds, as_json=as_json)


def _file(what: str, *flags: str) -> Any:
    return Option(*flags, metavar="FILE", help=f"Write {what}.")


@app.command("export")
def _export(
    agent: Annotated[str, Argument(metavar="AGENT", help=_TRAINED)],
    js: Annotated[str | None, _file("one JavaScript module, such as agent.mjs")] = None,
    csharp: Annotated[str | None, _file("one C# class, such as Agent.cs")] = None,
    c: Annotated[str | None, _file("one header for C and C++, such as agent.h", "--c")] = None,
    onnx: Annotated[str | None, _file("an ONNX model, such as agent.onnx")] = None,
    layout: Annotated[
        str | None,
        Option(metavar="NAME", help="The ONNX inputs and outputs: sparring, unity or godot."),
    ] = None,
    html: Annotated[str | None, _file("a page that plays Connect Four or tic-tac-toe")] = None,
    vectors: Annotated[str | None, _file("JSON test vectors, from a few random games")] = None,
    role: Annotated[
        str | None, Option(metavar="NAME", help="The role to export, if the game has several.")
    ] = None,
) -> None:
    """Export an agent as files that run without Sparring."""
    from sparring.cli.commands.export import export

    files = {"js": js, "csharp": csharp, "c": c, "onnx": onnx, "html": html, "vectors": vectors}
    export(agent, files, role, layout)


@app.command("check-env", cls=_Compiling)
def _check_env(source: Source, settings: GameSettings = None) -> None:
    """Check a game for mistakes before you train on it.

    It plays random games, describes the observations and actions, and lists any problems.
    """
    from sparring.cli.commands.check_env import check_env

    check_env(source, settings or [])


@app.command("envs")
def _envs() -> None:
    """List the available games."""
    from sparring.cli.commands.envs import envs

    envs()
