"""The commands and their flags. Each imports its work only when run, so `--help` is quick.

Numbers arrive as text, and the config's reader decides what they mean.
"""

from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup

import sparring
from sparring.cli.failures import explained


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with explained():
            return super().invoke(ctx)


class _Compiling(TyperCommand):
    """A command that compiles programs, and keeps them for the next."""

    def invoke(self, ctx: Any) -> Any:
        from sparring.cli.compile_cache import keep_programs

        keep_programs()
        return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Source = Annotated[
    str, Argument(metavar="ENV|FILE.yaml", help="A game (see `sparring envs`), or a config.")
]
Settings = Annotated[
    list[str] | None,
    Argument(metavar="key=value", help="Config keys, such as league.sampler=pfsp."),
]
Folder = Annotated[str, Argument(metavar="DIR", help="A run's folder.")]
Seed = Annotated[str | None, Option(metavar="N", help="Decides every random draw.")]
FixedSeed = Annotated[str, Option(metavar="N", help="Decides every random draw.")]
Steps = Annotated[str | None, Option(metavar="N", help="The budget in steps: 2000000, 2e6 or 2M.")]
Minutes = Annotated[str | None, Option(metavar="M", help="Or in minutes, without compilation.")]
Env = Annotated[
    str | None,
    Option("--env", metavar="ENV", help="A game or a config; by default the agent's own game."),
]
Role = Annotated[str | None, Option(metavar="NAME", help="Which role, where seats differ.")]
Games = Annotated[str, Option(metavar="N", help="Games in each match.")]
Strength = Annotated[
    str | None,
    Option(metavar="X", help="Its score against random, or its return where that decides."),
]
Json = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Coordinator = Annotated[
    str | None, Option(metavar="HOST:PORT", help="On several machines: where process 0 listens.")
]
Processes = Annotated[str | None, Option(metavar="N", help="How many machines take part.")]
ProcessId = Annotated[str | None, Option(metavar="I", help="Which this is, from 0; 0 writes.")]
Slurm = Annotated[bool, Option("--slurm", help="Take those three from srun.")]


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
    """Train game agents by league self-play. To begin: sparring train tic_tac_toe"""


@app.command(cls=_Compiling)
def train(
    source: Source,
    settings: Settings = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="The run's folder; by default a new one in runs/.")
    ] = None,
    seed: Seed = None,
    seeds: Annotated[
        str | None, Option(metavar="0-4", help="Independent runs, DIR/seed-N; also 0,2,5.")
    ] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    init_from: Annotated[
        str | None, Option(metavar="AGENT", help="Start from this agent's weights.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the run in --out.")] = False,
    coordinator: Coordinator = None,
    processes: Processes = None,
    process_id: ProcessId = None,
    slurm: Slurm = False,
) -> None:
    """Train an agent. Ctrl-C stops with a checkpoint written."""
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
        Argument(metavar="placement.devices=N", help="Go on with another number of devices."),
    ] = None,
    steps: Annotated[str | None, Option(metavar="N", help="Steps to add to the budget.")] = None,
    minutes: Annotated[str | None, Option(metavar="M", help="Or minutes to add.")] = None,
    coordinator: Coordinator = None,
    processes: Processes = None,
    process_id: ProcessId = None,
    slurm: Slurm = False,
) -> None:
    """Finish a run's budget, or add to it."""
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
    """Print the config that `train` would use, as YAML."""
    from sparring.cli.commands.config import config

    config(source, settings or [], seed=seed, steps=steps, minutes=minutes)


@app.command("eval", cls=_Compiling)
def _eval(
    agents: Annotated[
        list[str],
        Argument(
            metavar="AGENT",
            help="DIR, DIR@ID, DIR@LEVEL, DIR@all, random or a bot, file.py:NAME. "
            "Any env.KEY=value changes the game.",
        ),
    ],
    env: Env = None,
    games: Games = "1000",
    seed: FixedSeed = "0",
    greedy: Annotated[
        bool, Option("--greedy", help="Play the likeliest moves, not sampled ones.")
    ] = False,
    opening: Annotated[str, Option(metavar="N", help="Random moves that open each game.")] = "0",
    record: Annotated[
        str | None, Option(metavar="FILE", help="Save the games' transitions as a Batch file.")
    ] = None,
    role: Role = None,
    exploitability: Annotated[
        bool, Option("--exploitability", help="Also measure what a best response gains.")
    ] = False,
    response_steps: Annotated[
        str | None,
        Option("--response-steps", metavar="N", help="Train a best response for so many steps."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Play agents against each other. A lone agent meets `random`."""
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
    """List a run's league. Each snapshot is an agent, DIR@ID."""
    from sparring.cli.commands.snapshots import snapshots

    snapshots(folder, as_json)


@app.command(cls=_Compiling)
def play(
    agent: Annotated[
        str, Argument(metavar="AGENT", help="DIR, DIR@ID, DIR@LEVEL, random or a bot.")
    ],
    settings: Annotated[
        list[str] | None,
        Argument(metavar="env.KEY=value", help="The game's keys, such as env.kwargs.size=7."),
    ] = None,
    seat: Annotated[str, Option(metavar="N", help="Your seat; 0 moves first.")] = "0",
    env: Env = None,
    seed: Seed = None,
    greedy: Annotated[
        bool | None,
        Option("--greedy/--sampled", help="How the agent moves; by default as its run rated it."),
    ] = None,
    web: Annotated[bool, Option("--web", help="Play in a browser on this machine.")] = False,
    port: Annotated[str, Option(metavar="N", help="For --web; 0 takes a free one.")] = "0",
) -> None:
    """Play against an agent, in the terminal or a browser."""
    from sparring.cli.commands.play import play

    play(agent, env, settings or [], seat=seat, seed=seed, greedy=greedy, web=web, port=port)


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
    """Measure and name DIR@easy, DIR@medium and DIR@hard."""
    from sparring.cli.commands.levels import levels

    levels(folder, games=games, seed=seed, as_json=as_json, easy=easy, medium=medium, hard=hard)


@app.command(cls=_Compiling)
def report(
    folders: Annotated[list[str], Argument(metavar="DIR", help="One run, or several to compare.")],
    out: Annotated[
        str | None, Option(metavar="FILE", help="By default report.html or comparison.html in DIR.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Rate a run's snapshots, and write the evidence as one HTML file."""
    from sparring.cli.commands.report import report

    report(folders, out=out, as_json=as_json)


@app.command("export")
def _export(
    agent: Annotated[str, Argument(metavar="AGENT", help="DIR, DIR@ID or DIR@LEVEL.")],
    onnx: Annotated[str, Option(metavar="FILE", help="The file to write.")],
    role: Role = None,
) -> None:
    """Write an agent as a file that runs without Sparring."""
    from sparring.cli.commands.export import export

    export(agent, onnx, role)


@app.command("check-env", cls=_Compiling)
def _check_env(source: Source, settings: Settings = None) -> None:
    """Say what a game looks like, and where it breaks its contract."""
    from sparring.cli.commands.check_env import check_env

    check_env(source, settings or [])


@app.command("envs")
def _envs() -> None:
    """List the games that can be named."""
    from sparring.cli.commands.envs import envs

    envs()
