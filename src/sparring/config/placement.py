"""The `placement` section of the config."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from sparring.config.reading import Layer, read_value
from sparring.core.settings import Settings

Devices = Literal["auto"] | Annotated[int, Field(ge=1, le=256)]


class PlacementConfig(Settings):
    devices: Devices = Field(
        default="auto",
        description="devices to use on each machine; on a CPU, each core counts as one",
    )


def devices_wanted(layers: Sequence[Layer]) -> Devices:
    """Read ahead of the rest of a config, since making its game may start JAX."""
    return read_value(Devices, "placement.devices", *layers, default="auto")
