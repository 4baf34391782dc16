import subprocess
import sys
from pathlib import Path

READING = """
import sys, sparring
assert isinstance(sparring.load(sys.argv[1]), sparring.Agent)
print(*sys.modules)
import sparring.report.page
print(*sys.modules)
"""


def test_neither_loading_an_agent_nor_the_report_imports_the_trainer():
    command = [sys.executable, "-c", READING, Path(__file__).parent / "stored" / "run-v1"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    after_load, after_report = map(str.split, printed.splitlines())
    assert "sparring.loading" in after_load and "sparring.training" not in after_load
    assert "sparring.report" in after_report and "sparring.training" not in after_report
