"""PX4's flight modes. A heartbeat holds the main mode in its third byte, and the sub-mode in its fourth."""

from enum import IntEnum


def _mode(main: int, sub: int = 0) -> int:
    return main << 16 | sub << 24


class Mode(IntEnum):
    MANUAL = _mode(1)
    ALTITUDE = _mode(2)
    POSITION = _mode(3)
    TAKEOFF = _mode(4, 2)
    HOLD = _mode(4, 3)
    MISSION = _mode(4, 4)
    RETURN = _mode(4, 5)
    LAND = _mode(4, 6)  # Descend, which lands without a position, calls itself this too
    ACRO = _mode(5)
    OFFBOARD = _mode(6)
    STABILIZED = _mode(7)
    TERMINATION = _mode(10)


def main_and_sub(mode: int) -> tuple[int, int]:
    return mode >> 16 & 0xFF, mode >> 24


def mode_name(mode: int) -> str:
    return next((each.name for each in Mode if each == mode), "mode {}.{}".format(*main_and_sub(mode)))
