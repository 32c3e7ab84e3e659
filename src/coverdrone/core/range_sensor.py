"""A range sensor as data: where it sits and points, how far and how well it sees, and what hides from it."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.plane import rotated, turned
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.settings import Settings

Spread = Annotated[float, Field(ge=0, le=1)]
"""A standard deviation."""

_RESERVED_NAMES = ("all", "one", "servo", "visited")
MOST_SENSORS = 360
CONE_RAYS = 7
"""A cone reads the mean of so many rays, spread evenly across it."""


class Sensor(NamedTuple):
    """One range of a reading. `SensorGroup` explains the fields."""

    name: str
    group: str
    angle_deg: float
    on_servo: bool
    cone_deg: float
    mount_m: float
    reach_m: float
    blind_m: float
    noise_m: float
    noise_share: float
    offset_error_m: float
    scale_error: float
    dark_reach_m: float
    invalid_on_dark: bool
    glass_deg: float


class SensorGroup(Settings):
    """Like sensors: one `[[sensors]]` table of a drone file. The defaults are one ToF of the benchmark drone."""

    name: str = Field(pattern=r"^[a-z]([a-z0-9_]{0,18}[a-z_])?$", description="several are numbered from 0")
    angles_deg: tuple[float, ...] = Field(default=(0.0,), min_length=1, description="anticlockwise from the nose")
    count: int = Field(default=1, ge=1, le=MOST_SENSORS, description="each angle begins a fan of so many")
    step_deg: float = Field(default=0, ge=-180, le=180, description="between the sensors of a fan")
    on_servo: bool = Field(default=False, description="the servo's angle, less 90°, is added to its own")
    cone_deg: float = Field(default=25, ge=0, le=60, description="0 is a single ray")
    mount_m: float = Field(default=0.1, ge=0, description="out from the centre; ranges are measured from there")
    reach_m: float = Field(default=1.2, ge=0.3, le=20)
    blind_m: Spread = Field(default=0, description="anything nearer reads as invalid")
    noise_m: Spread = 0.005
    noise_share: Spread = 0.03
    offset_error_m: Spread = 0.015
    scale_error: Spread = 0.02
    dark_reach_m: float = Field(default=0, ge=0, description="its reach on a dark surface; 0 is half of reach_m")
    invalid_on_dark: bool = Field(default=False, description="past that it reads as invalid, and not as clear")
    glass_deg: float = Field(default=10, ge=0, le=90, description="it sees glass only this close to head-on")

    @model_validator(mode="after")
    def _fans_out(self) -> Self:
        if self.count > 1 and not self.step_deg:
            raise ValueError("count needs step_deg, the angle between one sensor and the next")
        if self.blind_m >= self.reach_m:
            raise ValueError("blind_m must be less than reach_m")
        if self.name in _RESERVED_NAMES:
            raise ValueError(f"name: {', '.join(_RESERVED_NAMES)} mean something else to faults and analyses")
        return self

    @property
    def layout(self) -> str:
        angles = ", ".join(f"{angle:g}" for angle in self.angles_deg) + "°"
        fan = f" in fans of {self.count} by {self.step_deg:g}°" * (self.count > 1)
        return f"{self.name} on a servo" if self.on_servo else f"{self.name} at {angles}{fan} to {self.reach_m:g} m"

    def members(self) -> list[Sensor]:
        angles_deg = [first_deg + step * self.step_deg for first_deg in self.angles_deg for step in range(self.count)]
        shared = self.model_dump(exclude={"name", "angles_deg", "count", "step_deg"})
        shared["dark_reach_m"] = min(self.dark_reach_m or self.reach_m / 2, self.reach_m)
        names = [f"{self.name}{number}" for number in range(len(angles_deg))] if len(angles_deg) > 1 else [self.name]
        return [Sensor(name, self.name, angle, **shared) for name, angle in zip(names, angles_deg, strict=True)]


def names_by_group(sensor_names: Sequence[str]) -> dict[str, list[str]]:
    """A sensor's name is its group's, with a number if there are several."""
    groups: dict[str, list[str]] = {}
    for name in sensor_names:
        groups.setdefault(name.rstrip("0123456789"), []).append(name)
    return groups


def group_label(group: str) -> str:
    """As reports spell it."""
    return {"tof": "ToF", "luna": "TF-Luna"}.get(group, group)


_NUMBERS = {name: kind for name, kind in Sensor.__annotations__.items() if kind is not str}


def sensor_table(sensors: Sequence[Sensor], **extras: Sequence[float]) -> Records:
    """A row for each sensor, for kernels. `extras` are further columns."""
    angles = [math.radians(sensor.angle_deg) for sensor in sensors]
    extras |= {"angle_cos": [*map(math.cos, angles)], "angle_sin": [*map(math.sin, angles)]}
    columns = [[getattr(sensor, name) for sensor in sensors] for name in _NUMBERS] + [*extras.values()]
    return np.array([*zip(*columns, strict=True)], record(**_NUMBERS, **dict.fromkeys(extras, "f8")))


@inlined
def axis_of(sensor: Any, heading_cos: float, heading_sin: float, servo_deg: float) -> tuple[float, float]:
    """The unit vector that a row of that table points along."""
    x, y = turned(sensor.angle_cos, sensor.angle_sin, heading_cos, heading_sin)
    return rotated(x, y, servo_deg - SERVO_AHEAD_DEG) if sensor.on_servo else (x, y)
