"""The flow sensor and the rangefinder that scales it. EKF2's flags claim a position long after either has failed."""

import math
from collections.abc import Iterator, Mapping

from coverdrone.vehicles.mavlink.codec import Message
from coverdrone.vehicles.mavlink.ranges import DOWN, vertical_metres
from coverdrone.vehicles.vehicle import Check, VehicleState, check

_LOST_S = 1.0  # PX4 coasts on its accelerometers for longer, and so can still brake
_BLIND_BELOW_M = 0.3  # so near to the floor, either may see nothing
_FLOW, _RANGE = "optical flow", "downward range"


class FloorSensors:
    def __init__(self, parameters: Mapping[str, float]) -> None:
        self._parameters = parameters
        self._sound_s = dict.fromkeys((_FLOW, _RANGE), -math.inf)

    def take(self, message: Message, now_s: float, state: VehicleState) -> None:
        match message.get_type():
            case "OPTICAL_FLOW_RAD":
                name = _FLOW
                sees = message.quality >= self._parameters.get("EKF2_OF_QMIN", 1)
            case "DISTANCE_SENSOR" if message.orientation == DOWN:
                name = _RANGE
                sees = math.isfinite(vertical_metres(message))
            case _:
                return
        height_m = state.height_m if math.isnan(state.down_m) else state.down_m
        if sees or not state.armed or state.on_ground or height_m < _BLIND_BELOW_M:
            self._sound_s[name] = now_s

    def lost(self, now_s: float) -> list[str]:
        """None is missed unless the position comes from the flow."""
        needed = self._sound_s if self._parameters.get("EKF2_OF_CTRL") else {}
        return [name for name, sound_s in needed.items() if now_s - sound_s > _LOST_S]

    def checks(self, now_s: float) -> Iterator[Check]:
        advice = "start its driver, or set EKF2_OF_CTRL to 0 if the position has another source"
        for name in self._sound_s if self._parameters.get("EKF2_OF_CTRL") else ():
            is_heard = name not in self.lost(now_s)
            yield check(name, is_heard, "heard" if is_heard else "not heard", advice)
