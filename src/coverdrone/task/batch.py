"""What a batch of episodes is, under either set of rules."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coverdrone.core.errors import InputError
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.core.settings import Settings
from coverdrone.maps.plan import FloorPlan

DRAW_A_PLAN = -1
EPISODE = record(plan="i8", budget_ticks="i8", option_ticks="i8", terminated="?", truncated="?", ended="?")
TICK = record(action="u1", bumped="?", moves="u2", new_cells="u2")
"""Under flight rules: the kind of manoeuvre, whether the shield stepped in, and millimetres."""
_MUTE = record(column="i8", value="f8")


@dataclass(frozen=True)
class Muting:
    """Channels that tell the drone nothing: sensors by name, `servo` and `visited`. Readings become `value`."""

    channels: tuple[str, ...] = ()
    value: float = 0.0


@dataclass(frozen=True)
class Drill:
    """How episodes are drawn, ended, rewarded and recorded. The arrays may be single values."""

    budget_ticks: ArrayLike
    plan_numbers: ArrayLike = DRAW_A_PLAN
    plan_odds: ArrayLike = 1.0
    stop_coverage: float = 1.0
    discount: float = 1.0
    muting: Muting = Muting()
    log: bool = False


class TaskState(NamedTuple):
    episodes: Records
    plan_odds: NDArray[np.float64]  # cumulative
    weights: NDArray[np.float32]  # of the reward terms
    terms: NDArray[np.float32]  # (drones, reward terms) of the last option, discounted to its first tick
    logs: Records  # (drones, ticks), with no columns if nothing is logged
    mutes: Records
    stop_coverage: float
    discount: float


@inlined
def apply_mutes(task: TaskState, reading: NDArray[np.float64]) -> None:
    for number in range(len(task.mutes)):
        reading[task.mutes[number].column] = task.mutes[number].value


@inlined
def clear_step(task: TaskState, i: int) -> None:
    task.episodes[i].option_ticks = 0
    for term in range(task.terms.shape[1]):
        task.terms[i, term] = 0


@inlined
def log_tick(task: TaskState, i: int, tick: int, action: int, bumped: bool, moves: int, new_cells: int) -> None:
    task.episodes[i].option_ticks += 1
    if tick < task.logs.shape[1]:
        log = task.logs[i, tick]
        log.action, log.bumped, log.moves, log.new_cells = action, bumped, moves, new_cells


@inlined
def set_ending(episode: Any, terminated: bool, out_of_time: bool) -> None:
    episode.terminated, episode.truncated = terminated, out_of_time and not terminated
    episode.ended = terminated or out_of_time


class Task(ABC):
    """One drone for each seed. An ended episode stands still until it is reset."""

    world: Any
    computer: Any
    allowed_options: range

    def __init__(self, plans: Sequence[FloorPlan], drill: Drill, reward: Settings) -> None:
        drones, muting = len(self.world.bodies), drill.muting
        self.plans = plans
        self.episodes: NDArray[Any] = np.zeros(drones, EPISODE)
        self.episodes["plan"], self.episodes["budget_ticks"] = drill.plan_numbers, drill.budget_ticks
        self.reward_names = list(type(reward).model_fields)
        sensors = self.computer.settings.drone.sensor_names
        columns = {"servo": SERVO_DEG} | {name: column for column, name in enumerate(sensors, RANGES_M)}
        self.state = TaskState(
            episodes=self.episodes,
            plan_odds=np.zeros(len(plans)),
            weights=np.array(list(reward.model_dump().values()), np.float32),
            terms=np.zeros((drones, len(self.reward_names)), np.float32),
            logs=np.zeros((drones, self.episodes["budget_ticks"].max() if drill.log else 0), TICK),
            mutes=np.array([(columns[name], muting.value) for name in muting.channels if name != "visited"], _MUTE),
            stop_coverage=float(drill.stop_coverage),
            discount=float(drill.discount),
        )
        self.set_plan_odds(drill.plan_odds)
        self.reset(np.arange(drones))

    @abstractmethod
    def _reset(self, drones: NDArray[np.int64]) -> None: ...

    @abstractmethod
    def _step(self, options: NDArray[np.int64]) -> None: ...

    def set_plan_odds(self, odds: ArrayLike) -> None:
        """How likely each plan is to be drawn at a reset."""
        self.state.plan_odds[:] = np.cumsum(np.broadcast_to(odds, len(self.plans)))

    def reset(self, drones: NDArray[np.int64]) -> None:
        self._reset(drones)
        self.computer.make_room()

    def step(self, options: NDArray[np.int64]) -> None:
        """Fly one option with every drone."""
        first, last = self.allowed_options[0], self.allowed_options[-1]
        if options.shape != self.episodes.shape or options.min() < first or options.max() > last:
            raise InputError(f"each of the {len(self.episodes)} drones needs one option from {first} to {last}")
        self._step(options)
        self.computer.make_room()

    def compile(self) -> None:
        """Compile the step now, so that it stays out of a timing."""
        self._step(np.zeros(0, np.int64))

    @property
    def rewards(self) -> NDArray[np.float32]:
        return self.state.terms @ self.state.weights

    @property
    def coverage(self) -> NDArray[np.float64]:
        bodies = self.world.bodies
        return np.asarray(bodies["visited"] / self.world.plans["goal_cells"][bodies["plan"]])
