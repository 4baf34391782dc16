"""The `network` section of the config."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from sparring.core.errors import UsageError
from sparring.core.references import Reference, import_part, name_in
from sparring.core.settings import Settings
from sparring.nets.symmetry import Symmetry

Width = Annotated[int, Field(ge=1, le=10**7)]


class NetworkConfig(Settings):
    kind: Literal["mlp", "cnn", "resnet"] | Reference = Field(
        default="mlp",
        description="`cnn` adds convolutions over every observation array with three axes; "
        "`resnet` is a residual network over the board; "
        "`FILE.py:NAME` is your own network",
    )
    kwargs: dict[str, JsonValue] = Field(default={}, description="arguments for your own network")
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
        description="`cnn` and `resnet`: filters in each convolutional layer",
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
        default=True,
        description="`cnn`: also feed the raw grid to the dense layers; "
        "`resnet`: feed them every cell, and not only the board's mean",
    )
    cell_actions: int = Field(
        default=0,
        ge=0,
        description="`resnet`: how many actions belong to each cell, numbered cell by cell",
    )
    symmetries: tuple[Symmetry, ...] = Field(
        default=(), description="reflections and turns of the board over which weights are shared"
    )
    memory: Literal["none", "gru", "lstm", "s5"] = Field(
        default="none",
        description="a recurrent layer after the dense layers, as wide as the last one",
    )
    squashed: bool = Field(
        default=False,
        description="continuous actions use a tanh-squashed Gaussian with state-dependent variance",
    )

    def __hash__(self) -> int:
        return hash((self.kind, self.hidden, self.channels, self.memory))

    @property
    def is_own(self) -> bool:
        return ":" in self.kind

    @property
    def name(self) -> str:
        """The kind, without the file of an own network."""
        return name_in(self.kind)

    def own_class(self) -> Any:
        """Imports it. None for a built-in network."""
        if self.kind.startswith(":"):
            raise UsageError(
                f"This agent has its own network, {self.name}, and loading imports no code that a "
                f"run names. Pass the class: sparring.load(run, network={self.name})."
            )
        return import_part(self.kind) if self.is_own else None

    @model_validator(mode="after")
    def _check_kwargs(self) -> Self:
        if self.kwargs and not self.is_own:
            raise ValueError(f"network.kwargs is for your own network, and not for {self.kind}")
        if self.kind == "resnet" and len(set(self.channels)) > 1:
            raise ValueError("network.channels must all be equal in a resnet")
        return self
