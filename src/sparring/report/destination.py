"""Where a report is written. It replaces only an earlier report, and never another run's."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from sparring.core.errors import UsageError
from sparring.runs.folder import RunFolder

_OWN, _COMPARISON = "report.html", "comparison.html"
_START = re.compile(
    rb'<!doctype html>\s*<html lang="en"><head>(<meta [^>]*>)*<title>[^<]*: Sparring report</title>'
)
_HEAD_BYTES = 2**17  # enough for the longest title


def destination(first: Path, runs: Sequence[RunFolder], out: Path | None) -> Path:
    """`first` is the first folder that was named. Call this before any game is played."""
    reported = {run.path.resolve() for run in runs}
    file = out or first / (_OWN if _runs_in(first) == reported else _COMPARISON)
    if file.is_dir() or file.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--out must name an .html file, such as report.html, not {str(file)!r}.")
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"Cannot write in {folder}. Choose another place with --out FILE.html.")
    if file.name.lower() == _OWN and (owners := _runs_in(file.parent)) and owners != reported:
        raise UsageError(
            f"{file} is kept for the report of {file.parent} alone. Choose another name, as in "
            f"--out {_COMPARISON}."
        )
    if file.exists() and not _may_be_replaced(file):
        raise UsageError(
            f"{file} exists, and is not a Sparring report. Move it, or choose another name with "
            "--out FILE.html."
        )
    return file


def _runs_in(path: Path) -> set[Path]:
    folder = RunFolder(path)
    return {run.path.resolve() for run in ([folder] if folder.is_run else folder.seeds())}


def _may_be_replaced(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        start = opened.read(_HEAD_BYTES)
    return not start or bool(_START.match(start))
