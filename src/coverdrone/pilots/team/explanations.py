"""Other ways to lay a flight's hits on the plan: at another scale, or from another take-off.

Each search is a generator that does a millisecond or so of work for each item, so that it can run between ticks.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import Records
from coverdrone.core.rigid import Rigid
from coverdrone.core.units import CELL_M
from coverdrone.onboard.team.surfaces import count_piercing
from coverdrone.pilots.team.atlas import Atlas
from coverdrone.pilots.team.stages import Points

_SCALES = np.exp(np.linspace(-0.75, 0.75, 51))
_NUDGES_M = np.array([complex(across, up) * CELL_M for across in range(-2, 3) for up in range(-2, 3)], complex)
_NUDGE_TURNS = np.exp(1j * np.radians(np.arange(-12, 13, 2)))
_HEADING_TURNS = np.exp(1j * np.radians(np.arange(0, 360, 3)))
_ROUGH_POINTS = 60
_ON_A_SURFACE = 0.1  # of closeness
_CONTRADICTION_COST = 1.5


class Explanation(NamedTuple):
    fit: float  # about the share of hits that lie on the plan's walls, less a cost for those that lie past them
    take_off: Rigid
    scale: float  # the building's size over the plan's
    contradicted: float  # the share of hits that lie past the plan's walls


def explain(atlas: Atlas, scan: Records, near: Rigid, scale: float = 1.0) -> Explanation:
    """The best within a mark's error of a take-off pose. The scan is measured from the true one."""
    turns = near.turn * _NUDGE_TURNS
    closeness = _closeness(atlas, near.shift_m + turns[:, None] * scan["place_m"] / scale, _NUDGES_M)
    nudge, turn = np.unravel_index(closeness.mean(axis=2).argmax(), closeness.shape[:2])
    take_off = Rigid(near.shift_m + complex(_NUDGES_M[nudge]), complex(turns[turn]))
    astray = scan[closeness[nudge, turn] < _ON_A_SURFACE]
    astray["place_m"] = take_off(astray["place_m"] / scale)
    astray["ray"] *= take_off.turn
    astray["range_m"] /= scale
    contradicted = count_piercing(atlas.planned_walls, astray) / len(scan)
    fit = float(closeness[nudge, turn].mean()) - _CONTRADICTION_COST * contradicted
    return Explanation(fit, take_off, scale, contradicted)


def at_other_scales(atlas: Atlas, scan: Records, mark: Rigid) -> Iterator[Explanation]:
    for scale in _SCALES.tolist():
        yield explain(atlas, scan, mark, scale)


def from_other_places(atlas: Atlas, scan: Records, mark: Rigid, within_m: float) -> Iterator[Explanation]:
    """The best at each heading."""
    assert atlas.plan_box
    box = atlas.plan_box.near(mark.shift_m, within_m)
    places_m = box.centres_m[::2, ::2][atlas.square(atlas.planned_walls.cells)[box.cells][::2, ::2] == 0]
    some_m = scan["place_m"][:: len(scan) // _ROUGH_POINTS + 1]
    for turn in _HEADING_TURNS if len(places_m) else ():
        fits = _closeness(atlas, places_m[0] + turn * some_m[None], places_m - places_m[0]).sum(axis=2)
        yield explain(atlas, scan, Rigid(complex(places_m[fits.argmax()]), complex(turn)))


def _closeness(atlas: Atlas, points_m: Points, shifts_m: Points) -> NDArray[np.float32]:
    """For each shift, of rows of points. A shift is whole cells."""
    cells, shifts = points_m / CELL_M, np.round(shifts_m / CELL_M)
    places = cells.imag.astype(int) * atlas.stride + cells.real.astype(int)
    offsets = (shifts.imag * atlas.stride + shifts.real).astype(int)[:, None, None]
    return np.asarray(atlas.closeness.take(places + offsets, mode="clip"))
