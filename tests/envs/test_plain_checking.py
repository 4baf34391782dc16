"""Each game here makes one mistake, which is explained with the line that is marked `# here`."""

import re
import textwrap

import pytest

from sparring.core.errors import GameError, SparringError
from sparring.envs.catalog import make_env
from sparring.envs.checking import random_games
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from tests import runs

START = """
import copy, random, threading
import numpy as np
from tests.envs.plain_games import Race
"""
LATER = "if max(self.squares) > 1 else"

ERRORS = {
    "missing": (
        "class Game:  # here\n    seats = 2\n    def reset(self, rng): pass",
        r"has no actions, to_move\(\), legal\(\)",
    ),
    "signature": ("def reset(self): pass  # here", r"Write def reset\(self, rng\)"),
    "shadowed": (
        "def __init__(self):\n    super().__init__()\n    self.result = None  # here",
        "result is None, and not a method",
    ),
    "shadowed in reset": (
        "def reset(self, rng):\n    super().reset(rng)\n    self.result = None  # here",
        "result is None, and not a method",
    ),
    "counts its steps": (
        "def reset(self, rng):\n    super().reset(rng)\n    self.step = 0  # here",
        "step is 0, and not a method",
    ),
    "property": ("@property\ndef to_move(self): return self.turn  # here", "is a property"),
    "long value": ("def legal(self): return ['walk'] * 99  # here", r"'walk', \.\.\. \("),
    "seats": ("def __init__(self):\n    self.seats = ['a', 'b']  # here", "number of players"),
    "names": ("actions = ['go', 'go']  # here", "'go' twice"),
    "ragged": ("def observe(self, seat): return [self.squares, 1]  # here", "differ in size"),
    "text": ("def observe(self, seat): return {'hand': ['K']}  # here", r"\['hand'\] is \['K'\]"),
    "none": (f"def observe(self, seat): return [None {LATER} 0]  # here", "Give only numbers"),
    "empty": ("def observe(self, seat): return {'played': []}  # here", "pad with zeros"),
    "grows": (
        "def observe(self, seat): return [0] * (1 + self.turn * self.squares[0])  # here",
        r"shape \(\d,\), and earlier \(1,\)",
    ),
    "keys": (
        f"def observe(self, seat): return {{'a' {LATER} 'b': 1}}  # here",
        r"the keys \['a'\], and earlier the keys \['b'\]",
    ),
    "nan": (f"def observe(self, seat): return [np.nan {LATER} 0]  # here", "holds nan"),
    "seat": ("def to_move(self): return self.turn + 1  # here", "returned 2 .* from 0 to 1"),
    "no action": (f"def legal(self): return [] {LATER} [0]  # here", "returned no action"),
    "too high": ("def legal(self): return [1, 2]  # here", "each from 0 to 1"),
    "negative": ("def legal(self): return [-1]  # here", "each from 0 to 1"),
    "by name": ("def legal(self): return ['walk']  # here", "action numbers"),
    "booleans": ("def legal(self): return [True, True]  # here", "action numbers"),
    "mask": (f"def legal(self): return [1, 0] {LATER} [1, 1]  # here", "seems to return a mask"),
    "winner": ("def result(self): return super().result() and 1  # here", r"such as \[1, -1\]"),
    "short": ("def result(self): return super().result() and [1]  # here", "each of the 2 seats"),
    "early": ("def result(self): return [0, 0]  # here", "before anybody had moved"),
    "endless": ("def result(self): return None  # here", "still None after"),
    "raises": ("def roll(self): return 1 / 0  # here", "ZeroDivisionError"),
    "hangs": ("def reset(self, rng):\n    while True: pass  # here", "hangs"),
    "shallow": ("def copy(self): return copy.copy(self)  # here", "shares self.squares"),
    "itself": ("def copy(self): return self  # here", "returned the game itself"),
    "forgets": (
        "def copy(self):  # here\n    twin = copy.deepcopy(self)\n    twin.turn = 0\n"
        "    return twin",
        "plays on differently",
    ),
}
WARNINGS = {
    "global": ("def roll(self):\n    return random.randrange(3)  # here", "Draw all chance"),
    "leftover": (
        "def __init__(self):\n    super().__init__()\n    self.log = []\n"
        "def reset(self, rng): super().reset(rng)  # here\n"
        "def roll(self):\n    self.log.append(1)\n    return int(len(self.log) > 9)",
        r"reset\(\) leaves self.log",
    ),
    "on the class": (
        "log = [0]  # here\nperfect_information = False\n"
        "def roll(self):\n    self.log[0] += 1\n    return super().roll()\n"
        "def observe(self, seat): return self.log",
        "log is set on the class",
    ),
    "rolls early": (
        "perfect_information = False\ndef legal(self): return [0, 1][: 1 + self.roll()]  # here",
        r"legal\(\) gave two answers",
    ),
    "idle": (
        "perfect_information = False\ndef to_move(self): return 0  # here",
        "Seat 1 never moved",
    ),
    "zeros": ("def result(self): return super().result() and [0, 0]  # here", "only zeros"),
    "same": ("def result(self): return super().result() and [1, -1]  # here", "was the same"),
    "prints": ("def describe(self, seat): print(self.squares)  # here", "returned None"),
    "secret move": (
        "perfect_information = True  # here\ndef describe_action(self, action, seat): pass",
        "keeps a move secret",
    ),
    "dealt ahead": (
        "perfect_information = True  # here\ndef reset(self, rng):\n    super().reset(rng)\n"
        "    self.dice = rng.integers(3, size=99).tolist()\ndef roll(self): return self.dice.pop()",
        "played on differently",
    ),
    "lambda": (
        "class Game(Race):  # here\n    def reset(self, rng):\n        super().reset(rng)\n"
        "        self.roll = lambda: int(rng.integers(3))",
        "cannot be copied",
    ),
    "lock": (
        "class Game(Race):  # here\n    def reset(self, rng):\n        super().reset(rng)\n"
        "        self.lock = threading.Lock()",
        "cannot be copied",
    ),
}


