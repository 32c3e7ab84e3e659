"""A made-up building and what a job found in it, drawn cell by cell.

+--------+--------+--------+
|  hall  d office d store  |   each room is 4 m square, and each door `d` is 1 m wide
+-- n ---+--------+--------+
| closet |                     `n` is 0.5 m wide
+--------+
"""

import numpy as np

from coverdrone.maps.plan import FloorPlan, Frame
from coverdrone.pilots.team.survey import Survey

HALL, OFFICE, STORE = (np.s_[22:62, west : west + 40] for west in (1, 42, 83))
CLOSET = np.s_[1:21, 1:41]
OFFICE_DOOR, STORE_DOOR = np.s_[37:47, 41], np.s_[37:47, 82]
MARK = 2.0, 4.0, 0.0


def mask(*parts):
    cells = np.zeros((63, 124), bool)
    for part in parts:
        cells[part] = True
    return cells


FREE = mask(HALL, OFFICE, STORE, CLOSET, OFFICE_DOOR, STORE_DOOR, np.s_[21, 18:23])


def plan(frame=None):
    return FloorPlan("site", FREE, FREE, frame or Frame())


def survey(covered, *, added=None, gone=None, frame=None, is_done=True):
    added = mask() if added is None else added
    floor = (FREE if gone is None else FREE | gone) & ~added
    return Survey(frame or Frame(), floor, added, mask(), ~mask(), covered & floor, is_done)


def rectangle(west_m, south_m, east_m, north_m):
    return (west_m, south_m), (east_m, south_m), (east_m, north_m), (west_m, north_m)
