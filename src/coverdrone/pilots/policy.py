"""Fly a trained policy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import SWEEP
from coverdrone.core.errors import InputError
from coverdrone.core.random import PILOT, seed_streams
from coverdrone.onboard.lab.computer import Computer
from coverdrone.onboard.lab.lookahead import build_beams
from coverdrone.onboard.lab.observation import layout
from coverdrone.onboard.lab.options import STEPS, choices
from coverdrone.onboard.lab.settings import OnboardSettings
from coverdrone.pilots.pilot import Decide, Pilot
from coverdrone.pilots.planners import draw, look_ahead
from coverdrone.pilots.policy_file import PolicyFile

_LEAST_LOGIT = -8.0


class PolicyPilot(Pilot):
    """Samples the network's choice or, with a lookahead, searches with the network's advice."""

    def __init__(self, name: str, file: PolicyFile, settings: OnboardSettings) -> None:
        super().__init__(name, settings)
        self.file, self.run = file, file.run
        if layout(settings) != layout(file.settings) or choices(settings) != choices(file.settings):
            raise InputError(f"{name}: those settings change what its network sees or chooses, so it must be retrained")

    def take_control(self, computer: Computer, seeds: Sequence[int]) -> Decide:
        streams, states = seed_streams(PILOT, seeds), np.zeros((len(seeds), self.file.state_size), np.float32)
        options, beams = computer.state.options, build_beams(self.settings, len(seeds))
        search = self.settings.lookahead
        legs = np.flatnonzero((options >= SWEEP) | ((options >= 0) & (options < STEPS)))

        def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
            logits, _, states[:] = self.run(computer.state.observations, computer.state.masks, states)
            if not search.width:
                return options[draw(logits, streams)]
            preferences = (logits - logits.max(axis=1, keepdims=True))[:, legs]
            beams.advice[:] = search.advice * np.maximum(preferences, _LEAST_LOGIT)
            return look_ahead(computer, beams, flying)

        return decide
