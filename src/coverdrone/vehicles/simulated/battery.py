"""A battery that empties at an even rate while the motors run."""

_USUAL_ENDURANCE_S = 1200
_FULL_CELL_V, _EMPTY_CELL_V = 4.2, 3.4  # lithium, under load


class Battery:
    def __init__(self, endurance_s: float, cells: int = 4) -> None:
        """An endurance of 0 is none stated."""
        self.endurance_s = endurance_s or _USUAL_ENDURANCE_S
        self._cells = cells
        self.charge = 1.0

    @property
    def volts(self) -> float:
        return self._cells * (_EMPTY_CELL_V + self.charge * (_FULL_CELL_V - _EMPTY_CELL_V))

    def drain(self, seconds: float) -> None:
        self.charge = max(self.charge - seconds / self.endurance_s, 0)
