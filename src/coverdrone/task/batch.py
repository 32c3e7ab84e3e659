"""What a batch of episodes is, under any rules."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coverdrone.core.device import CPU, Device, Kernel
from coverdrone.core.errors import InputError
from coverdrone.core.jit import Records, inlined, record
from coverdrone.core.numeric import Float32s
from coverdrone.core.random import Streams
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.core.settings import Settings
from coverdrone.maps.plan import FloorPlan
from coverdrone.task.seen import Seen, build_seen
from coverdrone.world.floors import draw_plan

Options = NDArray[np.int64]

MOST_IDEAL_TIMES = 4
DRAW_A_PLAN = -1
RESET, WAIT = -2, -3
"""Beside the options that a drone can fly: begin a new episode, and leave the drone as it is."""
REWARD, OPTION_TICKS, TERMINATED, TRUNCATED, COVERAGE, EPISODE_TICKS, TERMS = range(7)
"""The columns of what each drone's last option came to. Rewards are discounted to its first tick."""

EPISODE = record(
    plan="i8",
    budget_ticks="i8",
    start_stream="u8",  # with the plan and the options since, enough to fly the episode again
    # In flight: when a faulty sensor was first set aside, or −1, and for how many ticks a sound one was.
    spotted_tick="i8",
    false_ticks="i8",
    ended="?",
)
TICK = record(action="u1", bumped="?", moves="u2", new_cells="u2")
"""Under flight rules: the kind of manoeuvre, whether the shield stepped in, and millimetres."""
POSE = record(x_m="f4", y_m="f4", heading_deg="f4", estimated_x_m="f4", estimated_y_m="f4")
"""In flight: the truth in the plan's frame, and the pilot's estimate in the take-off frame."""
_MUTE = record(column="i8", value="f8")


@dataclass(frozen=True)
class Muting:
    """Channels that tell the drone nothing: sensors by name, `servo` and `visited`. Readings become `value`."""

    channels: tuple[str, ...] = ()
    value: float = 0.0


@dataclass(frozen=True)
class EpisodeConfig:
    """How episodes are drawn, ended, rewarded and recorded. The arrays may be single values."""

    budget_ticks: ArrayLike
    plan_numbers: ArrayLike = DRAW_A_PLAN
    plan_probs: ArrayLike = 1.0
    stop_coverage: float = 1.0
    most_ideal_times: float = MOST_IDEAL_TIMES  # of a flight, whatever its budget
    discount: float = 1.0
    muting: Muting = Muting()
    log: bool = False
    scores_seen: bool = False  # the floor seen is also counted if it is rewarded
    planned: bool = True  # by a planner, which tries moves over unseen floor and so needs room on the map


class TaskState(NamedTuple):
    episodes: Records
    plan_probs: NDArray[np.float64]  # cumulative
    weights: Float32s  # of the reward terms
    outcomes: Float32s
    logs: Records  # (drones, ticks), with no columns if nothing is logged
    trails: Records  # (drones, ticks + 1) of `POSE`, with no columns unless flights are logged
    mutes: Records
    seen: Seen
    stop_coverage: float
    most_ideal_times: float
    discount: float


class Step(NamedTuple):
    """An option for each drone, and arrays to copy the results to. Those may be empty."""

    options: Options
    observations: Float32s
    columns: Float32s  # the outcomes, transposed


@inlined
def apply_mutes(task: TaskState, reading: NDArray[np.float64]) -> None:
    for number in range(len(task.mutes)):
        reading[task.mutes[number].column] = task.mutes[number].value


@inlined
def begin_episode(task: TaskState, streams: Streams, i: int) -> int:
    """Returns its plan."""
    episode = task.episodes[i]
    plan = draw_plan(task.plan_probs, streams, i) if episode.plan == DRAW_A_PLAN else episode.plan
    episode.start_stream, episode.spotted_tick, episode.false_ticks = streams[i], -1, 0
    return int(plan)


@inlined
def clear_outcome(task: TaskState, i: int) -> None:
    task.outcomes[i, OPTION_TICKS] = 0
    for term in range(len(task.weights)):
        task.outcomes[i, TERMS + term] = 0


@inlined
def hand_over(task: TaskState, i: int, observations: Float32s, step: Step) -> None:
    """Total the reward, and make the copies while this core still has the originals."""
    outcome, reward = task.outcomes[i], np.float32(0)
    for term in range(len(task.weights)):
        reward += task.weights[term] * outcome[TERMS + term]
    outcome[REWARD] = reward
    for column in range(step.observations.shape[1]):
        step.observations[i, column] = observations[i, column]
    for column in range(len(step.columns)):
        step.columns[column, np.uint64(i)] = outcome[column]


@inlined
def log_tick(task: TaskState, i: int, tick: int, action: int, bumped: bool, moves: int, new_cells: int) -> None:
    task.outcomes[i, OPTION_TICKS] += 1
    if tick < task.logs.shape[1]:
        log = task.logs[i, tick]
        log.action, log.bumped, log.moves, log.new_cells = action, bumped, moves, new_cells


@inlined
def note_progress(task: TaskState, i: int, tick: int, coverage: float, terminated: bool, out_of_time: bool) -> None:
    outcome, task.episodes[i].ended = task.outcomes[i], terminated or out_of_time
    outcome[TERMINATED], outcome[TRUNCATED] = terminated, out_of_time and not terminated
    outcome[COVERAGE], outcome[EPISODE_TICKS] = coverage, tick


