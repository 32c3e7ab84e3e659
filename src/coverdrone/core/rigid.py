"""Rigid motions of the plane. A point is a complex number, x + iy."""

import cmath
import math
from typing import Any, NamedTuple


class Rigid(NamedTuple):
    """A turn about the origin, and then a shift. As a pose, it takes the body's frame to the world's."""

    shift_m: complex = 0j
    turn: complex = 1 + 0j

    @classmethod
    def of_pose(cls, x_m: float, y_m: float, heading_deg: float) -> "Rigid":
        return cls(complex(x_m, y_m), cmath.rect(1, math.radians(heading_deg)))

    @classmethod
    def about(cls, pivot_m: complex, shift_m: complex, angle: float) -> "Rigid":
        turn = cmath.rect(1, angle)
        return cls(pivot_m * (1 - turn) + shift_m, turn)

    def __call__(self, points_m: Any) -> Any:
        return self.shift_m + self.turn * points_m

    def __matmul__(self, first: "Rigid") -> "Rigid":
        return Rigid(self(first.shift_m), self.turn * first.turn)

    @property
    def inverse(self) -> "Rigid":
        return Rigid(-self.shift_m / self.turn, 1 / self.turn)

    @property
    def angle(self) -> float:
        return cmath.phase(self.turn)

    @property
    def pose(self) -> tuple[float, float, float]:
        # Twice, since a tiny negative angle would otherwise round to 360.
        return float(self.shift_m.real), float(self.shift_m.imag), math.degrees(self.angle) % 360 % 360
