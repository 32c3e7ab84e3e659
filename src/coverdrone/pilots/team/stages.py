"""Read the flight stages from Python, where a point is a complex number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverdrone.onboard.flight.settings import COURSES

Points = NDArray[np.complex128]

_DIRECTIONS = np.exp(2j * np.pi * np.arange(2 * COURSES) / COURSES)


def point_of(record: Any, prefix: str = "") -> complex:
    return complex(record[f"{prefix}x_m"], record[f"{prefix}y_m"])


def course_directions(stages: Any) -> Points:
    """Of a drone's options, which are counted from its present course."""
    course = stages["control"]["course"]
    return _DIRECTIONS[course : course + COURSES]