@pytest.fixture(autouse=True)
def short_checks(monkeypatch):
    monkeypatch.setattr(random_games, "_ENOUGH_STEPS", 200)
    monkeypatch.setattr(random_games, "LONGEST_GAME", 200)


def written(tmp_path, code):
    """The game's config, and the place of its mistake."""
    if not code.startswith("class"):
        code = "class Game(Race):\n" + textwrap.indent(code, "    ")
    path = tmp_path / "game.py"
    path.write_text(text := f"{START}{code}\n")
    line = text.partition("# here")[0].count("\n") + 1
    config = EnvConfig(id=f"{path}:Game", timeout=0.5 if "while True" in code else 30)
    return config, f"({path}, line {line})"


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_is_explained_with_its_line(name, tmp_path):
    code, explanation = ERRORS[name]
    config, place = written(tmp_path, code)
    try:
        (text, stops_training), *others = check_game(config).findings
        assert not any("is a guess" in other.text for other in others)
    except SparringError as error:
        text, stops_training = str(error), True
    assert stops_training and place in text and re.search(explanation, text), text


@pytest.mark.parametrize("name", WARNINGS)
def test_a_likely_mistake_is_the_only_warning_and_has_its_line(name, tmp_path):
    code, explanation = WARNINGS[name]
    config, place = written(tmp_path, code)
    config = config.model_copy(update={"kind": "competitive"})  # or zeros leave that a guess
    ((text, stops_training),) = check_game(config).findings
    assert not stops_training and place in text and re.search(explanation, text), text


@pytest.mark.parametrize("seats", [1, 3])
def test_a_sound_game_has_no_findings(seats, tmp_path):
    code = "def result(self): return super().result() and np.array(self.squares)"
    config, _ = written(tmp_path, code)
    assert check_game(config.model_copy(update={"kwargs": {"seats": seats}})).findings == []


def test_a_game_whose_copy_is_wrong_is_never_copied(tmp_path):
    assert not make_env(written(tmp_path, ERRORS["shallow"][0])[0]).spec.can_copy


def test_training_gives_the_same_error_before_it_writes_anything(tmp_path):
    config, place = written(tmp_path, ERRORS["endless"][0])
    with pytest.raises(GameError, match=f"still None .*{re.escape(place)}"):
        runs.train(config.id, tmp_path / "run", {"steps": runs.ROUND})
    assert not (tmp_path / "run").exists()
