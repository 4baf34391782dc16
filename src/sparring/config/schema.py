"""The config of a run: each component's section, and the checks that span sections."""

import difflib
import functools
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, create_model, model_validator

from sparring.config.exploiters import ExploitersConfig
from sparring.config.league import LeagueConfig
from sparring.config.partners import PartnersConfig
from sparring.config.placement import PlacementConfig
from sparring.config.reading import to_yaml
from sparring.core.references import name_in
from sparring.core.settings import Settings, first_error
from sparring.envs.config import EnvConfig
from sparring.evaluation.config import EvalConfig
from sparring.evolve.schedule import Point, Schedule
from sparring.evolve.search import Range
from sparring.learners.registry import DEFAULT, LEARNERS, AnyLearnerConfig, learner_class
from sparring.learners.settings import LearnerConfig
from sparring.nets.config import NetworkConfig
from sparring.rollout.config import RolloutConfig
from sparring.store.formats import VERSIONS

SIGNALS = "the set of learner.signals"
OFFERED = "league.opponents (0 under sampler self)"

Seed = Annotated[int, Field(ge=0, lt=2**63)]
Steps = Annotated[int, Field(ge=1, le=10**18)]
Minutes = Annotated[float, Field(gt=0, le=1e7, allow_inf_nan=False)]


class PopulationConfig(Settings):
    size: int = Field(
        default=1,
        ge=1,
        le=65_536,
        description="agents trained side by side, called members; they share one league",
    )
    evolve: Literal["none", "pbt", "cso"] = Field(
        default="none",
        description="how learner settings are tuned during training: `pbt` copies and mutates the "
        "best members, and `cso` moves each loser towards a winner",
    )
    interval: int = Field(default=2, ge=1, description="rounds between evolution steps")
    fraction: float = Field(
        default=0.25,
        ge=0,
        le=0.5,
        description="fraction of the members that `pbt` replaces at each evolution step",
    )
    search: dict[str, Range] = Field(
        default={}, description="learner settings to tune, each as `{low, high, scale}`"
    )

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.evolve != "none" and self.size < 2:
            raise ValueError(f"{self.evolve} needs members to compare; try population.size=8")
        return self


