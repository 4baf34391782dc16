"""Settings from files, arguments and Python, read into a pydantic model and written back."""

from sparring.config.reading.building import build, read_value
from sparring.config.reading.layers import Layer
from sparring.config.reading.sources import PART_KEYS, argument_layer, file_layer, mapping_layer
from sparring.config.reading.writing import to_yaml

__all__ = [
    "PART_KEYS",
    "Layer",
    "argument_layer",
    "build",
    "file_layer",
    "mapping_layer",
    "read_value",
    "to_yaml",
]
