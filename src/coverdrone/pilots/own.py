"""A user's own pilot: any object with `reset(seed)` and `act(reading)`."""

import copy
import operator
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.actions import ACTION_NAMES
from coverdrone.core.errors import InputError
from coverdrone.core.reading import Reading
from coverdrone.core.rules import Rules
from coverdrone.onboard.flight.control import RAW_SETPOINT, SHIELDED_SETPOINT
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab.settings import NOTHING_OBSERVED, LabSettings
from coverdrone.onboard.rules import AnySettings
from coverdrone.pilots.pilot import Decide, Pilot
from coverdrone.pilots.user_code import blamed, blaming


class OwnPilot(Pilot[AnySettings]):
    """It flies one episode at a time, so the object need not be copied. Its setpoints are scored just as they are."""

    flies_batches = False

    def __init__(self, name: str, agent: Any, rules: Rules) -> None:
        super().__init__(name, FlightSettings() if rules.flies else LabSettings(observation=NOTHING_OBSERVED))
        if not all(callable(getattr(agent, method, None)) for method in ("reset", "act")):
            hint = "; wrap a Stable-Baselines3 model with coverdrone.sb3_pilot" * hasattr(agent, "predict")
            raise InputError(f"{name} is not a pilot, which has reset(seed) and act(reading){hint}")
        self.agent = agent
        self.is_shielded = False
        self.own_places_m: list[complex] = []  # its `pose` after each `act` of the last flight, if it has one

    def behind_shield(self) -> Self:
        pilot = self.with_settings({})
        pilot.is_shielded = True
        return pilot

    def taped(self) -> Self:
        """A pilot whose second flight repeats the commands of its first, even if the object ignores its seed."""
        pilot = copy.copy(self)
        pilot.agent = _Tape(self.agent)
        return pilot

    def take_control(self, computer: Any, seeds: Sequence[int]) -> Decide:
        (seed,) = seeds
        options = np.array([SHIELDED_SETPOINT if self.is_shielded else RAW_SETPOINT])
        flies = Rules.of(self.settings).flies
        self.own_places_m = []
        with blaming(self.name):
            self.agent.reset(seed=seed)

        def decide(flying: NDArray[np.int64]) -> NDArray[np.int64]:
            try:
                command = self.agent.act(Reading.from_row(computer.state.readings[0].tolist()))
            except Exception as error:
                raise blamed(self.name, error) from error
            if flies:
                computer.state.setpoints[0] = self._setpoint(command)
                self._note_place()
            else:
                options[0] = self._action(command)
            return options

        return decide

    def _note_place(self) -> None:
        """An attribute called `pose` that is not three numbers is the pilot's own business."""
        with suppress(AttributeError, TypeError, ValueError):
            x_m, y_m, _ = self.agent.pose
            self.own_places_m.append(complex(x_m, y_m))

    def _action(self, command: Any) -> int:
        try:
            return range(len(ACTION_NAMES)).index(operator.index(command))
        except (TypeError, ValueError):
            hint = ", so a Setpoint needs --rules flight" * hasattr(command, "forward_mps")
            raise InputError(f"{self.name} returned {command!r}: lab rules take an action from 0 to 7{hint}") from None

    def _setpoint(self, command: Any) -> list[float]:
        try:
            parts = command.forward_mps, command.left_mps, command.yaw_rate_dps, command.servo_deg, bool(command.land)
            return [float(part) for part in parts]
        except (AttributeError, OverflowError, TypeError, ValueError):
            raise InputError(f"{self.name} returned {command!r}: flight rules take a Setpoint of numbers") from None


class _Tape:
    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._commands = list[Any]()

    def reset(self, seed: int) -> None:
        self._playing = iter(self._commands) if self._commands else None
        if self._playing is None:
            self._agent.reset(seed=seed)

    def act(self, reading: Reading) -> Any:
        if self._playing is not None:
            return next(self._playing)
        self._commands.append(copy.copy(self._agent.act(reading)))
        return self._commands[-1]
