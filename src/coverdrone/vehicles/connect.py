"""Find the vehicle at an address. A new kind of vehicle is a module, and a line in one of these two tables."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from importlib.util import find_spec
from pkgutil import resolve_name

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.vehicles import wire
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.sources.feed import RangeSource, open_feed
from coverdrone.vehicles.vehicle import USUAL_ALTITUDE_M, Vehicle

_CRAZYFLIE = "coverdrone.vehicles.crazyflie.connect:connect_crazyflie"
BY_SCHEME = dict.fromkeys(("radio", "usb", "udp", "lockstep"), _CRAZYFLIE)
"""For `SCHEME://...`: what makes a context manager that gives the vehicle, from (address, drone, clock)."""

BY_AUTOPILOT = {
    "ARDUPILOTMEGA": "coverdrone.vehicles.ardupilot.copter:ArduPilot",
    "PX4": "coverdrone.vehicles.px4.copter:Px4",
}
"""Any other address is MAVLink's. For the MAV_AUTOPILOT in its heartbeat: a subclass of `Copter`."""

_CRAZYFLIE_ALTITUDE_M = 0.4  # under a table: from above, its edge wrecks the firmware's estimate of the height


def _opener(url: str) -> str | None:
    return BY_SCHEME.get(url.strip().partition("://")[0].lower())


def usual_altitude_m(url: str) -> float:
    return _CRAZYFLIE_ALTITUDE_M if _opener(url) == _CRAZYFLIE else USUAL_ALTITUDE_M


@contextmanager
def connect(url: str, drone: DroneFile, clock: Clock, ranges: str | RangeSource | None = None) -> Iterator[Vehicle]:
    """The sensors that `ranges` reports on are taken from there, and the rest from the vehicle."""
    opener = _opener(url)
    with (
        nullcontext() if ranges is None else open_feed(ranges, drone, clock) as feed,
        (resolve_name(opener) if opener else _over_mavlink)(url, drone, feed or clock) as vehicle,
    ):
        if feed:
            feed.hear = vehicle.hear_range
        yield vehicle


@contextmanager
def _over_mavlink(url: str, drone: DroneFile, clock: Clock) -> Iterator[Vehicle]:
    if not find_spec("pymavlink"):  # which the simulated vehicle's extra brings too
        require_extra("fly", "--connect")
    from coverdrone.vehicles.mavlink import link, ranges

    ranges.require_wiring(drone)
    with closing(wire.open_wire(url)) as opened:
        linked = link.Link(opened, clock)
        autopilot = linked.find_autopilot(drone.wiring.system_id)
        if autopilot not in BY_AUTOPILOT:
            raise InputError(f"the autopilot is {autopilot}, and coverdrone flies only {', '.join(BY_AUTOPILOT)}")
        yield resolve_name(BY_AUTOPILOT[autopilot])(linked, drone)
