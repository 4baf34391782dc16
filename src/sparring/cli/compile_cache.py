"""JAX's persistent compilation cache, in the user's cache folder.

Entries are keyed by a hash of the traced program, so an edited game never gets a stale one. Only
the command turns the cache on: the setting is process-wide, so the library leaves it to its caller.
"""

import hashlib
import os
import platform
import shutil
import stat
import warnings
from pathlib import Path

import jax
import platformdirs

from sparring.core.cores import core_count

MOST_BYTES = 2**28

_MIN_FREE_BYTES = 2**28  # with less free disk space than this, it is left for the runs


def enable_cache() -> None:
    """Call this before anything compiles. The user's own JAX cache settings take priority."""
    settings = jax.config.values
    if settings["jax_compilation_cache_dir"] is not None:
        return
    if not settings["jax_enable_compilation_cache"] or not (folder := _usable_folder()):
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if settings["jax_compilation_cache_max_size"] < 0:
        jax.config.update("jax_compilation_cache_max_size", MOST_BYTES)
    # On such an error JAX just compiles the program, so the user need not know.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def machine() -> str:
    """The CPU that XLA compiles for. Different machines may share one home folder."""
    described = [platform.machine(), f"{core_count()} cores"]
    try:
        first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    except OSError:
        first_core = []
    features = [line for line in first_core if line.startswith(("flags", "Features", "model"))]
    return "\n".join(described + (features or [platform.node()]))


def _usable_folder() -> Path | None:
    """None if it cannot be made, if others could put machine code in it, or if the disk is full."""
    try:
        root = platformdirs.user_cache_path("sparring", appauthor=False)
        if not root.is_absolute():  # there is no home; newer platformdirs raise instead
            return None
        folder = root / f"jax-{hashlib.sha256(machine().encode()).hexdigest()[:16]}"
        for each in (root, folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not _is_private(each):
                return None
        _drop_unfinished(folder)
        return folder if shutil.disk_usage(folder).free > _MIN_FREE_BYTES else None
    except (OSError, RuntimeError):
        return None


def _drop_unfinished(folder: Path) -> None:
    """JAX writes an entry and then its access time, and a process can be killed in between.

    JAX would never replace that entry, and would fail to add any other.
    """
    for entry in folder.glob("*-cache"):
        if not entry.with_name(entry.name.removesuffix("cache") + "atime").exists():
            entry.unlink(missing_ok=True)


def _is_private(folder: Path) -> bool:
    if os.name != "posix":
        return True  # Windows has no such modes, and keeps a user's cache folder private
    status = folder.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
