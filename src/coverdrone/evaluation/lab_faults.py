"""What each fault costs a pilot under the lab rules, where nothing checks a sensor's health."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.notices import Progress
from coverdrone.evaluation.score import Score, score
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.pilot import Pilot
from coverdrone.world.faults import SENSOR_KINDS, Fault

LAB_KINDS = ("noisy", *SENSOR_KINDS)
WHOLE_GROUPS = ("tof", "all")


@dataclass(frozen=True)
class LabFaultAnalysis:
    """Every fault is flown from the same starts."""

    pilot: Pilot[Any]
    sound: Score
    faulty: dict[Fault, Score]

    def change(self, kind: str, places: Sequence[str]) -> NDArray[np.float64]:
        """In each episode's coverage, as a mean over the places: (budgets, maps, episodes)."""
        coverages = [self.faulty[Fault(kind, place)].coverage for place in places]
        return np.asarray(np.mean(np.subtract(coverages, self.sound.coverage), axis=0))


def analyze_lab_faults(pilot: Pilot[Any], trial: Trial, progress: Progress) -> LabFaultAnalysis:
    places = *pilot.settings.drone.sensor_names, *WHOLE_GROUPS
    faults = [Fault(kind, place) for kind in LAB_KINDS for place in places]
    faulty = {}
    for number, fault in enumerate(faults):
        progress(number / len(faults), f"{pilot.name}, {fault}")
        faulty[fault] = score(pilot, replace(trial, fault=fault))
    progress(1, pilot.name)
    return LabFaultAnalysis(pilot, score(pilot, trial), faulty)
