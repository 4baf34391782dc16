import os
import signal
import subprocess
import sys

import pytest

import sparring


def python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, *arguments], text=True, timeout=300, **options)


@pytest.mark.parametrize(
    "arguments",
    [
        ("-m", "sparring", "--help"),
        ("-m", "sparring", "train", "--help"),
        ("-c", "import sparring, sparring.league; sparring.UsageError, sparring.__version__"),
    ],
)
def test_help_and_the_package_import_no_jax(arguments):
    done = python("-X", "importtime", *arguments)
    assert done.returncode == 0
    assert "jax" not in done.stderr.split()


def test_version_is_the_packages(cli):
    assert cli("--version").stdout.split() == ["sparring", sparring.__version__]


def test_ctrl_c_during_imports_exits_130_without_a_traceback():
    interrupt_at_jax = (
        "import signal, sys; from sparring.cli.main import main\n"
        "def hook(event, details):\n"
        "    if event == 'import' and details[0] == 'jax': signal.raise_signal(signal.SIGINT)\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.addaudithook(hook); main()"
    )
    done = python("-c", interrupt_at_jax, "config", "tic_tac_toe")
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, "")


def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = python("-m", "sparring", "envs", stdout=pipe)
    assert (done.returncode, done.stderr) == (141, "")


def test_an_ascii_locale_can_report_any_name(tmp_path):
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = python("-m", "sparring", "snapshots", tmp_path / "caf\xe9", env=ascii_only)
    assert done.returncode == 2
    assert "no run at" in done.stderr
