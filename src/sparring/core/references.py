"""Finding what `module:name` or `file.py:name` refers to.

A reference that is read from a snapshot or a league is cut down to `:name`, which imports nothing.
Only a config or an argument says where code is.
"""

import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, NewType

from pydantic import Field

from sparring.core.errors import SparringError, UsageError
from sparring.core.paths import user_path
from sparring.core.user_code import describe_error, is_library

ReferenceText = NewType("ReferenceText", str)
Reference = Annotated[ReferenceText, Field(pattern=r":\w+$")]

_FILES: dict[Path, tuple[tuple[int, int], ModuleType]] = {}  # each with the version that was run
_PARTS: dict[str, Any] = {}  # by absolute reference
_UNNAMED: dict[str, Any] = {}  # given in Python, and found by no name: only this process has them


def is_reference(text: str) -> bool:
    _, colon, name = text.rpartition(":")
    return bool(colon) and name.isidentifier()


def name_in(reference: str) -> str:
    """The class's or function's own name. A built-in part's name is unchanged."""
    return reference.rpartition(":")[2]


def without_source(text: str) -> str:
    return f":{name_in(text)}" if ":" in text else text


def absolute_reference(reference: str) -> str:
    file, _, name = reference.rpartition(":")
    return f"{user_path(file).resolve()}:{name}" if file.endswith(".py") else reference


def fresh_reference(part: Any) -> str:
    """For a reference, class or function that a user gives. Its latest code will be used."""
    reference = absolute_reference(part) if isinstance(part, str) else _reference_to(part)
    _PARTS.pop(reference, None)
    return reference


def _reference_to(part: Any) -> str:
    home = getattr(inspect.unwrap(part), "__module__", None)
    for source in filter(sys.modules.__contains__, (home or "", "__main__")):
        module = sys.modules[source]
        names = (name for name in (getattr(part, "__name__", ""), *vars(module)))
        if name := next((name for name in names if vars(module).get(name) is part), None):
            file = getattr(module, "__file__", None) or ""
            # Importing a script would run it again. An installed module is found by its name.
            if source == "__main__" or not file.endswith(".py") or is_library(file):
                return f"{source}:{name}"
            path = Path(file).resolve()
            _FILES[path] = (_version(path), module)
            return f"{path}:{name}"
    name = getattr(inspect.unwrap(part), "__name__", "")
    new = f"unnamed-{len(_UNNAMED)}:{name if name.isidentifier() else 'own'}"
    reference = next((known for known, each in _UNNAMED.items() if each is part), new)
    _UNNAMED[reference] = part
    return reference


@contextlib.contextmanager
def blaming(call: str) -> Iterator[None]:
    """Report an error in a user's network, learner or sampler as that `call`'s, with its line."""
    try:
        yield
    except SparringError:
        raise
    except Exception as error:
        raise UsageError(f"{call} raised {describe_error(error)}.") from error


def import_part(reference: str) -> Any:
    """A user's network, learner or sampler. Editing its file does not change a run in progress."""
    reference = absolute_reference(reference)
    if reference in (known := _PARTS | _UNNAMED):
        return known[reference]
    source, _, name = reference.rpartition(":")
    if source.startswith("unnamed-") or (
        source == "__main__" and not hasattr(sys.modules[source], name)
    ):
        raise UsageError(
            f"{name} was defined in the script or notebook that trained this run. Put it in a file "
            f"of its own, and replace {reference} with FILE.py:{name} in the run's config.yaml."
        )
    with blaming(f"Importing {source}"):
        return _PARTS.setdefault(reference, import_callable(reference))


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


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _import_file(source: str) -> ModuleType:
    """A file runs once in a process, and again only after it has been edited."""
    path = user_path(source).resolve()
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    version = _version(path)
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
