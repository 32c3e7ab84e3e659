"""The actions of the lab rules. Each is a `Move`: the eight have the numbers 0 to 7, and any other has a code."""

from typing import Any, NamedTuple

import numpy as np

from coverdrone.core.jit import inlined


class Move(NamedTuple):
    """One tick under the lab rules: turn, then make unit moves until one is refused.

    In a user's action each field is one number, or an array with one for each drone.
    """

    cells: Any = 0  # the most unit moves
    bearing_deg: Any = 0  # which way they go, to the left of the new heading
    turn_deg: Any = 0  # to the left
    scan_deg: Any = 0  # added to the servo's angle, modulo 180°


def eight_moves(turn_deg: int, scan_deg: int, sweep_moves: int) -> dict[str, Move]:
    return {
        "forward": Move(cells=1),
        "back": Move(cells=1, bearing_deg=180),
        "left": Move(cells=1, bearing_deg=90),
        "right": Move(cells=1, bearing_deg=270),
        "turn left": Move(turn_deg=turn_deg),
        "turn right": Move(turn_deg=-turn_deg),
        "scan": Move(scan_deg=scan_deg),
        "sweep": Move(cells=sweep_moves),
    }


FORWARD, BACK, LEFT, RIGHT, TURN_LEFT, TURN_RIGHT, SCAN, SWEEP = range(8)
_IN_UNITS = eight_moves(1, 1, 1)
ACTION_NAMES = tuple(_IN_UNITS)
STEP_BEARINGS_DEG = tuple(move.bearing_deg for move in _IN_UNITS.values())[: RIGHT + 1]
"""Which way each of the four unit moves goes, from the heading."""

# Tables and sums in place of branches, which the processor could not predict.
_, _BEARINGS_DEG, _TURNS, _SCANS = np.array(list(_IN_UNITS.values())).T.copy()

_FIELD_BITS = 9
FIRST_CODE = 1 << _FIELD_BITS * len(Move._fields)
_CELLS, _BEARING, _TURN, _SCAN = range(len(Move._fields))


@inlined
def code_of(cells: int, bearing_deg: int, turn_deg: int, scan_deg: int) -> int:
    """A move as one number, which goes wherever an action's number does."""
    angles = bearing_deg % 360 << _FIELD_BITS * _BEARING | turn_deg % 360 << _FIELD_BITS * _TURN
    return FIRST_CODE | cells | angles | scan_deg % 180 << _FIELD_BITS * _SCAN


@inlined
def _field(code: int, place: int) -> int:
    return (code >> _FIELD_BITS * place & (1 << _FIELD_BITS) - 1) % 360


def move_of(code: int) -> Move:
    cells, bearing_deg, turn_deg, scan_deg = (_field.py_func(code, place) for place in range(len(Move._fields)))  # type: ignore[attr-defined]
    return Move(cells, bearing_deg, turn_deg - 360 * (turn_deg > 180), scan_deg)


@inlined
def motion_of(action: int, sweep_moves: int) -> tuple[int, int]:
    """Its bearing in degrees from the heading that it ends with, and the most unit moves that it makes."""
    if action >= FIRST_CODE:
        return _field(action, _BEARING), min(_field(action, _CELLS), sweep_moves)
    return _BEARINGS_DEG[action], (action <= RIGHT) + sweep_moves * (action == SWEEP)


@inlined
def heading_in_motion(action: int, last_heading_deg: int) -> int:
    """None of the eight both turns and flies."""
    return (last_heading_deg + _field(action, _TURN)) % 360 if action >= FIRST_CODE else last_heading_deg


@inlined
def aim(body: Any, action: int, turn_deg: int, scan_deg: int) -> None:
    """Turn the heading or the servo, if the action does."""
    if action >= FIRST_CODE:
        turned_deg = _field(action, _TURN)
        scanned_deg = _field(action, _SCAN)
    else:
        turned_deg = _TURNS[action] * turn_deg
        scanned_deg = _SCANS[action] * scan_deg
    body.heading_deg = (body.heading_deg + turned_deg) % 360
    body.servo_deg = (body.servo_deg + scanned_deg) % 180
