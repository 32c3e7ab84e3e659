"""How a pilot fares with each fault."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coverdrone.core.drone import FlightDrone
from coverdrone.core.notices import Progress
from coverdrone.core.range_sensor import names_by_group
from coverdrone.evaluation.score import Outcomes, score
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.pilot import Pilot
from coverdrone.world.faults import SENSOR_KINDS, Fault

MOST_SENSORS_APART = 36  # an analysis flies the whole trial again for each, which would take hours for a lidar's rays


@dataclass(frozen=True)
class FaultAnalysis:
    pilot: Pilot[Any]
    outcomes: dict[Fault, Outcomes]

    def pooled(self, kinds: Sequence[str], places: Sequence[str]) -> Outcomes:
        picked = [self.outcomes[Fault(kind, place)] for kind in kinds for place in places]
        return {name: np.concatenate([each[name].ravel() for each in picked]) for name in picked[0]}


def single_places(drone: FlightDrone) -> list[str]:
    """Each sensor or, where there are too many to fly each, one drawn for each flight."""
    return drone.sensor_names if len(drone.sensor_names) <= MOST_SENSORS_APART else ["one"]


def group_places(drone: FlightDrone) -> list[str]:
    return [group for group, names in names_by_group(drone.sensor_names).items() if len(names) > 1]


def every_fault(drone: FlightDrone) -> list[Fault]:
    places = *single_places(drone), *group_places(drone), "all"
    on_sensors = [Fault(kind, place) for kind in SENSOR_KINDS for place in places]
    return [Fault(), *on_sensors, Fault("noisy", "one"), Fault("noisy"), Fault("drift"), Fault("harsh")]


def analyze_faults(pilot: Pilot[Any], trial: Trial, progress: Progress) -> FaultAnalysis:
    faults = every_fault(pilot.settings.drone)
    outcomes = {}
    for number, fault in enumerate(faults):
        progress(number / len(faults), f"{pilot.name}, {fault}")
        # Starts of its own, so that flights pooled over faults are independent.
        outcomes[fault] = score(pilot, replace(trial, fault=fault, seed=trial.seed * len(faults) + number)).outcomes
    progress(1, pilot.name)
    return FaultAnalysis(pilot, outcomes)
