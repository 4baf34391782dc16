"""Turns a failure to read a file into an error that names it."""

from collections.abc import Iterator
from contextlib import contextmanager

from safetensors import SafetensorError

from sparring.core.errors import DamagedFileError, SparringError, UsageError

_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    SafetensorError,
)


def damaged(where: object, cause: str) -> DamagedFileError:
    return DamagedFileError(f"{where} cannot be read: {cause}. Restore it from a copy.")


@contextmanager
def reading(where: object) -> Iterator[None]:
    """Wrap the reading and parsing of one file. Other system errors stay OSErrors."""
    try:
        yield
    except SparringError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise DamagedFileError(f"{where} is missing.") from error
    except IsADirectoryError as error:
        raise damaged(where, "it is a folder") from error
    except MemoryError as error:  # not damage, or `resume` would discard a good checkpoint
        raise UsageError(f"{where} is too large for the memory that is free.") from error
    except _MALFORMED as error:
        raise damaged(where, "it is cut short, altered, or not Sparring's") from error
