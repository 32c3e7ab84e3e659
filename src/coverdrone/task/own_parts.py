"""The loop with a user's parts in it: their actions, the kernel, and then their rewards and observations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import ONE_CELL
from coverdrone.core.jit import per_drone
from coverdrone.core.numeric import Float32s
from coverdrone.core.part_settings import FIRST_OWN_OPTION
from coverdrone.core.units import CELL_M
from coverdrone.parts.files import definition_of
from coverdrone.parts.runner import Runner
from coverdrone.parts.view import Drones, keep_notes
from coverdrone.task.batch import COVERAGE, OPTION_TICKS, RESET, REWARD, TERMINATED, TERMS, WAIT, Options, Task
from coverdrone.task.lab import LabTask

Reals = NDArray[np.float64]


def _places(task: Task) -> tuple[NDArray[Any], NDArray[Any], float]:
    """Where each drone truly is, and the metres in a unit of that."""
    bodies = task.world.bodies
    if isinstance(task, LabTask):
        return bodies["x"], bodies["y"], CELL_M / ONE_CELL
    return bodies["x_m"], bodies["y_m"], 1.0


class Step:
    """What a reward term is shown of one decision, with a row for each drone. Unlike a pilot, it sees the truth."""

    __slots__ = ("_before", "_options", "_rows", "_task", "drones")

    def __init__(
        self, task: Task, rows: Options, options: Options, before: Sequence[NDArray[Any]], drones: Drones
    ) -> None:
        self._task = task
        self._rows = rows
        self._options = options
        self._before = before
        self.drones = drones

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def ticks(self) -> Options:
        return self._column(OPTION_TICKS).astype(np.int64)

    @property
    def new_cells(self) -> Options:
        return (self._task.world.bodies["visited"] - self._before[0])[self._rows]  # type: ignore[no-any-return]

    @property
    def coverage(self) -> Float32s:
        """After it, from 0 to 1."""
        return self._column(COVERAGE)

    @property
    def terminated(self) -> NDArray[np.bool_]:
        return self._column(TERMINATED) > 0

    @property
    def moved_m(self) -> Reals:
        """In a straight line, from where it began to where it ended."""
        x, y, unit_m = _places(self._task)
        east = (x - self._before[1]) * unit_m
        north = (y - self._before[2]) * unit_m
        return np.sqrt(east**2 + north**2)[self._rows]  # type: ignore[no-any-return]

    def term(self, name: str) -> Float32s:
        """A shipped term before it is weighed. In training, each tick's share is discounted to the first."""
        names = self._task.reward_names[: -len(self._task.computer.settings.own("reward"))]
        if name not in names:
            raise ValueError(f"no shipped term {name!r}: there are {', '.join(names)}")
        return self._column(TERMS + names.index(name))

    def chose(self, name: str) -> NDArray[np.bool_]:
        """Whether the decision was this action of the user's."""
        names = [part.name for part in self._task.computer.settings.own("action")]
        if name not in names:
            raise ValueError(f"no action {name!r} of your own is in use")
        return self._options[self._rows] == FIRST_OWN_OPTION + names.index(name)  # type: ignore[no-any-return]

    def _column(self, column: int) -> Float32s:
        return self._task.state.outcomes[:, column][self._rows]


@per_drone
def _add_earlier(outcomes: Float32s, earlier: Float32s, rows: Options, weights: Float32s, discount: float) -> None:
    """Make each row's outcome that of its whole action so far."""
    for number in range(len(rows)):
        outcome, before = outcomes[rows[number]], earlier[number]
        weight = discount ** before[OPTION_TICKS]
        outcome[OPTION_TICKS] += before[OPTION_TICKS]
        outcome[REWARD] = 0
        for term in range(len(weights)):
            outcome[TERMS + term] = before[TERMS + term] + weight * outcome[TERMS + term]
            outcome[REWARD] += weights[term] * outcome[TERMS + term]


class PartsLoop:
    """Takes over a new task's `advance`. One of the user's actions is then one option, however many ticks it lasts."""

    def __init__(self, task: Task) -> None:
        terms = task.computer.settings.own("reward")
        self._task = task
        self._runner = Runner(task.computer)
        self._rewards = list(map(definition_of, terms))
        self._reward_notes = np.zeros_like(self._runner.notes)  # apart, so that the truth cannot reach an observation
        task.reward_names += [part.name for part in terms]
        task.state = task.state._replace(
            weights=np.append(task.state.weights, np.array([part.weight for part in terms], np.float32)),
            outcomes=np.pad(task.state.outcomes, [(0, 0), (0, len(terms))]),
        )
        self._runner.observe(np.arange(task.drones))

    def __call__(self, chosen: Options, *copies: Float32s) -> None:
        task = self._task
        resets = (chosen == RESET).nonzero()[0]
        self._runner.notes[resets] = self._reward_notes[resets] = 0
        flies = (chosen != RESET) & (chosen != WAIT) & ~task.state.episodes["ended"]
        before = [each.copy() for each in (task.world.bodies["visited"], *_places(task)[:2])] if self._rewards else []
        self._fly(np.where(flies | (chosen < 0), chosen, 0))  # no action is begun for an episode that is over
        if self._rewards and len(rows := flies.nonzero()[0]):
            self._reward(Step(task, rows, chosen, before, self._runner.view(rows, self._reward_notes)), rows)
        flies[resets] = True
        self._runner.observe(flies.nonzero()[0])
        for copy, original in zip(copies, (task.computer.state.observations, task.state.outcomes.T), strict=False):
            if copy.size:
                copy[:] = original

    def results(self, i: int) -> dict[str, Any]:
        """What each part last gave for one drone."""
        outcome = self._task.state.outcomes[i]
        terms = {each.part.name: outcome[column] for column, each in enumerate(self._rewards, -len(self._rewards))}
        return self._runner.results(i) | terms

    def _fly(self, options: Options) -> None:
        task = self._task
        self._runner.begin(options)
        task.run_kernel(options)
        while self._runner.may_have_more:
            options[:] = WAIT
            rows = self._runner.go_on(options, ~task.state.episodes["ended"]).nonzero()[0]
            if len(rows):
                earlier = task.state.outcomes[rows]
                task.run_kernel(options)
                _add_earlier(task.state.outcomes, earlier, rows, task.state.weights, task.state.discount)

    def _reward(self, step: Step, rows: Options) -> None:
        state = self._task.state
        for column, each in enumerate(self._rewards, -len(self._rewards)):
            values = each.numbers(each.call(each.code, step), len(rows))[:, 0]
            state.outcomes[:, column][rows] = values
            state.outcomes[:, REWARD][rows] += state.weights[column] * values
        keep_notes(step.drones)
