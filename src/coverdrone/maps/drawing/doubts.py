"""What in a reading the user should check."""

from collections.abc import Callable, Iterator

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Mask
from coverdrone.maps.drawing.morphology import counts, grown, pieces
from coverdrone.maps.drawing.walls import Walls

_SMALLEST_M2 = 1.0
_NEAR_WALL_M = 0.15
_WIDEST_DOOR_M = 2.0
# Shares of the way round a square of the floor's area, along which it ends at no wall, window or door.
_DOUBTFUL_SHARE = 0.08
_HOPELESS_SHARE = 0.35


def doubts(walls: Walls, floor: Mask, outdoors: Mask, pixel_m: float, where: Callable[[Mask], str]) -> Iterator[str]:
    """A floor with too little wall round it is refused, as it may well be the page."""
    floors = pieces(floor)
    largest = floors == counts(floors).argmax()
    bounded = grown(walls.all | walls.bands | walls.openings | outdoors, _NEAR_WALL_M / pixel_m)
    unwalled = largest & grown(~largest, 1) & ~bounded
    unwalled_m = np.count_nonzero(unwalled) * pixel_m
    share = unwalled_m / (4 * np.sqrt(np.count_nonzero(largest)) * pixel_m)
    if share > _HOPELESS_SHARE and unwalled_m > 2 * _WIDEST_DOOR_M:
        raise InputError(
            f"cannot tell where the building ends: {unwalled_m:.0f} m of its outline has no wall, as at "
            f"{where(unwalled)}; check the scale, crop it to one floor, or draw over its outer walls in thick black"
        )
    if share > _DOUBTFUL_SHARE and unwalled_m > _WIDEST_DOOR_M:
        yield f"Check the outline: {unwalled_m:.0f} m of it follows no wall, as at {where(unwalled)}."
    if (outdoors_m2 := np.count_nonzero(outdoors) * pixel_m**2) > _SMALLEST_M2:
        yield (
            f"{outdoors_m2:.0f} m2 is taken as outdoors, as at {where(outdoors)}. "
            "If that is a room, draw over its outer side in thick black."
        )