class Task(ABC):
    """One drone for each seed. An ended episode stands still until it is reset."""

    world: Any
    computer: Any
    allowed_options: range
    kernel: Kernel
    device: Device = CPU
    leaves_trails = False
    parts: Any = None  # a `PartsLoop`, where the task is to run a user's parts itself

    def __init__(self, plans: Sequence[FloorPlan], episode_config: EpisodeConfig, reward: Settings) -> None:
        self.plans, self.drones, muting = plans, len(self.world.bodies), episode_config.muting
        self.reward_names = list(type(reward).model_fields)
        episodes = np.zeros(self.drones, EPISODE)
        episodes["plan"], episodes["budget_ticks"] = episode_config.plan_numbers, episode_config.budget_ticks
        logged_ticks = episodes["budget_ticks"].max() if episode_config.log else 0
        sensors = self.computer.settings.drone.sensor_names
        columns = {"servo": SERVO_DEG} | {name: column for column, name in enumerate(sensors, RANGES_M)}
        counts_seen = episode_config.scores_seen or bool(dict(reward)["seen_cell"])
        self.state = TaskState(
            episodes=episodes,
            plan_probs=np.zeros(len(plans)),
            weights=np.array(list(reward.model_dump().values()), np.float32),
            outcomes=np.zeros((self.drones, TERMS + len(self.reward_names)), np.float32),
            logs=np.zeros((self.drones, logged_ticks), TICK),
            trails=np.zeros((self.drones, logged_ticks + 1 if logged_ticks and self.leaves_trails else 0), POSE),
            mutes=np.array([(columns[name], muting.value) for name in muting.channels if name != "visited"], _MUTE),
            seen=build_seen(self.world.floors, self.drones, logged_ticks, is_asked=counts_seen),
            stop_coverage=float(episode_config.stop_coverage),
            most_ideal_times=float(episode_config.most_ideal_times),
            discount=float(episode_config.discount),
        )
        # Once glibc has freed a block this large, it keeps smaller ones for reuse. That saves the page faults of each
        # step's copies, and a fifth of the time of each minibatch.
        np.empty(31 << 20, np.uint8)
        self.set_plan_probs(episode_config.plan_probs)
        self.move_to(CPU)
        self.reset(np.arange(self.drones))

    @abstractmethod
    def fix_room(self) -> None:
        """Make the drones' maps large enough for any of the plans, so that no step has to check them."""

    def move_to(self, device: Device) -> None:
        """From then on its arrays are that device's, and it is stepped by `advance`."""
        if device is not CPU:
            if self.parts:
                raise InputError("your own actions, observations and rewards run in NumPy, so they need --device cpu")
            self.fix_room()
        self.world, self.computer.state, self.state = map(device.place, (self.world, self.computer.state, self.state))
        self.device, self._no_copies = device, [device.place(np.zeros((0, 0), np.float32))] * 2
        self._prepare()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_run"}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        self._prepare()

    def _prepare(self) -> None:
        options = self.device.place(np.zeros(self.drones, np.int64))
        arrays = self.world, self.computer.state, self.state, Step(options, *self._no_copies)
        self._run = self.device.prepare(self.kernel, self.drones, *arrays)

    def set_plan_probs(self, probs: ArrayLike) -> None:
        """How likely each plan is to be drawn at a reset."""
        cumulative = np.cumsum(np.broadcast_to(probs, len(self.plans)), dtype=np.float64)
        self.state = self.state._replace(plan_probs=self.device.place(cumulative))

    def advance(self, options: Options, *copies: Float32s) -> None:
        """Give each drone an option, `RESET` or `WAIT`. `copies` are the two of a `Step`, which the caller may keep.

        Nothing is checked, so the options can stay on a GPU.
        """
        (self.parts or self.run_kernel)(options, *copies)

    def run_kernel(self, options: Options, *copies: Float32s) -> None:
        self._run(self.world, self.computer.state, self.state, Step(options, *(copies or self._no_copies)))
        if self.computer.may_grow:
            self.computer.make_room()

    def reset(self, drones: NDArray[np.int64]) -> None:
        options = np.full(self.drones, WAIT, np.int64)
        options[drones] = RESET
        self.advance(options)

    def step(self, options: Options) -> None:
        """Fly one option with every drone."""
        first, last = self.allowed_options[0], self.allowed_options[-1]
        if options.shape != (self.drones,) or options.min() < first or self._highest(options) > last:
            raise InputError(f"each of the {self.drones} drones needs one option from {first} to {last}")
        self.advance(np.ascontiguousarray(options, np.int64))

    def _highest(self, options: Options) -> int:
        return int(options.max())

    @property
    def episodes(self) -> Records:
        return self.device.fetch(self.state.episodes)

    @property
    def rewards(self) -> Float32s:
        return self.state.outcomes[:, REWARD]

    @property
    def goal_cells(self) -> NDArray[np.int64]:
        """For each drone, the cells that its coverage is a share of."""
        return np.asarray(self.world.plans["goal_cells"][self.world.bodies["plan"]])

    @property
    def coverage(self) -> NDArray[np.float64]:
        return np.asarray(self.world.bodies["visited"] / self.goal_cells)
