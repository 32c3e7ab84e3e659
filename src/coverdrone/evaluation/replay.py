"""One episode in enough detail to draw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.grid import ONE_CELL
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, X_M, Y_M
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.episodes import Episode, Trial, fly, mown_path, start
from coverdrone.pilots.lawnmower import Lawnmower
from coverdrone.pilots.pilot import Pilot


@dataclass(frozen=True)
class Replay:
    """Arrays have a row for the start and one for each tick. Points are (x, y) from the plan's corner."""

    pilot: Pilot
    episode: Episode
    path_m: NDArray[np.float64]
    ray_ends_m: NDArray[np.float64]  # (ticks, sensors, 2)

    def first_visits(self) -> NDArray[np.float64]:
        """The tick on which each cell was first visited, or `inf`."""
        moves = np.concatenate([[1], self.episode.log["moves"]]).astype(np.int64)
        ticks = np.repeat(np.arange(len(moves)), moves)
        share_left = (np.cumsum(moves)[ticks] - 1 - np.arange(len(ticks))) / moves[ticks]
        points_m = self.path_m[ticks] + share_left[:, None] * (self.path_m[ticks - 1] - self.path_m[ticks])
        columns, rows = (points_m // CELL_M).astype(np.int64).T
        first = np.full(self.episode.plan.free.shape, np.inf)
        np.minimum.at(first, (rows, columns), ticks)
        return first


def replay(pilot: Pilot, trial: Trial) -> Replay:
    """The trial's first episode, just as it is scored."""
    episode, task = next(fly(pilot, trial)), start(pilot, trial, [(0, 0)])
    if isinstance(pilot, Lawnmower):
        path_m = (mown_path(pilot, task, 0)[: len(episode.log) + 1, ::-1] + 0.5) * CELL_M
        return Replay(pilot, episode, path_m, np.zeros((len(path_m), 0, 2)))
    task.computer.state.fixed["patience_ticks"] = 0  # the log holds what the controller made of each decision
    rows = [task.computer.state.readings[0].copy()]
    for action in episode.log["action"].astype(np.int64)[:, None]:
        task.step(action)
        rows.append(task.computer.state.readings[0].copy())
    readings, beams = np.array(rows), task.world.beams
    sensors = np.arange(beams.shape[1])
    mounts_deg = readings[:, [HEADING_DEG]] + readings[:, [SERVO_DEG]] * (sensors == sensors[-1])
    aimed = beams[mounts_deg.astype(np.int64), sensors]
    lengths_m = np.minimum(readings[:, RANGES_M:], aimed["reach_m"])[..., None]
    path_m = readings[:, [X_M, Y_M]]
    directions = np.stack([aimed["unit_x"], aimed["unit_y"]], axis=-1) / ONE_CELL
    return Replay(pilot, episode, path_m, path_m[:, None] + lengths_m * directions)
