"""A batch of drones under the lab rules. Training and scoring both step it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coverdrone.core.actions import SWEEP
from coverdrone.core.errors import InputError
from coverdrone.core.reading import RANGES_M, SERVO_DEG
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.lab.computer import Computer
from coverdrone.onboard.lab.options import TRAVEL
from coverdrone.onboard.lab.settings import OnboardSettings
from coverdrone.task.lab.loop import DRAW_A_PLAN, EPISODE, MUTE, TICK, TaskState, reset_drones, step_drones
from coverdrone.task.lab.rewards import Reward
from coverdrone.world.lab import build_world


@dataclass(frozen=True)
class Muting:
    """Channels that tell the drone nothing: sensors by name, `servo` and `visited`. Readings become `value`."""

    channels: tuple[str, ...] = ()
    value: float = 0.0


class LabTask:
    """One drone for each seed. An ended episode stands still until it is reset."""

    def __init__(
        self,
        settings: OnboardSettings,
        plans: Sequence[FloorPlan],
        seeds: Sequence[int],
        budget_ticks: ArrayLike,
        *,
        plan_numbers: ArrayLike = DRAW_A_PLAN,
        plan_odds: ArrayLike = 1.0,
        stop_coverage: float = 1.0,
        reward: Reward | None = None,
        discount: float = 1.0,
        muting: Muting | None = None,
        log: bool = False,
    ) -> None:
        reward, muting, drones = reward or Reward(), muting or Muting(), len(seeds)
        self.plans = plans
        self.world = build_world(plans, seeds, settings.lab, settings.drone)
        self.computer = Computer(settings, drones, forget_visits="visited" in muting.channels)
        self.episodes: NDArray[Any] = np.zeros(drones, EPISODE)
        self.episodes["plan"], self.episodes["budget_ticks"] = plan_numbers, budget_ticks
        self.reward_weights = np.array(list(reward.model_dump().values()), np.float32)
        columns = {"servo": SERVO_DEG} | {name: at for at, name in enumerate(settings.drone.sensor_names, RANGES_M)}
        self.state = TaskState(
            episodes=self.episodes,
            plan_odds=np.zeros(len(plans)),
            terms=np.zeros((drones, len(self.reward_weights)), np.float32),
            logs=np.zeros((drones, self.episodes["budget_ticks"].max() if log else 0), TICK),
            mutes=np.array([(columns[name], muting.value) for name in muting.channels if name != "visited"], MUTE),
            stop_coverage=float(stop_coverage),
            discount=float(discount),
            measures_approach=bool(reward.approach or reward.nearness),
        )
        self.set_plan_odds(plan_odds)
        self.reset(np.arange(drones))

    def set_plan_odds(self, odds: ArrayLike) -> None:
        """How likely each plan is to be drawn at a reset."""
        self.state.plan_odds[:] = np.cumsum(np.broadcast_to(odds, len(self.plans)))

    def reset(self, drones: NDArray[np.int64]) -> None:
        reset_drones(self.world, self.computer.state, self.state, drones)
        self.computer.make_room()

    def step(self, options: NDArray[np.int64]) -> None:
        """Fly one option with every drone. Options 0 to 7 are the eight actions, and last one tick."""
        last = SWEEP + self.computer.settings.lab.headings - 1
        if options.shape != self.episodes.shape or options.min() < TRAVEL or options.max() > last:
            raise InputError(f"each of the {len(self.episodes)} drones needs one option from {TRAVEL} to {last}")
        step_drones(self.world, self.computer.state, self.state, options)
        self.computer.make_room()

    @property
    def rewards(self) -> NDArray[np.float32]:
        return self.state.terms @ self.reward_weights

    @property
    def coverage(self) -> NDArray[np.float64]:
        bodies = self.world.bodies
        return np.asarray(bodies["visited"] / self.world.plans["free_cells"][bodies["plan"]])

    def compile(self) -> None:
        """Compile the step now, so that it stays out of a timing."""
        step_drones(self.world, self.computer.state, self.state, np.zeros(0, np.int64))
