"""The manual and the examples keep up with the code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sparring.training.resolve import resolve, source_layer

ROOT = Path(__file__).parent.parent


def as_cell(value):
    if value in (None, [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


@pytest.mark.parametrize(("column", "game"), [(0, "connect_four"), (1, "gymnax:CartPole-v1")])
def test_the_config_page_lists_every_key_with_its_default(column, game):
    expected = {}
    for name, value in resolve([source_layer(game)]).config.model_dump(mode="json").items():
        section = (
            {f"{name}.{key}": value[key] for key in value} if isinstance(value, dict) else None
        )
        expected |= section or {name: value}
    rows = re.findall(
        r"^\| `([\w.]+)` \|(.*?)\|(.*?)\|", (ROOT / "docs/config.md").read_text(), re.M
    )
    listed = {key: cells[column].strip() for key, *cells in rows}
    assert listed == {key: as_cell(value) for key, value in expected.items()}


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, f"{path}#{anchor}"


@pytest.mark.parametrize("example", sorted(path.name for path in ROOT.glob("examples/*.py")))
def test_an_example_runs_outside_the_checkout(example, tmp_path):
    if "onnx" in example:
        pytest.skip("it needs an exported agent, which tests/cli/test_shipping.py gives it")
    if "torch" in example:
        pytest.importorskip("torch")
    command = [sys.executable, ROOT / "examples" / example]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout, done.stderr
