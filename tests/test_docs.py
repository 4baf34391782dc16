"""The manual's reference keeps up with the code. tests/manual/ runs its examples."""

import re
import subprocess
import sys

import pytest
import typer

from sparring.cli.app import app
from sparring.store.formats import VERSIONS
from tests.manual import config_tables
from tests.manual.pages import FENCED, PAGES, README, ROOT, rows, sections

PUBLIC = (ROOT / "tests/stored/public-names.txt").read_text().splitlines()
OTHER_FLAGS = ("--help", "--cpus-per-task")  # the second is srun's
CLI = typer.main.get_command(app)
each_page = pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)


def flags_of(command):
    return {
        flag: each
        for each in command.params
        for flag in (*each.opts, *each.secondary_opts)
        if flag.startswith("-")
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("mkdocs")
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-d", folder], cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="module")
def python_reference(site):
    """By full name: the text of its docstring in the built page."""
    html = (site / "python/index.html").read_text()
    parts = re.split(r'<h\d id="(sparring\.[^"]+)" class="doc doc-heading">', html)
    return {
        name: "".join(re.findall("<p>(.*?)</p>", text, re.S))
        for name, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def test_the_config_page_has_the_keys_defaults_and_descriptions_of_the_code():
    fix = "run `python -m tests.manual.config_tables`"
    assert config_tables.PAGE.read_text() == config_tables.page_as_the_code_has_it(), fix


def test_the_commands_page_has_a_section_for_each_command_and_no_other():
    assert set(sections(ROOT / "docs/commands.md")) == set(CLI.commands)


@pytest.mark.parametrize("name", CLI.commands)
def test_a_commands_section_has_its_flags_and_their_defaults(name):
    listed = {
        code.split()[0]: default
        for codes, default in rows(sections(ROOT / "docs/commands.md")[name])
        for code in codes
    }
    flags = flags_of(CLI.commands[name])
    assert set(listed) == set(flags)
    for flag, parameter in flags.items():
        if isinstance(parameter.default, str):
            assert listed[flag] == f"`{parameter.default}`", flag


def test_the_formats_page_gives_the_current_versions():
    text = (ROOT / "docs/formats.md").read_text()
    version, kinds = re.search(r"it is (\d+) for the kinds(.*?)and 1 for", text, re.S).groups()
    raised = dict.fromkeys(re.findall("`(.*?)`", kinds), int(version))
    assert dict.fromkeys(VERSIONS, 1) | raised == VERSIONS


def test_every_public_name_has_a_docstring_in_the_built_reference(python_reference):
    names = [name for name in PUBLIC if name.startswith("sparring.") and "(" not in name]
    assert [name for name in names if not python_reference.get(name)] == []


def test_the_built_reference_has_only_public_names(python_reference):
    """The list has a dataclass's field only as an argument of its constructor."""
    listed = {re.sub(r"\((?:\d+: )?(\w+)=?\)", r".\1", line) for line in PUBLIC}
    assert set(python_reference) - listed == {"sparring.envs.Env.spec"}  # only annotated


def test_the_site_loads_nothing_from_the_network(site):
    tags = re.compile(r'<(?:link|script|img)\b[^>]*"(?:https?:)?//[^>]*>')
    assert [tag for page in site.rglob("*.html") for tag in tags.findall(page.read_text())] == []


@each_page
def test_the_commands_and_keys_that_the_text_mentions_exist(page):
    keys = {line.split()[-1] for line in PUBLIC if line.startswith("config ")}
    parts = "|".join({key.partition(".")[0] for key in keys if "." in key})
    every_flag = set(flags_of(CLI)).union(OTHER_FLAGS, *map(flags_of, CLI.commands.values()))
    for code in re.findall("`([^`]*)`", FENCED.sub("", page.read_text())):
        flags = set(re.findall(r"--[a-z-]+", code))
        if match := re.match(r"sparring ([a-z][\w-]*)", code):
            assert flags <= set(flags_of(CLI.commands[match[1]])), code
        elif code.startswith("--"):
            assert flags <= every_flag, code
        elif match := re.match(rf"({parts})\.(?!py\b|yaml\b)[a-z_]+(?![\w(])", code):
            assert match[0] in keys, code


@each_page
def test_every_link_leads_somewhere(page):
    text = FENCED.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    index = sections(README)["Manual"]
    names = {page.name for page in PAGES[1:]} - {"index.md"}
    assert [name for name in names if f"(docs/{name})" not in index] == []
