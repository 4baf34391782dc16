"""Finding what `module:name` or `file.py:name` refers to."""

import hashlib
import importlib
import importlib.util
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from sparring.core.errors import UsageError
from sparring.core.paths import user_path

_FILES: dict[Path, tuple[tuple[int, int], ModuleType]] = {}  # each with the version that was run


def import_callable(reference: str) -> Callable[..., Any]:
    """Run the module or file, and return the function or class that it defines."""
    return import_named(reference, callable)


def import_named(reference: str, fits: Callable[[Any], bool]) -> Any:
    """Run the module or file, and return what it defines under the name, if that `fits`."""
    source, _, name = reference.rpartition(":")
    if not source or (source.startswith(".") and not source.endswith(".py")):
        raise UsageError(f"{reference!r} names no function. Write FILE.py:NAME or MODULE:NAME.")
    module = _import_file(source) if source.endswith(".py") else _import_module(source)
    found = getattr(module, name, None)
    if not fits(found):
        raise UsageError(f"{source} has no function or class named {name}.")
    return found


def _import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module exists, and one of its own imports failed
        raise UsageError(
            f"There is no module named {name}. Install it, or name a file: path/file.py:NAME."
        ) from None


def _import_file(source: str) -> ModuleType:
    """A file runs once in a process, and again only after it has been edited."""
    path = user_path(source).resolve()
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    status = path.stat()
    version = (status.st_mtime_ns, status.st_size)
    if path in _FILES and _FILES[path][0] == version:
        return _FILES[path][1]
    # Named by its whole path, so that a file called random.py shadows nothing.
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    # In a package, it keeps its place there, so that its relative imports work.
    packages = list(itertools.takewhile(lambda up: (up / "__init__.py").is_file(), path.parents))
    name = ".".join([*(package.name for package in reversed(packages)), name])
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # So that it can import its neighbours, as a script can, and its own package.
    for folder in map(str, (path.parent, path.parents[len(packages)])):
        if folder not in sys.path:
            sys.path.append(folder)
    spec.loader.exec_module(module)
    _FILES[path] = (version, module)
    return module
