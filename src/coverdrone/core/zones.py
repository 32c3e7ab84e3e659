"""The geofence, in metres from the take-off point: x is where the nose pointed, and y is to its left."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from coverdrone.core.drone import FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.files import read_toml
from coverdrone.core.reading import Reading
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.settings import Settings

FENCE_FORMAT = 1
_CIRCLE_SIDES, _CONE_RAYS = 72, 7
_START_MARGIN_M = 0.2

Metres = Annotated[float, Field(ge=-1000, le=1000)]
Polygon = Annotated[tuple[tuple[Metres, Metres], ...], Field(min_length=3, max_length=200)]
Points = NDArray[np.complex128]


def _cross(a: Points, b: Points) -> NDArray[np.float64]:
    return np.asarray((a.conjugate() * b).imag)


def _encloses(corners: Points, point: complex) -> bool:
    """By the winding number: the angles that the sides subtend add up to a whole turn, or to none."""
    return bool(abs(np.angle(np.roll(corners - point, -1) * (corners - point).conjugate()).sum()) > math.pi)


class Fence(Settings):
    """The drone stays within the radius and inside `stay_in`, and outside each polygon of `keep_out`."""

    radius_m: float = Field(default=20, gt=0, le=300)
    stay_in: Polygon | None = None
    keep_out: tuple[Polygon, ...] = Field(default=(), max_length=50)

    @cached_property
    def _outlines(self) -> list[tuple[Points, bool]]:
        """Corners, and whether the drone belongs inside them."""
        circle = self.radius_m * np.exp(2j * np.pi * np.arange(_CIRCLE_SIDES) / _CIRCLE_SIDES)
        polygons = [(self.stay_in, True), *((polygon, False) for polygon in self.keep_out)]
        return [(circle, True)] + [(np.array(each) @ np.array([1, 1j]), inside) for each, inside in polygons if each]

    @cached_property
    def _sides(self) -> tuple[Points, Points]:
        """Where each begins, and the step to its end."""
        starts = np.concatenate([corners for corners, _ in self._outlines])
        return starts, np.concatenate([np.roll(corners, -1) for corners, _ in self._outlines]) - starts

    def allows(self, x_m: float, y_m: float) -> bool:
        return all(_encloses(corners, complex(x_m, y_m)) == inside for corners, inside in self._outlines)

    def distances_m(self, origins: Points, directions: Points) -> NDArray[np.float64]:
        """Along each ray to the first side that it meets."""
        starts, steps = self._sides
        to_starts, rays = starts - origins[..., None], directions[..., None]
        with np.errstate(divide="ignore", invalid="ignore"):
            along_m, share = (
                _cross(to_starts, steps) / _cross(rays, steps),
                _cross(to_starts, rays) / _cross(rays, steps),
            )
        return np.asarray(np.where((along_m >= 0) & (abs(share - 0.5) <= 0.5 + 1e-9), along_m, np.inf).min(axis=-1))

    def require_room(self, drone: FlightDrone) -> None:
        needed_m, around = drone.radius_m + _START_MARGIN_M, np.exp(1j * np.radians(np.arange(360)))
        if not self.allows(0, 0) or self.distances_m(0 * around, around).min() < needed_m:
            raise InputError(f"the fence must leave {needed_m:g} m clear around the take-off point, which is (0, 0)")

    def as_walls(self, reading: Reading, drone: FlightDrone) -> Reading:
        """The reading if the fence were built of brick, so that a pilot plans inside it and the shield holds it."""
        here, heading_deg = complex(reading.x_m, reading.y_m), reading.heading_deg
        axes = np.exp(1j * np.radians(heading_deg + np.array(drone.tof_angles_deg)))[:, None]
        spread = np.exp(1j * np.radians(np.linspace(-0.5, 0.5, _CONE_RAYS) * drone.tof_cone_deg))
        cones_m = self.distances_m(here + drone.tof_mount_m * axes, axes * spread).min(axis=1)
        walls_m = np.where(cones_m <= drone.tof_reach_m, cones_m, np.inf)
        if drone.has_luna:
            axis = np.exp(1j * np.radians([heading_deg + reading.servo_deg - SERVO_AHEAD_DEG]))
            ray_m = self.distances_m(np.array([here]), axis)
            walls_m = np.append(walls_m, np.where(ray_m <= drone.luna_reach_m, ray_m, np.inf))
        # Rounded, so that a replay does not hang on the last bit of a sine.
        return replace(reading, ranges_m=tuple(np.minimum(reading.ranges_m, walls_m.round(4)).tolist()))


def read_fence(path: Path) -> Fence:
    table = read_toml(path.expanduser(), "fence file", FENCE_FORMAT)
    if not table:
        raise InputError(f"{path}: names no fence")
    return Fence.parse(table, str(path))
