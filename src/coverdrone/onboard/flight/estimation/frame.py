"""Move all that the estimator tracks into another frame, as when a plan has shown where the drone really is."""

import numpy as np

from coverdrone.core.jit import Records
from coverdrone.core.rigid import Rigid
from coverdrone.onboard.flight.estimation.state import FIRST_DIRECTION, FIRST_WALL, HEADING, Estimator, X, Y


def move_frame(estimator: Estimator, i: int, move: Rigid) -> None:
    """The stored walls stay, since they lie where the map has them. The estimate follows on the next tick."""
    ekf = estimator.filters[i]
    mean, covariance = ekf["mean"], ekf["covariance"]
    place_m = move(complex(mean[X], mean[Y]))
    mean[X], mean[Y] = place_m.real, place_m.imag
    mean[HEADING] += move.angle
    mean[FIRST_DIRECTION:FIRST_WALL] += move.angle
    # A wall's states are measured on its own axes, so of the covariance only the position's part turns.
    rotation = np.array([[move.turn.real, -move.turn.imag], [move.turn.imag, move.turn.real]])
    covariance[:2] = rotation @ covariance[:2]
    covariance[:, :2] = covariance[:, :2] @ rotation.T
    covariance[Y, X] = covariance[X, Y]
    ekf["flow_steps_m"] = ekf["flow_steps_m"] @ rotation.T
    for records, along in ((estimator.walls[i], ("cos", "sin")), (estimator.loose_hits[i], ("ray_x", "ray_y"))):
        _move_points(records, "x_m", "y_m", move)
        _move_points(records, *along, Rigid(turn=move.turn))


def _move_points(records: Records, x: str, y: str, move: Rigid) -> None:
    moved = move(records[x] + 1j * records[y])
    records[x], records[y] = moved.real, moved.imag
