"""Every setting of a training run. The defaults are the `original` recipe."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, model_validator

from coverdrone.core.actions import ACTION_NAMES
from coverdrone.core.settings import Settings, Share
from coverdrone.maps.generate import Kind
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.observation import GRID_SIDE
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.rules import AnySettings, fan_of, is_continuous, shape_of, untrained_search_weights
from coverdrone.task.flight import MANOEUVRE_NAMES, FlightReward
from coverdrone.task.lab_rewards import RENAMED_TERMS, Reward
from coverdrone.world.faults import Fault
from coverdrone.world.flight.floor import floor_flags
from coverdrone.world.lab_errors import MOST_NOISE

Side = Annotated[int, Field(ge=16, le=2000)]
Units = Annotated[int, Field(ge=1, le=4096)]
_OTHER_COLUMNS = ("pilot", "budget", "after")  # of the tables that have one for each action
_OTHER_INFO = ("coverage", "ticks", "action_mask")  # an environment's `info` has these beside the reward's terms


class Maps(Settings):
    """Generated maps, unless `sources` names the user's own."""

    sources: tuple[str, ...] = ()
    resolution_m: float = Field(default=0, ge=0)
    drawing: bool = False
    scale: str = ""
    kinds: tuple[Kind, ...] = Field(default=("obstacles", "corridors", "obstacles", "open"), min_length=1)
    count: int = Field(default=64, ge=1, le=20_000)
    side_cells: tuple[Side, Side] = (GRID_SIDE, GRID_SIDE)
    turn_and_mirror: Share = 0
    crop: Share = 0
    curriculum: Share = 0

    @model_validator(mode="after")
    def _is_a_fair_amount(self) -> Self:
        if self.side_cells[0] > self.side_cells[1]:
            raise ValueError("side_cells is [shortest, longest]")
        if self.count * self.side_cells[1] ** 2 > 200_000_000:
            raise ValueError("count × side_cells² is over the limit of 200 million cells")
        return self


class Episodes(Settings):
    ticks: int = Field(default=1000, ge=1, le=10**8)
    stop_coverage: float = Field(default=0.95, gt=0, le=1)
    fault: str = "none"
    fault_share: Share = 0


class LabEpisodes(Episodes):
    noise: float = Field(default=0, ge=0, le=MOST_NOISE)


class Network(Settings):
    input_units: Units = 64
    hidden_units: tuple[Units, ...] = Field(default=(64, 64), max_length=8)
    activation: Literal["tanh", "relu"] = "tanh"
    shared: bool = False
    scores_sweeps: bool = False
    first_weights: tuple[float, ...] = ()
    recurrent_units: int = Field(default=0, ge=0, le=1024)


class Ppo(Settings):
    steps: int = Field(default=1_000_000, ge=0)
    drones: int = Field(default=16, ge=1, le=16_384)
    rollout_steps: int = Field(default=512, ge=1, le=16_384)
    minibatch: int = Field(default=256, ge=2)
    epochs: int = Field(default=4, ge=1, le=100)
    sequence_steps: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=3e-4, gt=0, le=1)
    anneal: bool = False
    gamma: float = Field(default=0.99, gt=0, le=1)
    gae_lambda: Share = 0.95
    clip: float = Field(default=0.2, gt=0)
    entropy: float = Field(default=0.01, ge=0)
    value_weight: float = Field(default=0.5, ge=0)
    max_gradient: float = Field(default=0.5, gt=0)
    curiosity: float = Field(default=0, ge=0)
    precision: Literal["auto", "float32"] = "auto"


class Search(Settings):
    """How the search's weights are trained. A generation is `pairs` of flights, and one step of the weights."""

    every_steps: int = Field(default=0, ge=0)
    pairs: int = Field(default=24, ge=1, le=1024)
    learning_rate: float = Field(default=1, ge=0, le=100)
    width: int = Field(default=2, ge=1, le=512)


