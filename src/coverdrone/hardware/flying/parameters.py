"""The autopilot's parameters. Asking for them again and again also times the link."""

import math
from collections import deque
from statistics import median

from coverdrone.hardware.link.codec import Message, mavlink
from coverdrone.hardware.link.link import Link

# The names in Copter 4.5, and what later releases call them, with the factor back to the old unit.
_RENAMED = {
    "MAV_GCS_SYSID": ("SYSID_MYGCS", 1),
    "PSC_NE_JERK": ("PSC_JERK_XY", 1),
    "WP_ACC": ("WPNAV_ACCEL", 100),
    "ATC_RATE_WPY_MAX": ("ATC_SLEW_YAW", 100),
}
_PATIENCE_S = 1.0  # an answer names no request, so two for one name must not be in the air at once


class Parameters:
    def __init__(self, link: Link, names: list[str]) -> None:
        self._link = link
        self._asked_s = dict.fromkeys([*names, *_RENAMED], -math.inf)
        self._awaited: set[str] = set()
        self._round_trips_s: deque[float] = deque(maxlen=5)
        self.values: dict[str, float] = {}
        self.names: dict[str, str] = {}
        """What this autopilot calls each of the `values`."""

    @property
    def round_trip_s(self) -> float:
        return median(self._round_trips_s or [0.0])

    @property
    def slowest_round_trip_s(self) -> float:
        return max(self._round_trips_s, default=0.0)

    def unread(self) -> list[str]:
        return [name for name in self._asked_s if _RENAMED.get(name, (name, 1))[0] not in self.values]

    def ask(self, names: list[str], most: int) -> None:
        """For those that have waited longest. ArduPilot queues only a few requests."""
        link, now_s = self._link, self._link.clock.now_s()
        for name in sorted(names, key=self._asked_s.__getitem__)[:most]:
            if now_s - self._asked_s[name] >= _PATIENCE_S:
                self._asked_s[name] = now_s
                self._awaited.add(name)
                link.send.param_request_read_send(link.system, link.component, name.encode(), -1)

    def ping(self) -> None:
        self.ask(list(self.names.values()), most=1)

    def set(self, name: str, value: float) -> None:
        link = self._link
        self._awaited.discard(name)
        link.send.param_set_send(link.system, link.component, name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32)

    def take(self, message: Message, now_s: float) -> None:
        if message.get_type() != "PARAM_VALUE" or message.get_srcComponent() != self._link.component:
            return
        if (said := message.param_id) in self._asked_s and math.isfinite(message.param_value):
            name, factor = _RENAMED.get(said, (said, 1))
            self.values[name], self.names[name] = round(message.param_value * factor, 5), said
            if said in self._awaited:
                self._awaited.remove(said)
                self._round_trips_s.append(now_s - self._asked_s[said])
