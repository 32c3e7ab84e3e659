"""Your own observation. Try: coverdrone train quick+examples/parts/surroundings.py"""

import numpy as np

from coverdrone.parts import FREE, UNKNOWN, observation

BEARINGS = np.radians([0, 90, 180, 270])[:, None]
DISTANCES = np.array([4, 8, 16, 32])  # in cells


@observation(size=(4, 4))
def open_floor(drones):
    """Whether there may be floor to cover at four distances ahead, to the left, behind and to the right."""
    cells = drones.cells(ahead=DISTANCES * np.cos(BEARINGS), left=DISTANCES * np.sin(BEARINGS))
    return (cells == FREE) | (cells == UNKNOWN)
