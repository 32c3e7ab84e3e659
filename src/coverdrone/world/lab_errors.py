"""Noise and faults on the lab's ranges. A fault holds from an episode's first reading."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.drone import FlightDrone
from coverdrone.core.jit import Records, per_drone, record
from coverdrone.core.random import Streams, normal, uniform
from coverdrone.core.settings import LabDrone
from coverdrone.world.faults import DARK, KINDS, NOISY, NONE, WORSE, Fault, faulty_range_m

MOST_NOISE = 100  # a ToF's error is then three times its range

_SPEC = record(noise_m="f8", noise_share="f8", struck="?")
_SENSOR = record(fault="i8", frozen_m="f8")


@dataclass(frozen=True)
class RangeErrors:
    """`noise` is in multiples of the flight rules' noise. A share of episodes has a random fault on one sensor."""

    fault: Fault = Fault()
    noise: float = 0
    random_fault_share: float = 0

    def __bool__(self) -> bool:
        return self != RangeErrors()


class ErrorState(NamedTuple):
    specs: Records  # a row for each sensor
    sensors: Records  # (drones, sensors), with no columns if the ranges are exact
    streams: Streams  # apart from the world's, so that the starts are the same with errors and without
    fault: int
    strikes_one: bool
    noise: float
    random_fault_share: float


def build_errors(errors: RangeErrors, drone: LabDrone, drones: int) -> ErrorState:
    real, struck = FlightDrone(), errors.fault.strikes(drone)
    noises = [(real.tof_noise_m, real.tof_noise_share)] * len(drone.tof_angles_deg) + [(real.luna_noise_m, 0)]
    return ErrorState(
        specs=np.array([(*noise, is_struck) for noise, is_struck in zip(noises, struck, strict=True)], _SPEC),
        sensors=np.zeros((drones, len(struck) if errors else 0), _SENSOR),
        streams=np.zeros(drones, np.uint64),
        fault=KINDS.index(errors.fault.kind),
        strikes_one=not any(struck),
        noise=float(errors.noise),
        random_fault_share=float(errors.random_fault_share),
    )


@per_drone
def draw_faults(errors: ErrorState, i: int) -> None:
    sensors = errors.sensors[i]
    any_sensor = int(uniform(errors.streams, i) * len(sensors))
    any_kind = DARK + int(uniform(errors.streams, i) * (NOISY - NONE))
    is_random = uniform(errors.streams, i) < errors.random_fault_share
    for number in range(len(sensors)):
        is_struck = number == any_sensor if is_random or errors.strikes_one else errors.specs[number].struck
        sensors[number].fault = (any_kind if is_random else errors.fault) if is_struck else NONE


@per_drone
def add_errors(errors: ErrorState, i: int, ranges_m: NDArray[np.float64], is_first: bool) -> None:
    for number in range(len(ranges_m)):
        sensor, spec = errors.sensors[i, number], errors.specs[number]
        range_m = ranges_m[number]
        noise = max(errors.noise, WORSE * (sensor.fault == NOISY))
        if noise and math.isfinite(range_m):
            spread_m = noise * (spec.noise_m + spec.noise_share * range_m)
            range_m = max(range_m + spread_m * normal(errors.streams, i), 0.0)
        if is_first:
            sensor.frozen_m = range_m
        ranges_m[number] = faulty_range_m(sensor.fault, range_m, sensor.frozen_m, uniform(errors.streams, i))
