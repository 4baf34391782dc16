import pytest
from typer.testing import CliRunner

from sparring.cli.app import app
from tests.shared_programs import shared_programs  # noqa: F401


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0, typed=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