class _Training(Settings):
    maps: Maps = Maps()
    network: Network = Network()
    ppo: Ppo = Ppo()
    search: Search = Search()

    @property
    def sequence_steps(self) -> int:
        """How many steps in a row are learned from together."""
        return self.ppo.sequence_steps if self.network.recurrent_units else 1

    @property
    def fault(self) -> Fault:
        config = cast("Config", self)
        return Fault.parse(config.episodes.fault, config.drone)

    @model_validator(mode="after")
    def _names_a_fault(self) -> Self:
        _ = self.fault
        return self

    @model_validator(mode="after")
    def _has_a_search_to_train(self) -> Self:
        if self.search.every_steps and not untrained_search_weights(cast(AnySettings, self)):
            raise ValueError(
                "search.every_steps trains the search's weights, so it needs lookahead.foresight or a beam_width"
            )
        return self

    def require_start(self, plan: FloorPlan) -> None:
        """Refuse a plan that has no room for this drone to start in. A point fits anywhere."""

    def _check_parts(self) -> None:
        config = cast("Config", self)
        config.require_new_names("reward", {*type(config.reward).model_fields, *RENAMED_TERMS, *_OTHER_INFO})
        config.require_new_names("action", (*ACTION_NAMES, *MANOEUVRE_NAMES, *_OTHER_COLUMNS))
        if config.own("network") and self.network.recurrent_units:
            raise ValueError("network.recurrent_units is for the shipped network: one of your own has no memory")
        if config.own("action") and is_continuous(config):
            raise ValueError("a policy that picks a velocity has no list of actions to add your own to")

    @model_validator(mode="after")
    def _fits_in_batches(self) -> Self:
        ppo = self.ppo
        inputs, _ = shape_of(cast(AnySettings, self))
        self._check_parts()
        if not inputs:
            raise ValueError("every block of the observation is off")
        if ppo.rollout_steps % self.sequence_steps or ppo.minibatch % self.sequence_steps:
            raise ValueError("ppo.sequence_steps must divide ppo.rollout_steps and ppo.minibatch")
        if (first := self.network.first_weights) and not (
            self.network.scores_sweeps and len(first) == fan_of(cast(AnySettings, self)).features
        ):
            raise ValueError(
                "network.first_weights needs network.scores_sweeps, and one weight for each of its features"
            )
        if ppo.minibatch > ppo.drones * ppo.rollout_steps:
            raise ValueError("ppo.minibatch is larger than ppo.drones × ppo.rollout_steps")
        if ppo.drones * ppo.rollout_steps * inputs > 2**31:
            raise ValueError("ppo.drones × ppo.rollout_steps observations are over the limit of 8 GiB")
        return self


class LabConfig(_Training, LabSettings):
    reward: Reward = Reward()
    episodes: LabEpisodes = LabEpisodes()

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        has_fan = self.actions.regions or (self.observation.features and self.actions.hierarchical)
        if self.network.scores_sweeps and not has_fan:
            raise ValueError("network.scores_sweeps needs observation.features and actions.hierarchical, or regions")
        if self.reward.useless and self.actions.mask_useless:
            raise ValueError("reward.useless penalises the actions that actions.mask_useless already forbids")
        return self


class FlightConfig(_Training, FlightSettings):
    reward: FlightReward = FlightReward()
    episodes: Episodes = Episodes()

    def require_start(self, plan: FloorPlan) -> None:
        floor_flags(plan, self.drone)

    @model_validator(mode="after")
    def _has_courses_to_score(self) -> Self:
        if self.network.scores_sweeps and is_continuous(self):
            raise ValueError(f"network.scores_sweeps scores courses: for control = {self.control}, train `velocity`")
        return self


Config = LabConfig | FlightConfig
CONFIGS: dict[str, type[Config]] = {"lab": LabConfig, "flight": FlightConfig}
"""For each family of rules."""


def config_type(values: dict[str, Any]) -> type[Config]:
    return CONFIGS.get(str(values.get("rules")), LabConfig)  # which refuses unknown rules by name


def parse_config(values: dict[str, Any], source: str) -> Config:
    return config_type(values).parse(values, source)
