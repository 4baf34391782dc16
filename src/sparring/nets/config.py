"""The `network` section of the config."""

from typing import Annotated, Literal

from pydantic import Field

from sparring.core.settings import Settings

Width = Annotated[int, Field(ge=1, le=10**7)]


class NetworkConfig(Settings):
    kind: Literal["mlp", "cnn"] = Field(
        default="mlp",
        description="`cnn` adds convolutions over every observation array with three axes",
    )
    hidden: tuple[Width, ...] = Field(
        default=(64, 64),
        min_length=1,
        max_length=64,
        description="sizes of the hidden dense layers",
    )
    channels: tuple[Width, ...] = Field(
        default=(64,),
        min_length=1,
        max_length=16,
        description="`cnn`: filters in each convolutional layer",
    )
    kernel: Width = Field(
        default=4, description="`cnn`: kernel size, reduced if the board is smaller"
    )
    stride: Width = Field(default=1, description="`cnn`: stride of the convolutions")
    activation: Literal["relu", "tanh"] = Field(
        default="relu", description="activation function of the hidden layers"
    )
    shared: bool = Field(
        default=False, description="the actor and the critic share their hidden layers"
    )
    keep_grid: bool = Field(
        default=True, description="`cnn`: also feed the raw grid to the dense layers"
    )
    memory: Literal["none", "gru", "lstm", "s5"] = Field(
        default="none",
        description="a recurrent layer after the dense layers, as wide as the last one",
    )
    squashed: bool = Field(
        default=False,
        description="continuous actions use a tanh-squashed Gaussian with state-dependent variance",
    )
