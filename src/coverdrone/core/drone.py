"""A real drone, as the simulator and the pilots know it. The defaults are the flight rules' benchmark."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from coverdrone.core.errors import InputError
from coverdrone.core.jit import Records, record
from coverdrone.core.range_sensor import MOST_SENSORS, Sensor, SensorGroup, Spread
from coverdrone.core.settings import RING_DEG, Settings, Share
from coverdrone.core.units import ROUNDING

TICK_S = 0.1
LANDING_TICKS = 20
LONGEST_LAG_S = 2
LEAST_ENDURANCE_S = 10

_LEAST_SIGHT_M = 0.3  # past the body: with less, a drone could not tell a start from a wall
_LEAST_OVERHANG_M = 0.1  # of the footprint past the body: with less, it would have to touch a wall to cover beside it

_FLAWLESS = {"noise_share": 0, "offset_error_m": 0, "scale_error": 0}
_LUNA = {"name": "luna", "on_servo": True, "cone_deg": 0, "mount_m": 0} | _FLAWLESS
_LUNA |= {"dark_reach_m": 2.5, "invalid_on_dark": True, "glass_deg": 0}


class FlightDrone(Settings):
    """A body and its sensors. Each `_error`, `_noise`, `_drift` and `_walk` is a standard deviation."""

    radius_m: float = Field(default=0.2, ge=0.03, le=0.6)
    footprint_m: float = Field(default=0.5, ge=0.2, le=1.5)
    speed_mps: float = Field(default=0.5, ge=0.05, le=2)
    yaw_rate_dps: float = Field(default=90, ge=10, le=360)
    lag_s: float = Field(default=0.3, ge=0.01, le=LONGEST_LAG_S)
    tilt_lag_s: float = Field(default=0, ge=0, le=1, description="a second lag, before the body's own")
    faces_course: bool = Field(default=False, description="it may not spin, as when it carries a camera")
    endurance_s: float = Field(default=0, ge=0, description="0 is no limit")
    draught_mps: Spread = 0.02
    draught_s: float = Field(default=1, gt=0)

    odometry_scale_error: Spread = 0.01
    odometry_walk_m: Spread = 0.01
    yaw_drift_dpm: float = Field(default=0.5, ge=0, le=360)
    gyro_scale_error: float = Field(default=0, ge=0, le=0.1)
    range_age_s: float = Field(default=0, ge=0, le=TICK_S, description="the oldest that a flight's ranges may be")

    sensors: tuple[SensorGroup, ...] = Field(default=(), description="if any, they replace the ring and the TF-Luna")

    # The short way to write the usual sensors. All other code reads `sensor_list`.
    tof_angles_deg: tuple[float, ...] = Field(default=RING_DEG, min_length=3, max_length=24)
    tof_mount_m: float = Field(default=0.1, ge=0)
    tof_reach_m: float = Field(default=1.2, ge=0.3, le=4)
    tof_cone_deg: float = Field(default=25, ge=10, le=60)
    tof_offset_error_m: Spread = 0.015
    tof_scale_error: Spread = 0.02
    tof_noise_m: Spread = 0.005
    tof_noise_share: Spread = 0.03
    dropout: Share = 0.02

    has_luna: bool = True
    luna_reach_m: float = Field(default=8, ge=1, le=20)
    luna_blind_m: Spread = 0.2
    luna_noise_m: Spread = 0.02
    servo_rate_dps: float = Field(default=300, gt=0)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if sum(len(group.angles_deg) * group.count for group in self.sensors) > MOST_SENSORS:
            raise ValueError(f"sensors: a drone has at most {MOST_SENSORS}")
        if len({group.name for group in self.sensors}) < len(self.sensors):
            raise ValueError("sensors: each group needs a name of its own")
        if self.sensors:
            fields = FlightDrone.model_fields
            refuse_short_keys(key for key in fields if getattr(self, key) != fields[key].default)
        for group in self.sensor_groups:
            if group.mount_m > self.radius_m:
                raise ValueError(f"{group.name}: its mount_m is outside the body, whose radius_m must enclose it")
            if group.mount_m + group.reach_m < self.radius_m + _LEAST_SIGHT_M - ROUNDING:
                raise ValueError(f"{group.name}: it must reach at least {_LEAST_SIGHT_M} m past the body")
        if self.footprint_m < self.radius_m + _LEAST_OVERHANG_M - ROUNDING:
            raise ValueError(f"footprint_m must be at least {_LEAST_OVERHANG_M} m more than radius_m")
        if 0 < self.endurance_s < LEAST_ENDURANCE_S:
            raise ValueError(f"endurance_s must be at least {LEAST_ENDURANCE_S}, or 0 for no limit")
        return self

    @property
    def sensor_groups(self) -> tuple[SensorGroup, ...]:
        return self.sensors or (self._group("tof_", {"name": "tof"}), *[self._group("luna_", _LUNA)] * self.has_luna)

    def _group(self, prefix: str, implied: dict[str, Any]) -> SensorGroup:
        stated = {key.removeprefix(prefix): value for key, value in self if key.startswith(prefix)}
        return SensorGroup.model_construct(**implied, **stated)

    @property
    def sensor_list(self) -> tuple[Sensor, ...]:
        """One for each range of a reading, in its order."""
        return tuple(sensor for group in self.sensor_groups for sensor in group.members())

    @property
    def sensor_layout(self) -> str:
        """In words: what sensors there are, where they point and how far they see."""
        return " and ".join(group.layout for group in self.sensor_groups)

    @property
    def sensor_names(self) -> list[str]:
        return [sensor.name for sensor in self.sensor_list]

    @property
    def reaches_m(self) -> list[float]:
        return [sensor.reach_m for sensor in self.sensor_list]

    @property
    def has_servo(self) -> bool:
        return any(group.on_servo for group in self.sensor_groups)

    def as_record(self, **extras: Any) -> Records:
        """One row of the numbers, for kernels."""
        values = self.model_dump(exclude={"sensors", "tof_angles_deg", "has_luna"}) | {"lag_gain": lag_gain(self.lag_s)}
        values = {name: float(value) for name, value in values.items()} | extras
        return np.array([tuple(values.values())], record(**{name: type(value) for name, value in values.items()}))


def refuse_short_keys(keys: Iterable[str]) -> None:
    """For a drone that has `sensors`, which would leave these without effect."""
    for key in keys:
        if key.startswith(("tof_", "luna_", "has_luna")):
            raise InputError(f"{key} describes the usual sensors, which [[sensors]] replaces: use one or the other")


def lag_gain(lag_s: float) -> float:
    """The share of the gap to a setpoint that one tick closes."""
    return 1 - math.exp(-TICK_S / lag_s) if lag_s else 1.0
