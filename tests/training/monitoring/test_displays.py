import io
from pathlib import Path

import pytest
from rich.console import Console

from sparring.config.schema import RunConfig
from sparring.evaluation.ladder import Strength
from sparring.training.monitoring.events import MemberStatus, Opening, Progress
from sparring.training.monitoring.progress import LiveDisplay, PlainDisplay
from sparring.training.monitoring.status import headline, member_table
from tests.probes import RepeatedTurns

CONFIG = RunConfig(env={"id": "some_game"})
OPENING = Opening(CONFIG, RepeatedTurns.spec, [Path("[red]\x1b[2Jcaf\xe9")], 2, "cpu", 1, None)


def member(index=0, rating=100.0, against=None, **settings):
    strength = None if rating is None else Strength(0.6, rating, 0.9)
    return MemberStatus(0, index, strength, against or {}, settings)


def progress(round, share=0.5, members=None):
    return Progress(round, 1000 * round, share, 12_345.0, 75.0, 3, members or [member()])


def test_plain_lines_come_first_then_every_few_seconds_and_last():
    stream, now = io.StringIO(), 0
    display = PlainDisplay(stream, lambda: now)
    for now in range(1, 9):
        display.progressed(progress(now, share=now / 8))
    display.close()
    lines = stream.getvalue().splitlines()
    assert [line.split()[1] for line in lines] == ["1,000", "6,000", "8,000"]
    assert lines[0].endswith("12,345 steps/s, 1:15 left; rating 100, 0.90 vs random")


def test_a_line_from_before_the_evaluation_does_not_hold_back_the_first_rating():
    stream = io.StringIO()
    display = PlainDisplay(stream, lambda: 0)
    display.began_training(progress(1))
    display.progressed(progress(1))
    early, rated = stream.getvalue().splitlines()
    assert early.endswith("1,000 steps, 12,345 steps/s, 1:15 left; compiling the evaluation...")
    assert "rating 100" in rated


def test_a_run_that_stops_early_shows_its_last_round():
    stream = io.StringIO()
    display = PlainDisplay(stream, lambda: 0)
    display.progressed(progress(1))
    display.progressed(progress(2))
    display.close()
    assert "2,000 steps" in stream.getvalue()


def test_a_reader_that_has_gone_does_not_stop_the_run():
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    display = PlainDisplay(Closed())
    display.opened(OPENING)
    display.progressed(progress(1))
    display.noted("Member 0 diverged.")


@pytest.mark.parametrize("live", [False, True])
def test_names_stay_text_on_an_ascii_stream(live):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", "backslashreplace")
    console = Console(file=stream, force_terminal=True, width=200)
    display = LiveDisplay(console) if live else PlainDisplay(stream)
    display.opened(OPENING)
    display.progressed(progress(1, members=[member(against={"[/old]": 0.25})]))
    display.close()
    shown = stream.buffer.getvalue().decode()
    assert r"[red]\x1b[2Jcaf\xe9" in shown
    assert "0.25 vs [/old]" in shown
    assert live or "\x1b" not in shown


def test_an_unscored_game_shows_its_return_and_no_rating():
    assert headline([MemberStatus(0, 0, Strength(-152.34), {}, {})]) == "mean return -152.3"


def test_members_are_listed_best_first_with_the_unmeasured_last():
    members = [member(0, None, lr=1e-3), member(1, -20, lr=2e-4), member(2, 300, lr=0.5)]
    assert [line.split() for line in member_table(members, True, 10)] == [
        ["member", "rating", "lr"],
        ["2", "300", "0.5"],
        ["1", "-20", "0.0002"],
        ["0", "-", "0.001"],
    ]


def test_a_large_population_is_cut_to_the_screen():
    members = [member(at, at, clip=0.2, discount=0.9991, lr=1e-3) for at in range(64)]
    lines = member_table(members, True, height=8, width=24)
    assert (len(lines), lines[-1]) == (8, "and 58 more")
    assert lines[1].split() == ["63", "63", "0.001"]
