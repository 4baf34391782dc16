"""Every example works: those on the manual's pages, and the programs in examples/.

A page may use what it makes itself, and the run that the README makes.
"""

import contextlib
import runpy
import shutil
import subprocess
import sys

import pytest

import sparring
from sparring import UsageError
from tests import runs
from tests.manual.pages import PAGES, README, ROOT, blocks
from tests.manual.readers import README_RUN, DryReader, RealReader, ShortRunReader

# The contributing page's example changes the package, so tests/test_new_adapter.py runs it.
FOLLOWED = [page for page in PAGES[1:] if blocks(page) and page.name != "contributing.md"]
PROGRAMS = sorted(path.name for path in ROOT.glob("examples/*.py"))
TRAINERS = [
    name for name in PROGRAMS if "sparring.train(" in (ROOT / "examples" / name).read_text()
]


@pytest.fixture(
    scope="module", params=[ShortRunReader, pytest.param(RealReader, marks=pytest.mark.slow)]
)
def after_readme(request, tmp_path_factory):
    """A reader, and the folder in which it followed the README."""
    reader, folder = request.param(), tmp_path_factory.mktemp("readme")
    with contextlib.chdir(folder):
        reader.follow(README)
    return reader, folder


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """The current folder, in which `sparring.train` makes a tiny run."""
    for name in ("benchmarks", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    train = sparring.train

    def tiny_train(env, *, overrides=None, **options):
        tiny = {"steps": runs.ROUND, "minutes": None, "overrides": runs.TINY | (overrides or {})}
        return train(env, **options | tiny)

    monkeypatch.setattr(sparring, "train", tiny_train)
    return tmp_path


@pytest.mark.parametrize("page", FOLLOWED, ids=lambda page: page.name)
def test_a_pages_commands_configs_and_python_work(page, after_readme, clone):
    reader, folder = after_readme
    shutil.copytree(folder / "runs", clone / "runs")
    reader.follow(page)


def test_the_readmes_run_is_really_trained_until_its_league_is_full(after_readme):
    reader, folder = after_readme
    run = folder / README_RUN
    assert runs.summary(run)["snapshots"] > 15 and (run / "report.html").exists()
    if isinstance(reader, ShortRunReader):
        assert runs.summary(run)["rounds"] > runs.summary(run)["snapshots"]


@pytest.mark.parametrize(
    "command", ["eval runs/connect_four@999 random", "export runs/connect_four@999 --onnx a.onnx"]
)
def test_a_snapshot_that_the_readmes_run_lacks_is_caught(command, after_readme, clone):
    reader, folder = after_readme
    (clone / "runs").symlink_to(folder / "runs")
    (clone / "page.md").write_text(f"```sh\nsparring {command}\n```\n")
    with pytest.raises(AssertionError, match="999"):
        reader.follow(clone / "page.md")


@pytest.mark.parametrize(
    ("language", "text", "error", "message"),
    [
        ("sh", "sparring train tic_tac_toe --stepz 5", Exception, "No such option"),
        ("sh", "cd . && sparring train tic_tac_toe learner.rl=1", UsageError, "learner.rl"),
        ("sh", "srun -N 2 sparring train tic_tac_tow --slurm", UsageError, "tic_tac_tow"),
        ("sh", "sparring play runs/absent@easy", UsageError, "runs/absent"),
        ("sh", "sparring train benchmarks.games:Cue", ImportError, "Name its file"),
        ("yaml", "env: {id: tic_tac_toe}\nleague: {sampler: best}", UsageError, "best"),
        ("python", "from sparring.league import Leage", ImportError, "Leage"),
    ],
)
def test_a_broken_example_is_caught(language, text, error, message, clone):
    (clone / "page.md").write_text(f"```{language}\n{text}\n```\n")
    with pytest.raises(error, match=message):
        DryReader().follow(clone / "page.md")


@pytest.mark.parametrize("example", TRAINERS)
def test_a_program_that_trains_works_with_a_tiny_run(example, clone, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example])
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    assert "runs/" in capsys.readouterr().out


@pytest.mark.parametrize(
    "example", [pytest.param(n, marks=[pytest.mark.slow] * (n in TRAINERS)) for n in PROGRAMS]
)
def test_a_program_runs_outside_the_checkout(example, tmp_path, monkeypatch):
    if "onnx" in example:
        pytest.skip("it needs an exported agent, which tests/cli/test_shipping.py gives it")
    if example in ("bluff.py", "openspiel_bot.py"):
        pytest.skip("it is no program, and tests/envs has it played")
    if "torch" in example:
        pytest.importorskip("torch")
        monkeypatch.setenv("OMP_NUM_THREADS", "1")  # its threads spin when the cores are busy
    command = [sys.executable, ROOT / "examples" / example]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout, done.stderr
