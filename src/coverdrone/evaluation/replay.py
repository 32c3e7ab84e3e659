"""One episode in enough detail to draw."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import VISITED
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M, Y_M, Reading
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.episodes import Episode, fly, mown_path, start
from coverdrone.evaluation.trial import Trial
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.own import OwnPilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.task.flight import FlightTask
from coverdrone.task.lab import LabTask
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Replay:
    """Arrays have a row for the start and one for each tick. Points are (x, y) from the plan's corner."""

    pilot: Pilot[Any]
    episode: Episode
    path_m: Floats
    ray_ends_m: Floats  # (ticks, sensors, 2)
    first_visits: Floats  # (rows, columns): the tick on which each cell was covered, or `inf`


def replay(pilot: Pilot[Any], trial: Trial) -> Replay:
    """The trial's first episode, just as it is scored."""
    pilot = pilot.taped() if isinstance(pilot, OwnPilot) else pilot
    episode, task = next(fly(pilot, trial)), start(pilot, trial, [(0, 0)])
    if isinstance(pilot, Lawnmower):
        path_m = (mown_path(pilot, task, 0)[: len(episode.log) + 1, ::-1] + 0.5) * CELL_M
        return Replay(pilot, episode, path_m, np.zeros((len(path_m), 0, 2)), _cells_crossed(episode, path_m))
    drone: Any = pilot.settings.drone
    if isinstance(task, FlightTask):
        pilot.reset(trial.pilot_seed(0))
        truths, first_visits = _fly_again(pilot, task, episode)
    else:
        truths = _act_again(task, episode)
        first_visits = _cells_crossed(episode, truths[:, [X_M, Y_M]])
    is_tof = np.arange(len(drone.sensor_names)) < len(drone.tof_angles_deg)
    bearings_deg = np.where(
        is_tof, np.resize(drone.tof_angles_deg, len(is_tof)), truths[:, [SERVO_DEG]] - SERVO_AHEAD_DEG
    )
    lengths_m = np.minimum(truths[:, RANGES_M:], np.where(is_tof, drone.tof_reach_m, drone.luna_reach_m))
    lengths_m += is_tof * (drone.tof_mount_m if isinstance(task, FlightTask) else 0)
    rays, path_m = lengths_m * np.exp(1j * np.radians(truths[:, [HEADING_DEG]] + bearings_deg)), truths[:, [X_M, Y_M]]
    return Replay(pilot, episode, path_m, path_m[:, None] + np.stack([rays.real, rays.imag], axis=-1), first_visits)


def _act_again(task: LabTask, episode: Episode) -> Floats:
    task.computer.state.params["patience_ticks"] = 0  # the log holds what the controller made of each decision
    rows = [task.computer.state.readings[0].copy()]
    for action in episode.log["action"].astype(np.int64)[:, None]:
        task.step(action)
        rows.append(task.computer.state.readings[0].copy())
    return np.array(rows)


def _cells_crossed(episode: Episode, path_m: Floats) -> Floats:
    moves = np.append(1, episode.log["moves"]).astype(np.int64)
    ticks = np.repeat(np.arange(len(moves)), moves)
    share_left = (np.cumsum(moves)[ticks] - 1 - np.arange(len(ticks))) / moves[ticks]
    columns, rows = (
        ((path_m[ticks] + share_left[:, None] * (path_m[ticks - 1] - path_m[ticks])) // CELL_M).astype(int).T
    )
    first = np.full(episode.plan.free.shape, np.inf)
    np.minimum.at(first, (rows, columns), ticks)
    return first


def _fly_again(pilot: Pilot[Any], task: FlightTask, episode: Episode) -> tuple[Floats, Floats]:
    """Through `act`. Returns the readings with the true pose in place of the odometry, and the first visits."""
    body, reading, (rows, columns) = task.world.bodies[0], task.computer.state.readings[0], episode.plan.free.shape
    floor = task.world.floors[0, : rows * body["stride"]].reshape(rows, -1)[:, :columns]
    first, truths, reach = np.full(floor.shape, np.inf), [], int(pilot.settings.drone.footprint_m / CELL_M) + 2
    for tick in range(len(episode.log) + 1):
        if tick:
            apply_setpoint(task.world, 0, np.array(astuple(pilot.act(Reading.from_row(reading.tolist()))), float))
            sense(task.world, 0, reading)
        truths.append([body["x_m"], body["y_m"], body["heading_deg"], *reading[SERVO_DEG:]])
        near = tuple(
            slice(max(int(body[axis] / CELL_M) - reach, 0), int(body[axis] / CELL_M) + reach) for axis in ("y_m", "x_m")
        )
        first[near] = np.where(floor[near] & VISITED, np.minimum(first[near], tick), np.inf)
    return np.array(truths), first
