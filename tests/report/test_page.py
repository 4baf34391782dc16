"""The report's page and where it goes, from made-up results, so that no game is played."""

import base64
import contextlib
import dataclasses
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.payoffs import Payoffs
from sparring.players import RANDOM
from sparring.report.destination import destination
from sparring.report.labels import shortened
from sparring.report.page import page
from sparring.report.participants import Participant
from sparring.report.records import read_runs
from sparring.report.sample_game import Frame, SampleGame
from sparring.report.settings import setting_text, used_settings
from sparring.report.standings import Standings
from sparring.report.tournament import Tournament
from sparring.report.verdict import Verdict
from sparring.runs.folder import RunFolder
from tests.browser import PHONE, browser, tab  # noqa: F401

STORED = Path(__file__).parents[1] / "stored/run-v1"
NAMES = [f"connect-four-{each}-with-a-long-name-that-goes-on" for each in ("pfsp", "nash")]


def searched(label):
    """The stored run, as if its champion's member had been dealt a very low learning rate."""
    (run,) = read_runs([STORED])
    start = {"round": 0, "steps": 0, "reason": "start", "fitness": None}
    lineage = [
        {**start, "member": at, "parent": at, "settings": {"lr": lr, "discount": discount}}
        for at, (lr, discount) in enumerate([(0.000262, 0.99953), (0.09, 0.8)])
    ]
    settings = run.settings | {"learner.lr": 0.007}
    for name, scale in (("lr", "log"), ("discount", "log1m")):
        settings |= {f"population.search.{name}.low": 0, f"population.search.{name}.scale": scale}
    return dataclasses.replace(run, label=label, lineage=lineage, settings=settings)


def made_up_standings(runs):
    field = [Participant("random", "random", "anchor", RANDOM)]
    for place, run in enumerate(runs):
        for at in range(6):
            name, part = f"{run.label}@{at}", "champion" if at == 5 else "snapshot"
            field.append(Participant(name, name, part, RANDOM, place, at, 12_345_678 * at))
    spec, rng = runs[0].best.policy_spec.spec, np.random.default_rng(0)
    payoffs = Payoffs.empty(len(field), spec)
    for a, b in zip(*np.tril_indices(len(field), -1), strict=True):
        wins = 1.0 * (rng.logistic(size=64) < a - b)
        wins[:] = np.nan if (a, b) == (5, 3) else wins  # every game was cut
        payoffs.record(a, b, Outcome(np.zeros(64), wins, 2 * wins - 1))
    return Standings(spec, field, payoffs, EvalConfig())


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    runs = list(map(searched, NAMES))
    standings = made_up_standings(runs)
    sample = SampleGame(standings.participants[-1], [Frame(f"board {at}", "") for at in range(5)])
    file = tmp_path_factory.mktemp("page") / "page.html"
    file.write_text(page(runs, Tournament(standings, sample), Verdict("Fine.", [], [])), "utf-8")
    return file


@pytest.fixture
def shown(report, tab):  # noqa: F811
    tab.page.goto(report.as_uri())
    yield tab.page
    assert not tab.errors


def heights(shown, name):
    """Of the labels on a chart's upright axis, from the top."""
    source = shown.get_by_alt_text(f"{name} over time").first.get_attribute("src")
    groups = ElementTree.XML(base64.b64decode(source.partition(",")[2])).iter()
    ticks = (each.find(".//{*}text") for each in groups if each.get("id", "").startswith("ytick"))
    return {each.text: float(each.get("y")) for each in ticks}


@pytest.mark.parametrize(
    ("name", "rising"), [("lr", ("0.001", "0.01", "0.1")), ("discount", ("0.9", "0.99", "0.999"))]
)
def test_a_search_is_drawn_on_its_own_scale(shown, name, rising):
    low, middle, high = map(heights(shown, name).get, rising)
    assert low - middle == pytest.approx(middle - high) and low > high


def test_the_champions_settings_are_text_and_replace_the_unused_values(shown):
    assert "The champion: 0.000262" in shown.locator("figcaption").all_inner_texts()
    shown.click("summary")
    row = shown.locator("tr", has=shown.get_by_text("learner.lr", exact=True)).inner_text()
    assert "searched: the champion has 0.000262" in row and "0.007" not in row
    assert setting_text(0.99953) == "0.99953"


