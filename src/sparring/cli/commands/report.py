"""`report`."""

import dataclasses
from typing import Annotated

from pydantic import Field

from sparring.cli.flags import read_flag
from sparring.cli.output import note, print_json, print_lines
from sparring.config.relocation import config_layer, require_code, with_network_of
from sparring.core.errors import UsageError
from sparring.core.paths import user_folder, user_path
from sparring.envs.catalog import canonical_id, make_env
from sparring.report.destination import destination
from sparring.report.page import page
from sparring.report.records import read_runs
from sparring.report.tournament import run_tournament
from sparring.report.verdict import make_verdict
from sparring.report.worth import worth_of_best, worth_text
from sparring.runs.game_record import require_same_game
from sparring.store.atomic import write_atomic
from sparring.training.device.placement import claim_cores

Seconds = Annotated[float, Field(ge=0, le=10**5)]


def report(folders: list[str], *, out: str | None, mcts_seconds: str, as_json: bool) -> None:
    seconds = read_flag(Seconds, "mcts-seconds", mcts_seconds)
    paths = list(map(user_folder, folders))
    runs = read_runs(paths)
    file = destination(
        paths[0], [run.folder for run in runs], None if out is None else user_path(out)
    )
    warnings: list[str] = []
    claim_cores()
    needed = "game"
    try:
        folder = runs[0].folder
        require_code(folder, config_layer(folder.config).section("env"))
        game = make_env(runs[0].env)
        require_same_game([run.folder for run in runs], runs[0].env, game)
        needed = "network"
        runs = [dataclasses.replace(r, best=with_network_of(r.folder, r.best)) for r in runs]
    except UsageError as error:  # say, a run made from a function that no file defines
        tournament = None
        warnings.append(f"The {needed} cannot be made here: {error}")
    else:
        tournament = run_tournament(runs, game, warnings.append, note)
    standings = tournament.standings if tournament else None
    verdict = make_verdict(runs, standings)
    if worth := standings and worth_of_best(standings, game, runs[0].env, seconds, note):
        verdict.findings.append(worth_text(worth))
    verdict.findings.extend(each.text for each in (tournament.worst_cases if tournament else ()))
    verdict.warnings.extend(warnings)
    write_atomic(file, page(runs, tournament, verdict).encode())
    if as_json:
        document = {
            "file": str(file),
            "env": canonical_id(runs[0].env.id),
            "runs": [str(run.folder.path) for run in runs],
            **verdict._asdict(),
            "tournament": standings and standings.document(),
            "mcts": worth and worth.document(),
        }
        print_json("report", document)
    else:
        print_lines([verdict.headline, *verdict.findings])
        print_lines([*(f"Warning: {each}" for each in verdict.warnings), f"Wrote {file}"])
