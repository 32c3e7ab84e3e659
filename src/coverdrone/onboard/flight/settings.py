"""The settings that a pilot flies with under the flight rules and the field rules."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from coverdrone.core.drone import FlightDrone
from coverdrone.core.part_settings import WithParts
from coverdrone.core.rules import FIELD_EFFECTS, effect_names
from coverdrone.core.settings import Settings, flatten
from coverdrone.core.world_settings import WorldSettings
from coverdrone.core.zones import Fence
from coverdrone.onboard.ego_maps import EgoMaps

VERSIONS = {"flight memory": 3, "flight observation": 1, "flight controller": 4}
"""Raised whenever the same readings would give other setpoints. A log repeats only under the versions that flew it."""
COURSES = 24
COURSE_FEATURES = ("near_new", "near_edges", "near_rim", "far_new", "length", "distant_new")
MOTION_FEATURES = 6
FEATURES = len(COURSE_FEATURES) * COURSES + MOTION_FEATURES


class Shield(Settings):
    margin_m: float = Field(default=0.09, ge=0.02, le=0.5)
    comfort_m: float = Field(default=0.14, ge=0, le=0.5)


class Mission(Settings):
    coverage_target: float = Field(default=1, gt=0, le=1, description="the share of the floor that it has seen")
    target_m2: float = Field(default=0, ge=0, description="0 is no limit")


class FlightSettings(WithParts):
    rules: Literal["flight"] = "flight"
    effects: tuple[str, ...] = Field(default=(), description="those of the field rules that `changed` has switched on")
    drone: FlightDrone = FlightDrone()
    world: WorldSettings = WorldSettings()  # for the simulator alone
    shield: Shield = Shield()
    mission: Mission = Mission()
    fence: Fence | None = None
    ego_maps: EgoMaps = EgoMaps()
    control: Literal["course", "velocity", "bare-velocity"] = Field(default="course", description="what a policy picks")
    beam_width: int = Field(default=0, ge=0, le=64, description="of the search for a sweep, which 0 switches off")
    decision_ticks: int = Field(default=4, ge=1, le=10)
    patience_ticks: int = Field(default=14, ge=1)

    @field_validator("effects", mode="before")
    @classmethod
    def _are_known(cls, effects: Any) -> tuple[str, ...]:
        return effect_names(effects)

    @model_validator(mode="after")
    def _has_courses_to_search(self) -> Self:
        if self.beam_width and (self.control != "course" or self.own("action")):
            raise ValueError("the search picks only courses: for other actions, set beam_width = 0")
        return self

    def changed(self, changes: dict[str, Any], source: str = "--set") -> Self:
        """A change of `effects` comes first, so that the other changes have the last word."""
        switched = self._switched_to(effect_names(changes["effects"])) if "effects" in changes else {}
        return super().changed(switched | flatten(changes), source)

    def _switched_to(self, effects: tuple[str, ...]) -> dict[str, Any]:
        """The settings of the effects that go on or off. One that has a value of the user's own keeps it."""
        now, neutral = flatten(self.model_dump()), flatten(FlightSettings().model_dump())
        changes = {}
        for name in set(effects) ^ set(self.effects):
            for key, value in FIELD_EFFECTS[name].items():
                was, wanted = (neutral[key], value) if name in effects else (value, neutral[key])
                if now[key] == was:
                    changes[key] = wanted
        return changes

    def blocks(self) -> dict[str, slice]:
        """Where each group of features lies in the observation."""
        blocks = {name: slice(n * COURSES, (n + 1) * COURSES) for n, name in enumerate(COURSE_FEATURES)}
        blocks["motion"] = slice(FEATURES - MOTION_FEATURES, FEATURES)
        start = FEATURES
        for name, size in ({"ego_maps": self.ego_maps.size} | self.own_sizes({*blocks, "ego_maps"})).items():
            blocks |= {name: slice(start, start + size)} if size else {}
            start += size
        return blocks
