"""Run a user's actions and observations for a batch of drones, between the kernels' calls."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import one_line
from coverdrone.core.numeric import Floats
from coverdrone.core.part_settings import FIRST_OWN_OPTION
from coverdrone.onboard.lookup import Ints
from coverdrone.onboard.rules import AnyComputer, channel_blocks, choices
from coverdrone.parts.bridges import BRIDGES, Bridge
from coverdrone.parts.definition import Definition
from coverdrone.parts.files import definition_of
from coverdrone.parts.view import NOTES, ActingDrones, Drones, keep_notes

MOST_COMMANDS = 500
"""In one action. One that gives more is taken never to end."""
NO_ACTION = -1
_OVER = object()


class _Cohort:
    """One call of an action, for the drones that chose it together."""

    def __init__(self, action: Definition, bridge: Bridge, drones: ActingDrones) -> None:
        self._action = action
        self._bridge = bridge
        self._drones = drones
        self._commands = 0
        self._result = action.call(action.code, drones)
        self.may_have_more = inspect.isgenerator(self._result)

    def command(self, options: Ints, flying: NDArray[np.bool_] | None = None) -> Ints:
        """Write the next option of each drone that goes on, and return those. After the first it needs `flying`."""
        rows = self._drones._rows
        going = self._drones._going
        if flying is not None:
            going &= flying[rows] & self._bridge.may_go_on(rows)
        was_going = going.copy()
        command = self._next() if going.any() else _OVER
        keep_notes(self._drones, was_going)
        if command is _OVER:
            going[:] = False
        elif going.any():
            options[rows[going]] = self._options(command, going)
        if flying is None and not going.all():  # a decision always takes time
            options[rows[~going]] = self._options(self._bridge.standstill, ~going)
        self.may_have_more &= bool(going.any())
        return rows[going]

    def _next(self) -> Any:
        if not inspect.isgenerator(self._result):
            return self._result
        command = self._action.call(next, self._result, _OVER)
        self._commands += 1
        if self._commands > MOST_COMMANDS and command is not _OVER:
            raise self._action.mistake(f"it has not ended after {MOST_COMMANDS} commands", self._line())
        return command

    def _options(self, command: Any, picked: NDArray[np.bool_]) -> Any:
        try:
            return self._bridge.options(command, self._drones._rows, picked)
        except (TypeError, ValueError, OverflowError) as error:
            raise self._action.mistake(one_line(error), self._line()) from None

    def _line(self) -> int | None:
        frame = getattr(self._result, "gi_frame", None)
        return frame.f_lineno if frame and frame.f_code.co_filename == str(self._action.source.path) else None


class Runner:
    """Making one gives the computer's masks room for the user's actions."""

    def __init__(self, computer: AnyComputer) -> None:
        settings = computer.settings
        self.bridge = BRIDGES[settings.rules](computer)
        self._actions = list(map(definition_of, settings.own("action")))
        self._shipped_blocks = channel_blocks(settings)
        self._observations = [
            (definition_of(part), self._shipped_blocks.pop(part.name)) for part in settings.own("observation")
        ]
        state: Any = computer.state
        self.notes = np.zeros((len(state.readings), NOTES))
        self._cohorts: list[_Cohort] = []
        if self._actions:
            options = np.array(choices(settings), np.int64)
            masks = np.pad(state.masks, [(0, 0), (0, len(options) - state.masks.shape[1])])
            computer.state = state._replace(options=options, masks=masks)
        nobody = self.view(np.zeros(0, np.int64), self.notes)
        nobody.cells(nobody.room())  # which compiles both now, and not in the air

    def view(self, rows: Ints, notes: Floats) -> Drones:
        return Drones(self.bridge, rows, self._shipped_blocks, notes)

    def observe(self, rows: Ints) -> None:
        """Add the user's blocks to what the kernel has written for these drones, and their actions to the masks."""
        if not len(rows):
            return
        state = self.bridge.computer.state
        drones = self.view(rows, self.notes)
        for each, block in self._observations:
            state.observations[rows, block] = each.numbers(each.call(each.code, drones), len(rows), each.part.shape)
        offered = self.bridge.may_begin(rows) if self._actions else False
        for column, each in enumerate(self._actions, -len(self._actions)):
            allowed = each.numbers(each.call(each.allowed, drones), len(rows))[:, 0] != 0 if each.allowed else True
            state.masks[:, column][rows] = offered & allowed
        keep_notes(drones)

    def results(self, i: int) -> dict[str, Any]:
        """What each part last wrote for one drone."""
        state = self.bridge.computer.state
        allowed = {
            each.part.name: state.masks[i, column] for column, each in enumerate(self._actions, -len(self._actions))
        }
        return allowed | {each.part.name: state.observations[i, block] for each, block in self._observations}

    def begin(self, options: Ints) -> None:
        """Wherever an option is one of the user's actions, put its first command in its place."""
        for option, action in enumerate(self._actions, FIRST_OWN_OPTION):
            if len(rows := (options == option).nonzero()[0]):
                cohort = _Cohort(action, self.bridge, ActingDrones(self.bridge, rows, self._shipped_blocks, self.notes))
                cohort.command(options)
                self._cohorts += [cohort] * cohort.may_have_more

    @property
    def may_have_more(self) -> bool:
        return bool(self._cohorts)

    def go_on(self, options: Ints, flying: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Write the next command of each action that is under way. Returns which drones were given one."""
        busy = np.zeros(len(options), bool)
        for cohort in self._cohorts:
            busy[cohort.command(options, flying)] = True
        self._cohorts = [cohort for cohort in self._cohorts if cohort.may_have_more]
        return busy


class DecideWithParts:
    """A pilot's decisions, with the user's blocks written before each, and the user's actions flown after."""

    def __init__(self, runner: Runner, decide: Callable[[Ints], Ints]) -> None:
        self._runner = runner
        self._decide = decide
        self.own_actions = np.full(len(runner.notes), NO_ACTION)
        """Which of the user's actions each drone's last option was part of."""

    def __call__(self, flying: Ints) -> Ints:
        options = np.zeros(len(self.own_actions), np.int64)
        is_flying = np.zeros(len(options), bool)
        is_flying[flying] = True
        due = flying[~self._runner.go_on(options, is_flying)[flying]]
        if len(due):
            self._runner.observe(due)
            options[due] = self._decide(due)[due]
            is_own = np.isin(options[due], self._runner.bridge.computer.settings.own_options())
            self.own_actions[due] = np.where(is_own, options[due] - FIRST_OWN_OPTION, NO_ACTION)
            self._runner.begin(options)
        return options
