"""Fly a trained policy."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import SWEEP
from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Float32s
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.flight.velocity import GAUSSIAN_OUTPUTS, velocity_options
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.lookahead import build_beams
from coverdrone.onboard.lab.options import STEPS
from coverdrone.onboard.rules import (
    AnyComputer,
    AnySettings,
    channel_blocks,
    choices,
    is_continuous,
    untrained_search_weights,
)
from coverdrone.parts.runner import DecideWithParts, Runner
from coverdrone.pilots.flight import sweeping
from coverdrone.pilots.pilot import Decide, Pilot
from coverdrone.pilots.planners import draw, draw_velocities, searching

_LEAST_LOGIT = -8.0
_SIGHT = ("faces_course", "sensor_layout")
"""What the foresight of panes is trained for. Any other drone takes the hand-written care."""
_BUILD = ("radius_m", "footprint_m", "speed_mps", *_SIGHT)
"""What a flight network is trained for. Errors, lag and battery may differ, and a search flies any drone."""


class Policy(Protocol):
    """A policy file, or another library's model."""

    settings: AnySettings
    state_size: int
    search_weights: dict[str, Float32s]

    def run(
        self, observations: Float32s, masks: NDArray[np.bool_], states: Float32s
    ) -> tuple[Float32s, Float32s, Float32s]: ...


class TrainedPilot(Pilot[AnySettings]):
    """A network's pilot, which refuses settings that the network was not trained for."""

    def __init__(self, name: str, settings: AnySettings) -> None:
        super().__init__(name, settings)
        self._trained = settings

    @abstractmethod
    def decider(self, computer: AnyComputer, seeds: Sequence[int]) -> Decide:
        """The network's own part of `take_control`."""

    def take_control(self, computer: AnyComputer, seeds: Sequence[int]) -> Decide:
        if not computer.settings.own("action", "observation"):
            return self.decider(computer, seeds)
        return DecideWithParts(Runner(computer), self.decider(computer, seeds))

    def with_settings(self, changes: dict[str, Any]) -> Self:
        pilot, trained = super().with_settings(changes), self._trained
        if channel_blocks(pilot.settings) != channel_blocks(trained) or choices(pilot.settings) != choices(trained):
            raise InputError(
                f"{self.name}: those settings change what its network sees or chooses, so it must be retrained"
            )
        for key in _BUILD if isinstance(pilot.settings, FlightSettings) and not pilot.settings.beam_width else ():
            if (was := getattr(trained.drone, key)) != (now := getattr(pilot.settings.drone, key)):
                part = key.replace("_layout", "s")
                raise InputError(
                    f"{self.name} was trained for a drone with {part} {was}, not {now}: train one, or fly default"
                )
        return pilot

    def behind_shield(self) -> Self:
        return self.with_settings({"control": "velocity"}) if is_continuous(self.settings) else self


class PolicyPilot(TrainedPilot):
    """Samples the network's choice or, with a lookahead, searches with its advice and any foresight."""

    def __init__(self, name: str, file: Policy) -> None:
        super().__init__(name, file.settings)
        self.file: Any = file
        self.run = file.run

    def decider(self, computer: AnyComputer, seeds: Sequence[int]) -> Decide:
        weights = untrained_search_weights(computer.settings) | self.file.search_weights
        if isinstance(computer, FlightComputer) and computer.settings.beam_width:
            if all(getattr(computer.settings.drone, key) == getattr(self._trained.drone, key) for key in _SIGHT):
                computer.foresee_panes_with(weights)
            return sweeping(computer, weights["sweeps"])
        streams, states = seed_streams(PILOT, seeds), np.zeros((len(seeds), self.file.state_size), np.float32)
        options = computer.state.options
        unmasked = np.ones((len(seeds), GAUSSIAN_OUTPUTS), np.bool_) if is_continuous(self.settings) else None

        def think(flying: NDArray[np.int64]) -> Float32s:
            seen = computer.state
            masks = seen.masks if unmasked is None else unmasked
            logits, _, states[flying] = self.run(seen.observations[flying], masks[flying], states[flying])
            return logits

        if unmasked is not None:
            return lambda flying: velocity_options(draw_velocities(think(flying), streams, flying), np)
        if not isinstance(computer, LabComputer) or not computer.settings.lookahead.width:
            return lambda flying: options[draw(think(flying), streams, flying)]
        beams = build_beams(computer.settings, len(seeds))
        advice = computer.settings.lookahead.advice
        plan = searching(computer, beams, weights)
        if not advice:
            return plan
        legs = np.flatnonzero((options >= SWEEP) | ((options >= 0) & (options < STEPS)))

        def search(flying: NDArray[np.int64]) -> NDArray[np.int64]:
            logits = think(flying)
            beams.advice[flying] = advice * np.maximum(
                (logits - logits.max(axis=1, keepdims=True))[:, legs], _LEAST_LOGIT
            )
            return plan(flying)

        return search
