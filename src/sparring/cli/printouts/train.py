"""What a finished run made, and what to type next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sparring.core.errors import command
from sparring.core.text import counted, duration, table
from sparring.evaluation.ladder import Strength
from sparring.runs.folder import RunFolder
from sparring.store.damage import reading
from sparring.store.documents import read_json
from sparring.training.monitoring.status import describe_strength


def ending_lines(paths: Sequence[Path]) -> list[str]:
    folders = list(map(RunFolder, paths))
    lines = []
    for folder in folders:
        with reading(folder.summary):
            summary = read_json(folder.summary, "summary")
            lines += _summary_lines(folder, summary)
            rated = summary["rated"]
    as_rated = ["--greedy", "--opening", str(rated["opening_moves"])] if rated["greedy"] else []
    first, root = folders[0], paths[0] if len(paths) == 1 else paths[0].parent
    steps = [
        (command("eval", first.path, *map(str, paths[1:2]), *as_rated), "measure it"),
        (command("play", first.path), "see it play"),
        (command("report", root), "chart its strength"),
        (command("snapshots", first.path), "list its snapshots"),
        (command("resume", root, "--minutes", "3"), "train it further"),
    ]
    if first.schedule.exists():
        steps.append((command("train", first.schedule), "retrain with the champion's settings"))
    advice = table([(typed, f"# {purpose}") for typed, purpose in steps], left=(0, 1))
    return [*lines, "", "Next:", *(f"  {line}" for line in advice)]


def _summary_lines(folder: RunFolder, summary: dict[str, Any]) -> list[str]:
    strength = Strength.of(summary["champion_details"])
    title = "champion" if strength.fitness is not None else "last weights"
    lines = [
        f"{folder.path}: {counted(summary['steps'], 'step')} of {summary['env']} in "
        f"{duration(summary['train_seconds'])}, {counted(summary['snapshots'], 'snapshot')} kept",
        f"  {title}: snapshot {summary['champion']}, {describe_strength(strength)}"
        + (", playing greedily" if summary["rated"]["greedy"] else ""),
    ]
    if summary["champion_details"].get("distilled"):
        lines.append("  it is distilled from a mixture of snapshots, which was harder to beat")
    if folder.schedule.exists():
        lines.append(f"  its settings over time: {folder.schedule}")
    return lines
