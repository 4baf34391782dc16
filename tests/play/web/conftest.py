import pytest

from tests.play.web.serving import serving, stored_run


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Its name is markup, which must stay text."""
    return stored_run(tmp_path_factory.mktemp("web") / "<img src=x onerror=alert(1)>")


@pytest.fixture(scope="session")
def _served(run):
    with serving(run, greedy=False) as client:
        yield client


@pytest.fixture
def client(_served):
    """A new game of tic-tac-toe, with the person to move."""
    _served.new(seat=0)
    return _served
