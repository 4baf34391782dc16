"""Settings reach the model as the person meant them, or are refused by name."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, JsonValue, model_validator

from sparring.config.reading import (
    argument_layer,
    build,
    file_layer,
    mapping_layer,
    read_value,
    to_yaml,
)
from sparring.config.schema import Steps
from sparring.core.errors import UsageError
from sparring.core.settings import Settings

Devices = Literal["auto"] | Annotated[int, Field(gt=0)]


class Range(Settings):
    low: float
    high: float
    scale: Literal["linear", "log"] = "linear"

    @model_validator(mode="after")
    def _ordered(self):
        if self.low >= self.high:
            raise ValueError("low must be under high. Swap them.")
        return self


class Env(Settings):
    id: str = "tic_tac_toe"
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    teams: tuple[tuple[int, ...], ...] | None = None


class Learner(Settings):
    lr: float = Field(3e-4, gt=0)
    clip: float | None = 0.2
    epochs: int = 4


class Network(Settings):
    hidden: tuple[int, ...] = (8,)
    shared: bool = False
    memory: Literal["none", "gru"] | None = "gru"


class League(Settings):
    sampler: Literal["self", "pfsp"] = "self"
    include: tuple[str, ...] = ()


class Config(Settings):
    env: Env = Env()
    learner: Learner = Learner()
    network: Network = Network()
    league: League = League()
    search: dict[str, Range] = Field(default_factory=dict)
    stages: tuple[Range, ...] = ()
    devices: Devices = "auto"


CLEAN = """\
format_version: 1
learner:
  lr: 1e-5
  epochs: 10
network:
  hidden: [64, 64]
  shared: true
league:
  sampler: pfsp
