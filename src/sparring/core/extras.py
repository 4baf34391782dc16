"""Features whose library is not installed with Sparring."""

import importlib.util

from sparring.core.errors import UsageError


def require_extra(feature: str, package: str, requirement: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise UsageError(f'{feature} needs {package}. Run: pip install "{requirement}"')
