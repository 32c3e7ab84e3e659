"""Which inputs a pilot reacts to, and which it cannot do without."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from coverdrone.core.drone import FlightDrone
from coverdrone.core.numeric import Float32s
from coverdrone.core.range_sensor import group_label, names_by_group
from coverdrone.evaluation.faults import MOST_SENSORS_APART
from coverdrone.evaluation.score import Score, score
from coverdrone.evaluation.statistics import Estimate, mean_over_maps, verdict
from coverdrone.evaluation.trial import Trial
from coverdrone.onboard.rules import AnySettings, channel_blocks, shape_of
from coverdrone.pilots.own import OwnPilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.policy import Policy, PolicyPilot
from coverdrone.task.batch import Muting

NUDGE = 0.01  # of an input, whose scale is about 1
BREAKING_LOSS = 0.2  # of coverage: muting that costs this much is said to break the pilot
_MOST_MOMENTS = 512
_MOST_NUDGES = 150_000  # runs of the network, which keeps the analysis of a large grid to seconds

Moment = tuple[Float32s, NDArray[np.bool_], Float32s]
"""What the network was given for one decision: observation, mask and state."""


@dataclass(frozen=True)
class ChannelAnalysis:
    pilot: Pilot[Any]
    unmuted: Score
    changes: dict[str, list[Estimate]]  # in coverage, by what was muted and then by budget
    sensitivity: dict[str, Float32s]  # by channel and then by element; empty where no network decides


def analyze_channels(pilot: Pilot[Any], trial: Trial, muted_value: float) -> ChannelAnalysis:
    by_channel = {}
    if isinstance(pilot, PolicyPilot):
        tap = _Tap(pilot.file)
        tapped = copy.copy(pilot)
        tapped.run = tap.run
        unmuted = score(tapped, trial)
        if tap.moments:  # a search may never ask its network
            by_element = sensitivity(pilot.file, tap.moments)
            by_channel = {name: by_element[block] for name, block in channel_blocks(pilot.settings).items()}
    else:
        unmuted = score(pilot, trial)
    changes = {}
    for name, channels in mutes(pilot.settings).items():
        if isinstance(pilot, OwnPilot) and "visited" in channels:  # whatever map it keeps is out of our reach
            continue
        muted = score(pilot, replace(trial, muting=Muting(channels, muted_value)))
        changes[name] = [mean_over_maps(paired).within(-1, 1) for paired in muted.coverage - unmuted.coverage]
    return ChannelAnalysis(pilot, unmuted, changes, by_channel)


def mutes(settings: AnySettings) -> dict[str, tuple[str, ...]]:
    drone = settings.drone
    channels = {"visited map": ("visited",), "all ranges": tuple(drone.sensor_names)}
    for group, names in names_by_group(drone.sensor_names).items():
        if len(names) == 1 and names[0] == group:
            channels[group_label(group)] = (group,)
        else:
            channels[f"all {group_label(group)}"] = tuple(names)
            channels |= {name: (name,) for name in names if len(names) <= MOST_SENSORS_APART}
    has_servo = not isinstance(drone, FlightDrone) or drone.has_servo
    return channels | ({"servo angle": ("servo",)} if has_servo else {})


def muting_verdict(change: Estimate) -> str:
    word = verdict(change)
    return "breaks the pilot" if word == "worse" and change.value < -BREAKING_LOSS else word


def sensitivity(file: Policy, moments: list[Moment]) -> Float32s:
    """For each input, the share of probability that moves between choices, per unit of nudge."""
    if not moments:
        return np.zeros(shape_of(file.settings)[0], np.float32)
    inputs = len(moments[0][0])
    picked = np.linspace(0, len(moments) - 1, min(len(moments), max(_MOST_NUDGES // inputs, 16))).astype(int)
    observations, masks, states = (np.stack(column)[picked] for column in zip(*moments, strict=True))
    before = special.softmax(file.run(observations, masks, states)[0], axis=1)
    moved = np.zeros(inputs, np.float32)
    for element in range(inputs):
        kept = observations[:, element].copy()
        observations[:, element] += NUDGE
        after = special.softmax(file.run(observations, masks, states)[0], axis=1)
        observations[:, element] = kept
        moved[element] = np.abs(after - before).sum(axis=1).mean() / 2 / NUDGE
    return moved


class _Tap:
    """Keeps an even sample of the moments at which a network decided."""

    def __init__(self, file: Policy) -> None:
        self._file = file
        self._calls = 0
        self._every = 1
        self.moments: list[Moment] = []

    def run(
        self, observations: Float32s, masks: NDArray[np.bool_], states: Float32s
    ) -> tuple[Float32s, Float32s, Float32s]:
        if self._calls % self._every == 0:
            drone = len(self.moments) % len(observations)
            self.moments.append((observations[drone].copy(), masks[drone].copy(), states[drone].copy()))
        if len(self.moments) > _MOST_MOMENTS:
            self.moments = self.moments[::2]
            self._every = 2 * self._every
        self._calls += 1
        return self._file.run(observations, masks, states)
