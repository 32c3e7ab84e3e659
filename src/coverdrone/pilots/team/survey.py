"""What a job's sorties have found and covered so far."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.numeric import Mask
from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Frame


@dataclass(frozen=True, eq=False)
class Survey:
    """Masks are indexed [y, x] from the corner that `frame` places. With a plan, they have its frame and its shape."""

    frame: Frame
    floor: Mask  # by the plan and the sensors together, and the sensors have the last word
    walls: Mask  # obstacles that the sensors have found, whether or not the plan has them
    glass: Mask
    seen: Mask  # the sensors have found it to be floor or wall
    covered: Mask
    is_done: bool  # the last sortie found nothing more that was worth a flight
    memory: dict[str, NDArray[np.integer]] = field(default_factory=dict)  # for the next sortie's pilots alone

    @property
    def covered_m2(self) -> float:
        return int(np.count_nonzero(self.covered)) * CELL_M**2
