"""The addresses of a Crazyflie."""

import re
from contextlib import AbstractContextManager

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.crazyflie.telemetry import sensor_names
from coverdrone.vehicles.crazyflie.wire import LockstepWire, RelayWire
from coverdrone.vehicles.vehicle import Vehicle

LOCKSTEP = "lockstep"
"""The scheme of a simulated Crazyflie that is also the clock."""

_HIGHEST_PORT = 65535
_FORMS = {  # cflib takes a rate that it does not know for 2M, without a word
    "radio": (
        r"\w+/(?:\d\d?|1[01]\d|12[0-5])(?:/(?:250K|1M|2M)(?:/[0-9A-Fa-f]{1,10})?)?/?(?:\?rate_limit=\d+)?",
        "the radio, a channel up to 125, a rate of 250K, 1M or 2M and an address, as in radio://0/80/2M/E7E7E7E7E7",
    ),
    "usb": (r"\d+", "usb://0"),
    "udp": (r"[\w.-]+:(?P<port>\d+)", "udp://HOST:PORT for a simulated Crazyflie, or udp:HOST:PORT for MAVLink"),
    LOCKSTEP: (r"127\.0\.0\.1:(?P<port>\d+)", "--lockstep MAP instead"),
}


def connect_crazyflie(url: str, drone: DroneFile, clock: Clock) -> AbstractContextManager[Vehicle]:
    require_extra("crazyflie", "a Crazyflie")
    from coverdrone.vehicles.crazyflie.vehicle import open_crazyflie

    sensor_names(drone)  # which refuses another drone before any radio is opened
    scheme, _, rest = url.strip().partition("://")
    scheme = scheme.lower()
    form, example = _FORMS[scheme]
    found = re.fullmatch(form, rest)
    if not found or int(found.groupdict().get("port", 0)) > _HIGHEST_PORT:
        raise InputError(f"--connect {url}: write {example}")
    url = f"{scheme}://{rest}"
    return open_crazyflie(url, LockstepWire(url, clock) if scheme == LOCKSTEP else RelayWire(url), drone, clock)