class RunConfig(Settings):
    env: EnvConfig
    seed: Seed = Field(default=0, description="the random seed")
    steps: Steps | None = Field(
        default=None, description="how long to train, in game steps summed over all members"
    )
    minutes: Minutes | None = Field(
        default=None, description="how long to train, in minutes; set this or `steps`"
    )
    init_from: str | None = Field(default=None, description="a trained agent to start from")
    preset: str | None = Field(
        default=None,
        description="a named set of settings that replaces the defaults: `league`, `psro`, `fcp` "
        "or `open-ended`",
    )
    tensorboard: bool = Field(default=False, description="also write metrics for TensorBoard")
    learner: AnyLearnerConfig = LEARNERS[DEFAULT].Config(kind=DEFAULT)
    network: NetworkConfig = NetworkConfig()
    rollout: RolloutConfig = RolloutConfig()
    league: LeagueConfig = LeagueConfig()
    partners: PartnersConfig = PartnersConfig()
    exploiters: ExploitersConfig = ExploitersConfig()
    population: PopulationConfig = PopulationConfig()
    eval: EvalConfig = EvalConfig()
    placement: PlacementConfig = PlacementConfig()
    schedule: tuple[Point, ...] = Field(
        default=(),
        description="learner settings that change as training goes on, as in `schedule.yaml`",
    )

    @property
    def steps_per_update(self) -> int:
        return self.population.size * self.rollout.envs * self.rollout.length

    @property
    def trains_partners(self) -> bool:
        """A frozen league takes no new partners."""
        return self.partners.count > 0 and not self.league.frozen

    @property
    def trainees(self) -> PartnersConfig | ExploitersConfig | None:
        """Who takes turns with the main agent."""
        if self.exploiters.count:
            return self.exploiters
        return self.partners if self.trains_partners else None

    def fixed_settings(self) -> dict[str, Any]:
        """What a checkpoint's shapes or contents depend on. The rest may be edited on resuming."""
        fixed = {
            "env": {"kwargs", "kind", "teams", "channels_first"},
            "learner": set(self.learner.fixed),
            "network": set(NetworkConfig.model_fields),
            "rollout": {"envs"},
            "league": {"include", "frozen"},
            "partners": set(PartnersConfig.model_fields),
            "exploiters": set(ExploitersConfig.model_fields) - {"win_rate"},
            "population": {"size", "evolve"},
            "eval": {"against"},
        }
        values = self.model_dump(mode="json")
        return {
            **{key: values[key] for key in ("seed", "steps", "minutes", "init_from")},
            **{f"{part}.{key}": values[part][key] for part in fixed for key in sorted(fixed[part])},
            # An own part's file may move.
            "learner.kind": name_in(self.learner.kind),
            "network.kind": self.network.name,
            SIGNALS: self.learner.signal_names,
            "the keys of population.search": sorted(self.population.search),
            OFFERED: self.league.offered,
        }

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.steps is not None and self.minutes is not None:
            raise ValueError("Give the budget as steps or as minutes, not both.")
        self.learner.check_run(self.network, self.rollout.envs, self.rollout.length)
        if self.schedule and (self.population.search or self.population.evolve != "none"):
            raise ValueError(
                "A schedule fixes the settings. Remove it, or the population's search."
            )
        for name, span in self.population.search.items():
            for bound in (span.low, span.high):
                self._check_varying(f"population.search.{name}", name, bound)
        for point in self.schedule:
            for name, value in point.settings.items():
                self._check_varying(f"schedule's {name}", name, value)
        if self.schedule:
            try:
                Schedule(points=self.schedule)
            except ValidationError as error:
                raise ValueError(f"In schedule, {first_error(error)[1]}.") from None
        return self

    @model_validator(mode="after")
    def _check_partners(self) -> Self:
        if self.trains_partners:
            self.partners.check_league(self.league, self.population.size)
            least = round(self.steps_per_update / self.partners.shortest_phase)
            if self.steps is not None and self.steps < least:
                raise ValueError(
                    f"{self.steps:,} steps leave some stage of a partner without one update. Give "
                    f"at least {least:,}, or lower partners.count or rollout.length."
                )
            least = round(self.learner.warm_up_steps * self.population.size / self.partners.turn)
            if self.steps is not None and self.steps <= least:
                raise ValueError(
                    f"{self.steps:,} steps end each partner's turn before its warm-up is over. "
                    f"Give well over {least:,}, or lower learner.warm_up or partners.count."
                )
        return self

    @model_validator(mode="after")
    def _check_exploiters(self) -> Self:
        if self.exploiters.count:
            self.exploiters.check_league(self.league)
            least = round(self.steps_per_update / self.exploiters.shortest_phase)
            if self.steps is not None and self.steps < least:
                raise ValueError(
                    f"{self.steps:,} steps leave some turn without one update. Give at least "
                    f"{least:,}, or lower exploiters.cycles or rollout.length."
                )
            least = round(self.learner.warm_up_steps * self.population.size / self.exploiters.turn)
            if self.exploiters.start == "fresh" and self.steps is not None and self.steps <= least:
                raise ValueError(
                    f"{self.steps:,} steps end each exploiter's turn before its warm-up is over. "
                    f"Give well over {least:,}, or lower learner.warm_up or exploiters.cycles."
                )
        return self

    def _check_varying(self, key: str, name: str, value: float) -> None:
        settings = self.learner.continuous()
        if name in type(self.learner).model_fields and name not in settings:
            raise ValueError(
                f"{key} is refused: {name} fixes a shape or a loop of the compiled program, so it "
                f"cannot vary. These can: {', '.join(settings)}."
            )
        if name not in settings:
            nearest = difflib.get_close_matches(name, settings, 1) or settings
            raise ValueError(
                f"{key} is refused: it is no learner setting. Try {', '.join(nearest)}."
            )
        try:
            type(self.learner).model_validate({**dict(self.learner), name: value})
        except ValidationError as error:
            raise ValueError(f"{key} cannot reach {value:g}. {first_error(error)[1]}.") from None


def schema_for(learner: str) -> type[RunConfig]:
    """The config of a run with this `learner.kind`. A user's own is imported, for its keys."""
    return RunConfig if learner in LEARNERS else _with_section(learner_class(learner).Config)


@functools.cache
def _with_section(own: type[LearnerConfig]) -> type[RunConfig]:
    section = create_model(own.__name__, __base__=own, kind=(str, ...))
    return create_model("RunConfig", __base__=RunConfig, learner=(section, ...))


def config_yaml(config: RunConfig) -> str:
    """The text of a config file that `sparring train` accepts."""
    return to_yaml(config, {"format_version": VERSIONS["config"]})
