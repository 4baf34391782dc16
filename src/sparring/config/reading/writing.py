"""A model as YAML that reads back equal."""

import re
from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import BaseModel

from sparring.config.reading.scalars import read_untyped

_INLINE_WIDTH = 72


def to_yaml(model: BaseModel, header: Mapping[str, Any]) -> str:
    """The header's keys, then the model's fields in order."""
    content = {**header, **model.model_dump(mode="json", by_alias=True)}
    return yaml.serialize(_node(content), Dumper=yaml.SafeDumper, allow_unicode=True, width=10**6)


def _node(value: Any, is_key: bool = False) -> yaml.Node:
    if isinstance(value, dict):
        pairs = [(_node(name, is_key=True), _node(child)) for name, child in value.items()]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    if isinstance(value, list):
        inline = len(str(value)) <= _INLINE_WIDTH and not any(isinstance(v, dict) for v in value)
        items = [_node(item) for item in value]
        return yaml.SequenceNode("tag:yaml.org,2002:seq", items, flow_style=inline)
    if isinstance(value, str):
        plain = _is_word(value) and not (is_key and "." in value)  # a bare key splits at its dots
        return yaml.ScalarNode("tag:yaml.org,2002:str", value, style=None if plain else '"')
    return yaml.representer.SafeRepresenter().represent_data(value)


def _is_word(text: str) -> bool:
    """Whether the text, without quotes, could be read as nothing but itself."""
    try:
        return bool(re.fullmatch(r"[A-Za-z_/][\w./@:-]*", text)) and read_untyped(text) == text
    except ValueError:
        return False
