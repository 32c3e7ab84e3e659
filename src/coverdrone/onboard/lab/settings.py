"""The settings that a policy flies with. Each default is the original study's choice."""

from typing import Literal, Self

from pydantic import Field, model_validator

from coverdrone.core.part_settings import WithParts
from coverdrone.core.settings import LabDrone, LabRules, Settings
from coverdrone.onboard.ego_maps import EgoMaps

VERSIONS = {"memory": 1, "observation": 1, "controller": 1, "lookahead": 1}
"""A policy file names the versions that it needs. Code that changes meaning gets a new one."""


class Observation(Settings):
    """Which blocks the network sees."""

    tof: bool = True
    luna: bool = True
    servo: bool = True
    visited_grid: bool = True
    frontier_grid: bool = False
    features: bool = False


class Actions(Settings):
    """What the network chooses among."""

    sweep: bool = True
    scan: bool = True
    hierarchical: bool = False
    regions: bool = False
    travel: bool = False
    mask_useless: bool = False
    opening_scans: int = Field(default=0, ge=0, le=180)
    patience_ticks: int = Field(default=0, ge=0, le=10**6)

    @model_validator(mode="after")
    def _has_a_sweep_to_aim(self) -> Self:
        if (self.hierarchical or self.regions or self.travel or self.patience_ticks) and not self.sweep:
            raise ValueError("hierarchical, regions, travel and patience_ticks all sweep, so they need sweep = true")
        return self


class Lookahead(Settings):
    """A beam search over the drone's own map. A width of 0 turns it off."""

    width: int = Field(default=0, ge=0, le=512)
    horizon_ticks: int = Field(default=50, ge=2, le=500)
    commit_ticks: int = Field(default=8, ge=1, le=500)
    discount: float = Field(default=0.99, gt=0, le=1)
    tidiness: float = Field(default=0.07, ge=0, le=10)
    open_tidiness: float = Field(default=0.55, ge=0, le=10)
    unseen_worth: float = Field(default=1.3, ge=0, le=10)
    unseen_cells: int = Field(default=100, ge=0, le=1000)
    advice: float = Field(default=0, ge=0, le=1000)
    foresight: bool = False


class LabSettings(WithParts):
    rules: Literal["lab"] = "lab"
    lab: LabRules = LabRules()
    drone: LabDrone = LabDrone()
    observation: Observation = Observation()
    ego_maps: EgoMaps = EgoMaps()
    actions: Actions = Actions()
    lookahead: Lookahead = Lookahead()

    @model_validator(mode="after")
    def _searches_what_it_may_fly(self) -> Self:
        if self.lookahead.width and not self.actions.hierarchical:
            raise ValueError("the lookahead plans turns and sweeps, so it needs actions.hierarchical = true")
        if self.lookahead.width and self.actions.regions:
            raise ValueError("the lookahead would never choose a region, so actions.regions needs lookahead.width = 0")
        if self.lookahead.width and (own := self.own("action")):
            raise ValueError(f"the lookahead would never choose {own[0].name}: add network-only, which turns it off")
        return self


NOTHING_OBSERVED = Observation(tof=False, luna=False, servo=False, visited_grid=False)