"""
MEANT = Config(
    learner=Learner(lr=1e-5, epochs=10),
    network=Network(hidden=(64, 64), shared=True),
    league=League(sampler="pfsp"),
)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "c.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file_layer(path)

    return save


def typed(*arguments):
    return build(Config, argument_layer(arguments))


def refusal(action):
    with pytest.raises(UsageError) as caught:
        action()
    return str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"---\n{CLEAN}---\n",
        *(
            CLEAN.replace(old, new)
            for old, new in [
                ("\n", "\r\n"),
                ("\n", "  # why\n\n"),
                ("pfsp", "PFSP"),
                ("1e-5", "'1e-5'"),
                ("1e-5", "0.00001\xa0"),
                ("10", '"10"'),
                ("10", "010"),
                ("true", "yes"),
                ("true", "True"),
                ("[64, 64]", "64,64"),
                ("[64, 64]", "[&width 64, *width]"),
                ("league:\n  sampler", "league.sampler"),
                ("league:\n  sampler", '"league.sampler"'),
                ("format_version: 1", "env:"),
            ]
        ),
    ],
)
def test_a_file_means_the_same_however_it_was_typed_or_saved(saved, content):
    assert build(Config, saved(content)) == MEANT


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25))
REFUSED_FILES = [
    ("league:\n  smapler: pfsp", ["c.yaml, line 2", "league.smapler", "mean league.sampler?"]),
    ("lr: 1", ["mean learner.lr?"]),
    ("learner:\n  lr: 1\n  lr: 2", ["learner.lr is given twice", "line 2", "line 3"]),
    ("learner.lr: 1\nlearner:\n  lr: 2", ["learner.lr is given twice", "line 1", "line 3"]),
    ("learner:\n  lr: 1\nlearner:\n  clip: 2", ["learner is given twice"]),
    ("env.kwargs.a.b: 1\nenv.kwargs.a: 2", ["env.kwargs.a is given twice"]),
    ("learner.lr: 0,5", ["learner.lr = '0,5'", "0.5"]),
    ("search.lr: {low: 0,5, high: 1}", ["line 1", "0.5"]),
    ("env.kwargs.a: 0,5", ["env.kwargs.a = '0,5'"]),
    ("env.kwargs.a: 010", ["env.kwargs.a = '010'", "quotes"]),
    ("env.kwargs.a: .nan", ["finite"]),
    ("learner.epochs: 1:30", ["learner.epochs = '1:30'", "whole number"]),
    ("learner.epochs: true", ["whole number"]),
    ("learner.lr: True", ["number"]),
    ("learner.lr: .inf", ["finite"]),
    ("learner.lr: 1e999", ["finite"]),
    ("learner.lr: -1", ["line 1", "learner.lr = '-1'", "greater than 0"]),
    ("learner.lr:", ["Give it a value"]),
    ("learner.lr: [1]", ["not a list"]),
    ("learner.lr: {a: 1}", ["no keys under it"]),
    ("env.id: null", ["cannot be null"]),
    ("league: pfsp", ["section", "league.sampler"]),
    ("league.sampler: best", ["self, pfsp"]),
    ("search.lr: {low: 2, high: 1}", ["search.lr", "low must be under high. Swap them."]),
    ("stages:\n- {low: 1}", ["stages[0].high is not set"]),
    ("format_version: 99\nnew_key: 1", ["99", "newer"]),
    ("format_version: soon", ["format_version = 'soon'"]),
    ("learner:\n\tlr: 1", ["line 2", "\\t", "spaces"]),
    ("learner:\n\xa0\xa0lr: 1", ["line 2", "invisible"]),
    ("devices: 1\nlearner.lr:\xa01\nenv:", ["line 2"]),
    ("env:\n  id:\xa0go\n  kwargs:", ["line 3", r"'  id:\xa0go'"]),
    ("env:\n  id:\xa0go", ["line 2", "invisible"]),
    ("devices:\xa01", ["line 1", "a colon and then a space"]),
    ("league.sampler: \u201cpfsp\u201d", ["\u201cpfsp\u201d", "self, pfsp"]),
    ("network.hidden:\n  -\xa08", ["line 2", "invisible"]),
    ("env.id: go\xa0# a board game", ["line 1", "invisible"]),
    ("```yaml\ndevices: 1\n```", ["line 1", "```yaml"]),
    ("learner.lr=1", ["line 1", "key: value"]),
    ("learner:\n  lr:1\n\n  epochs: 2", ["line 4", "the one before, '  lr:1'", "key: value"]),
    ("learner:\n  lr=1", ["lr=1", "key: value"]),
    ("env:\n  id: go\n    teams=2", ["teams=2", "key: value"]),
    ("network.hidden: [1, 2\ndevices: 1", ["line 1", "brackets"]),
    ("", ["no settings"]),
    ("- a", ["not a mapping"]),
    (b"env.id: caf\xe9", ["UTF-8"]),
    ("devices: 1\n---\ndevices: 2", ["line 3", "second document"]),
    ("env.id: !!python/name:len x", ["env.id", "tag"]),
    ("env.kwargs: &a {b: *a}", ["contains itself"]),
    ("env.id: " + "- " * 2000, ["line 1"]),
    ("env.id:\n" + "- " * 2000, ["deep"]),
    (BOMB, ["limit"]),
    ("#" * 1_000_001, ["1 MB"]),
]


@pytest.mark.parametrize(("content", "words"), REFUSED_FILES, ids=lambda v: ascii(v[:24]))
def test_a_faulty_file_is_refused_in_one_line_that_names_the_cause(saved, content, words):
    message = refusal(lambda: build(Config, saved(content)))
    assert "\n" not in message
    assert all(word in message for word in words), message


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    assert "absent.yaml" in refusal(lambda: file_layer(tmp_path / "absent.yaml"))
    assert "folder" in refusal(lambda: file_layer(tmp_path))


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("network.hidden=[64,64]", (64, 64)),
        ("network.hidden=64,128", (64, 128)),
        ("network.hidden=64", (64,)),
        ("network.hidden=[]", ()),
        ("network.memory=none", "none"),
        ("network.memory=null", None),
        ("learner.clip=~", None),
        ("learner.epochs=2k", 2000),
        ("league.include=runs/a@3,bot.py:play", ("runs/a@3", "bot.py:play")),
        ("league.include=[runs/a@3,bot.py:play]", ("runs/a@3", "bot.py:play")),
        ("env.id=@my game: v2 #3 a=b", "@my game: v2 #3 a=b"),
        ("env.id='[draft]'", "[draft]"),
        ("env.kwargs.a='7'", {"a": "7"}),
        ("env.id=010", "010"),
        ("env.teams=[[0,2],[1,3]]", ((0, 2), (1, 3))),
        (
            "env.kwargs={a: 1e-5, b: '7', c: [7, no, ~], d: 1:30}",
            {"a": 1e-5, "b": "7", "c": [7, False, None], "d": "1:30"},
        ),
    ],
)
def test_an_argument_is_read_by_the_type_of_its_field(argument, value):
    section, name = argument.partition("=")[0].split(".")[:2]
    assert getattr(getattr(typed(argument), section), name) == value


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["learner.lr"], "key=value"),
        (["learner..lr=1"], "not a key"),
        (["learner.lr=1", "learner.lr=2"], "given twice"),
        (["network.hidden=1,000"], "thousands"),
        (["network.hidden=1,500"], "thousands"),
        (["network.hidden=[64,1,024]"], "thousands"),
        (["network.hidden=[64,"], "[a, b]"),
        (["env.kwargs.a=[1,"], "for a list"),
        (["env.teams=[0,1]"], "list of lists"),
        (["search.lr={low:1,high:2}"], "then a space"),
        (["devices=many"], "auto; or write a whole number"),
        (["devices=0"], "greater than 0"),
    ],
)
def test_a_faulty_argument_is_quoted_with_its_fix(arguments, words):
    message = refusal(lambda: typed(*arguments))
    assert words in message and arguments[-1] in message, message


def test_each_fault_gets_its_own_line():
    assert len(refusal(lambda: typed("lr=1", "learner.epochs=x")).splitlines()) == 2


def test_later_layers_win_mappings_merge_and_lists_replace(saved):
    first = saved(CLEAN + "search.lr: {low: 1, high: 2}")
    later = argument_layer(["search.lr.high=3", "network.hidden=[5]"])
    config = build(Config, first, later, saved("league:\nnetwork: {}"))
    assert config.search == {"lr": Range(low=1, high=3)}
    assert config.network == Network(hidden=(5,), shared=True)
    assert config.league.sampler == "pfsp"


def test_a_later_layer_does_not_hide_a_section_given_a_value(saved):
    layers = saved("league: pfsp"), argument_layer(["league.include=a"])
    assert "league = 'pfsp'" in refusal(lambda: build(Config, *layers))


def test_python_values_may_be_dotted_nested_numpy_or_paths():
    overrides = {
        "learner.lr": np.float32(1e-5),
        "learner": {"epochs": np.int64(10)},
        "network": {"hidden": np.array([64, 64]), "shared": np.True_},
        "league.sampler": "PFSP",
    }
    assert build(Config, mapping_layer(overrides)) == MEANT
    config = build(Config, mapping_layer({"league.include": Path("a,b"), "env.kwargs.n": "7"}))
    assert (config.league.include, config.env.kwargs) == (("a,b",), {"n": "7"})


@pytest.mark.parametrize("value", [True, float("nan"), None, object()])
def test_a_python_value_that_is_no_number_is_refused_as_one(value):
    message = refusal(lambda: build(Config, mapping_layer({"learner.lr": value})))
    assert message.startswith("overrides: learner.lr")


def test_a_layer_can_be_asked_cut_and_trimmed(saved):
    layer = saved(CLEAN + "env:\n")
    assert layer.has("league") and layer.has("league.sampler")
    assert not any(map(layer.has, ["env", "league.include", "format_version"]))
    assert build(Config, layer.without("learner", "network", "league.sampler")) == Config()
    assert build(Learner, layer.section("learner")) == MEANT.learner
    message = refusal(lambda: build(Learner, saved("\nlearner.lr: 0").section("learner")))
    assert "line 2: learner.lr" in message


def test_one_value_can_be_read_before_the_rest():
    layer = argument_layer(["placement.devices=2", "other=0"])
    assert read_value(Devices, "placement.devices", layer, default="auto") == 2
    assert read_value(Devices, "absent", layer, default="auto") == "auto"
    assert "other = '0'" in refusal(lambda: read_value(Devices, "other", layer, default=1))


def count(text):
    return read_value(Steps, "steps", mapping_layer({"steps": text}))


@pytest.mark.parametrize("text", ["1500000", "1.5e6", "1_500_000", "1.5M", "1500k"])
def test_a_count_has_several_spellings(text):
    assert count(text) == 1_500_000


@pytest.mark.parametrize("text", ["", "1.5", "-1", "2,000", "2.000", "1:30", "inf", "1e99999"])
def test_anything_else_is_not_a_count(text):
    assert repr(text) in refusal(lambda: count(text))


def test_written_yaml_has_the_header_first_and_short_lists_inline():
    text = to_yaml(MEANT, {"format_version": 1})
    assert text.startswith("format_version: 1\nenv:\n  id: tic_tac_toe\n")
    assert "  hidden: [64, 64]\n" in text


AWKWARD = [
    "010",
    "yes",
    "1e-5",
    "a: b",
    "None",
    "inf",
    "",
    "a.b",
    "a",
    "<<",
    "0,5",
    "\u201ca\u201d",
]
TEXT = st.sampled_from(AWKWARD) | st.text(max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None)
@given(text=TEXT, value=JSON)
def test_written_yaml_reads_back_equal(tmp_path_factory, text, value):
    span = Range(low=1e-5, high=1e16)
    config = Config(
        env=Env(id=text, kwargs={text: value, "awkward": AWKWARD}, teams=((0,), (1, 2))),
        league=League(include=(text, *AWKWARD)),
        search={"lr": span},
        stages=(span, span),
    )
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(to_yaml(config, {"format_version": 1}), encoding="utf-8")
    assert repr(build(Config, file_layer(path))) == repr(config)
    assert repr(build(Config, mapping_layer(config.model_dump()))) == repr(config)
