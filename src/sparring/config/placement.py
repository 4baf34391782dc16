"""The `placement` section of the config."""

from typing import Annotated, Literal

from pydantic import Field

from sparring.core.settings import Settings

Devices = Literal["auto"] | Annotated[int, Field(ge=1, le=256)]


class PlacementConfig(Settings):
    devices: Devices = Field(
        default="auto",
        description="devices to use on each machine; on a CPU, each core counts as one",
    )
