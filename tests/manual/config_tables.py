"""The tables of docs/config.md. `python -m tests.manual.config_tables` writes them anew.

Each follows a comment that names it, and comes from the settings' types, defaults and descriptions.
"""

import json
import re

from pydantic import BaseModel

from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.learners.registry import LEARNERS
from tests.manual.pages import ROOT

PAGE = ROOT / "docs" / "config.md"

GAMES = {"Connect Four": "connect_four", "CartPole": "gymnax:CartPole-v1"}
REPLAY_GAMES = {"dqn": "gymnax:CartPole-v1"}  # the others get continuous actions
PPO_KINDS = ("ppo", "poca")
LARGE = 10**6  # a bound from here on only guards against a slip


def resolved(game, kind="ppo"):
    return resolve([source_layer(game), mapping_layer({"learner.kind": kind})]).config


def tables():
    """By name: the prefix of a table's keys, and the settings in each of its columns."""
    runs = {title: resolved(game) for title, game in GAMES.items()}
    found = {"run": ("", runs)}
    for name, value in resolved("connect_four"):
        if isinstance(value, BaseModel):
            columns = {title: getattr(run, name) for title, run in runs.items()}
            found["ppo" if name == "learner" else name] = (f"{name}.", columns)
    signals = runs["CartPole"].learner.signals
    fresh = type(signals).model_validate({name: {} for name, _ in signals})
    found["signals"] = ("", {f"`{name}`": signal for name, signal in fresh})
    found["replay"] = (
        "learner.",
        {
            kind.upper(): resolved(REPLAY_GAMES.get(kind, "gymnax:Pendulum-v1"), kind).learner
            for kind in LEARNERS
            if kind not in PPO_KINDS
        },
    )
    return found


def table(prefix, columns):
    models = list(columns.values())
    schemas = [type(model).model_json_schema()["properties"] for model in models]
    values = [model.model_dump(mode="json") for model in models]
    keys = [key for model in models for key, value in model if not isinstance(value, BaseModel)]
    lines = [["key", *columns, "meaning"], ["---"] * (len(columns) + 2)]
    for key in dict.fromkeys(keys):
        cells = [as_cell(each[key]) if key in each else "-" for each in values]
        having = {
            title: each[key] for title, each in zip(columns, schemas, strict=True) if key in each
        }
        lines.append([f"`{prefix}{key}`", *cells, meaning(having)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_cell(value):
    if value in (None, [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def meaning(schemas):
    """Once, or for each column if they differ."""
    texts = {title: described(schema) for title, schema in schemas.items()}
    if len(set(texts.values())) == 1:
        return texts.popitem()[1]
    return ". ".join(f"{title}: {text}" for title, text in texts.items())


def described(schema):
    text = schema["description"]
    text = text[0].lower() + text[1:]
    if "const" in schema:  # `learner.kind`
        return text
    limits = " or ".join(filter(None, map(allowed, schema.get("anyOf", [schema]))))
    is_said = all(word in text for word in re.findall("`(.*?)`", limits) or [limits])
    return text if is_said else f"{text}; {limits}"


def allowed(schema):
    if "enum" in schema:
        return " or ".join(f"`{each}`" for each in schema["enum"])
    if "const" in schema:
        return f"`{schema['const']}`"
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum", LARGE))
    if low is None or high >= LARGE:
        return ""
    opening, closing = "[" if "minimum" in schema else "(", "]" if "maximum" in schema else ")"
    return f"in {opening}{low:g}, {high:g}{closing}"


def page_as_the_code_has_it():
    text = PAGE.read_text()
    for name, (prefix, columns) in tables().items():
        comment = f"<!-- table: {name} -->\n"
        before, found, after = text.partition(comment)
        assert found, f"{PAGE.name} needs a section with {comment}"
        text = f"{before}{comment}\n{table(prefix, columns)}" + re.sub(r"\A\n(\|.*\n)+", "", after)
    return text


if __name__ == "__main__":
    PAGE.write_text(page_as_the_code_has_it())
