"""The tables of docs/config.md. `python -m tests.manual.config_tables` writes them anew.

Each follows a comment that names it, and comes from the settings' types, defaults and descriptions.
"""

import json
import re
from collections import defaultdict

from pydantic import BaseModel

from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.learners.registry import LEARNERS
from tests.manual.pages import ROOT

PAGE = ROOT / "docs" / "config.md"

GAMES = ("connect_four", "gymnax:CartPole-v1")
LEARNER_GAMES = {"ppo": GAMES, "dqn": GAMES[1:]}  # the others get continuous actions
LARGE = 10**6  # a bound from here on only guards against a slip


def resolved(game, kind="ppo"):
    return resolve([source_layer(game), mapping_layer({"learner.kind": kind})]).config


def tables():
    """By name, the rows of each table."""
    runs = [resolved(game) for game in GAMES]
    found = {"run": rows("", {"": runs})}
    for name, value in runs[0]:
        if isinstance(value, BaseModel) and name != "learner":
            found[name] = rows(f"{name}.", {"": [getattr(run, name) for run in runs]})
    signals = runs[1].learner.signals
    fresh = type(signals).model_validate({name: {} for name, _ in signals})
    found["signals"] = rows("", {f"`{name}`": [signal] for name, signal in fresh})
    return found | learner_tables()


def learner_tables():
    """A table for each set of learners that share keys, so that no key is listed twice."""
    learners = {
        kind.upper(): [
            resolved(game, kind).learner for game in LEARNER_GAMES.get(kind, ["gymnax:Pendulum-v1"])
        ]
        for kind in LEARNERS
        if kind != "poca"  # it has PPO's keys
    }
    found = defaultdict(list)
    for key in keys_of(learners):
        having = {name: models for name, models in learners.items() if key in dict(models[0])}
        for names in grouped({name: meaning(each[0], key) for name, each in having.items()}):
            found[" ".join(names)].append(row("learner.", key, {n: having[n] for n in names}))
    return found


def keys_of(variants):
    fields = [field for models in variants.values() for field in models[0]]
    return dict.fromkeys(key for key, value in fields if not isinstance(value, BaseModel))


def grouped(texts):
    """The names that have the same text, as lists."""
    groups = defaultdict(list)
    for name, text in texts.items():
        groups[text].append(name)
    return list(groups.values())


def rows(prefix, variants):
    """`variants` has the settings of each learner or signal, once for each game."""
    return [row(prefix, key, variants) for key in keys_of(variants)]


def row(prefix, key, variants):
    texts = {name: default(models, key) for name, models in variants.items()}
    groups = grouped(texts)
    if len(groups) == 1 or key == "kind":
        cell = texts[groups[0][0]]
    else:
        cell = "; ".join(f"{', '.join(names)}: {texts[names[0]] or 'unset'}" for names in groups)
    return f"| `{prefix}{key}` | {cell} | {meaning(variants[groups[0][0]][0], key)} |\n"


def default(models, key):
    return " / ".join(dict.fromkeys(as_cell(each.model_dump(mode="json")[key]) for each in models))


def as_cell(value):
    if value in (None, [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def meaning(model, key):
    schema = type(model).model_json_schema()["properties"][key]
    text = re.sub(r"^[A-Z](?![A-Z])", lambda first: first[0].lower(), schema["description"])
    if "const" in schema:  # `learner.kind`
        return text
    limits = [limit for each in schema.get("anyOf", [schema]) for limit in allowed(each)]
    if all(limit.strip("`") in text for limit in limits):
        return text
    return f"{text}; {' or '.join(filter(None, [', '.join(limits[:-1]), limits[-1]]))}"


def allowed(schema):
    """The choices, or the largest count. A fraction's description already implies its range."""
    if "enum" in schema:
        return [f"`{each}`" for each in schema["enum"]]
    if "const" in schema:
        return [f"`{schema['const']}`"]
    high = schema.get("maximum", LARGE)
    return [f"at most {high:g}"] if high != 1 and high < LARGE else []


def page_as_the_code_has_it():
    text, found = PAGE.read_text(), tables()
    named = re.findall("<!-- table: (.*) -->", text)
    assert sorted(named) == sorted(found), f"{PAGE.name} needs one comment for each of {[*found]}"
    head = "| key | default | meaning |\n|---|---|---|\n"
    return re.sub(
        r"(<!-- table: (.*) -->\n)(?:\n(?:\|.*\n)+)?",
        lambda match: f"{match[1]}\n{head}{''.join(found[match[2]])}",
        text,
    )


if __name__ == "__main__":
    PAGE.write_text(page_as_the_code_has_it())
