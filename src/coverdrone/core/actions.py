"""The eight actions of the lab rules."""

from typing import Any

import numpy as np

from coverdrone.core.jit import inlined

FORWARD, BACK, LEFT, RIGHT, TURN_LEFT, TURN_RIGHT, SCAN, SWEEP = range(8)
ACTION_NAMES = ("forward", "back", "left", "right", "turn left", "turn right", "scan", "sweep")
STEP_BEARINGS_DEG = (0, 180, 90, 270)
"""Which way each of the four unit moves goes, from the heading."""

# Tables and sums in place of branches, which the processor could not predict.
_BEARINGS_DEG, _TURNS = np.array([*STEP_BEARINGS_DEG, 0, 0, 0, 0]), np.array([0, 0, 0, 0, 1, -1, 0, 0])


@inlined
def motion_of(action: int, sweep_moves: int) -> tuple[int, int]:
    """Its bearing in degrees, and the most unit moves that it makes."""
    return _BEARINGS_DEG[action], (action <= RIGHT) + sweep_moves * (action == SWEEP)


@inlined
def aim(body: Any, action: int, turn_deg: int, scan_deg: int) -> None:
    """Turn the heading or the servo, if the action does."""
    body.heading_deg = (body.heading_deg + _TURNS[action] * turn_deg) % 360
    body.servo_deg = (body.servo_deg + scan_deg * (action == SCAN)) % 180
