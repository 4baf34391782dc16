"""The `placement` section of the config."""

from typing import Annotated, Literal

from pydantic import Field

from sparring.core.settings import Settings

Devices = Literal["auto"] | Annotated[int, Field(ge=1, le=256)]


class PlacementConfig(Settings):
    devices: Devices = Field(
        default="auto",
        description="how many of each machine's; on a CPU, that many cores act as devices",
    )