def test_a_scheduled_key_does_not_show_its_unused_value():
    (run,) = read_runs([STORED])
    run.settings["schedule"] = [{"progress": 0, "settings": {"lr": 0.5}}]
    assert used_settings(run)["learner.lr"] == "set by the schedule"


@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        [f"{'x' * 20}{each}{'x' * 20}" for each in "abc"],
        ["a-long-name-that-goes-on", "a-long-name-that-goes-on-and-on", "short"],
        [f"{each}/a-long-name-that-goes-on/seed-{seed}" for each in "ab" for seed in (0, 1)],
        ["only-one-name-that-is-long"],
    ],
)
def test_long_names_stay_distinct_when_shortened(names):
    labels = shortened(names)
    assert len(set(labels)) == len(names) and all(0 < len(each) <= 22 for each in labels)


def test_a_large_payoff_table_has_a_number_and_a_tooltip_in_every_cell(shown):
    cells = shown.locator(".payoffs tbody td")
    numbers = [float(each) for each in cells.all_inner_texts() if each != "-"]
    assert len(numbers) == 13 * 13 - 2  # one pair finished no game
    assert cells.nth(13).get_attribute("title").startswith(f"{NAMES[0]}@0 against random: 0.")
    assert len(set(shown.locator(".payoffs tbody th").all_inner_texts())) == 13


def test_each_chart_of_several_runs_has_a_legend(shown):
    losses = shown.locator("section", has_text="Losses")
    strength, speed = (shown.locator("figure", has_text=each).first for each in ("Rating", "Speed"))
    for each in (strength, losses, speed):
        assert each.locator(".legend li").all_inner_texts() == ["…pfsp…", "…nash…"]


@pytest.mark.parametrize("width", [320, PHONE["width"]])
def test_the_whole_ranking_fits_a_phone(shown, tab, width):  # noqa: F811
    shown.set_viewport_size(PHONE | {"width": width})
    box = shown.locator(".scrolls", has=shown.locator(".ranking"))
    assert box.evaluate("box => box.scrollWidth <= box.clientWidth") and not tab.scrolls_sideways


def test_the_page_and_its_charts_follow_a_dark_theme(shown):
    def look():
        return shown.evaluate("""() => {
          const [card, chart] = ["figure", "img"].map(
            each => getComputedStyle(document.querySelector(each)));
          const light = colour => +colour.match(/\\d+/)[0] > 128;
          return [light(card.backgroundColor), light(card.color), chart.filter.includes("invert")];
        }""")

    assert look() == [True, False, False]
    shown.emulate_media(color_scheme="dark")
    assert look() == [False, True, True]


def test_the_slider_and_the_board_agree_after_the_browsers_back(shown):
    shown.click("#next")
    shown.click("#next")
    shown.goto("about:blank")
    shown.go_back()
    shown.evaluate("new Promise(done => setTimeout(done, 50))")
    assert shown.inner_text(".frame.shown pre") == f"board {shown.input_value('#step')}"


@pytest.fixture
def pair(tmp_path):
    return [RunFolder(shutil.copytree(STORED, tmp_path / f"seed-{at}")) for at in range(2)]


def test_a_comparison_never_takes_the_place_of_a_runs_own_report(pair, tmp_path):
    first, second = (each.path for each in pair)
    assert destination(first, pair[:1], None) == first / "report.html"
    assert destination(first, pair, None) == first / "comparison.html"
    assert destination(tmp_path, pair, None) == tmp_path / "report.html"
    for runs in (pair, pair[:1]):
        with pytest.raises(UsageError, match="kept for the report of"):
            destination(first, runs, second / "report.html")


@pytest.mark.parametrize("name", [None, "index.html"])
@pytest.mark.parametrize("is_ours", [False, True])
def test_only_an_earlier_report_is_replaced(pair, report, name, is_ours):
    folder = pair[0].path
    theirs = b"<!doctype html><title>On my Sparring report</title>"
    (folder / (name or "report.html")).write_bytes(report.read_bytes() if is_ours else theirs)
    refusal = pytest.raises(UsageError, match="is not a Sparring report")
    with contextlib.nullcontext() if is_ours else refusal:
        assert destination(folder, pair[:1], name and folder / name).exists()
