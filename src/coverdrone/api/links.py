"""How a flight reaches its vehicle."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from coverdrone.core.drone_file import DroneFile
from coverdrone.missions.endings import FlightResult
from coverdrone.missions.orders import Orders
from coverdrone.vehicles import clock
from coverdrone.vehicles.connect import connect, usual_altitude_m
from coverdrone.vehicles.sources.feed import RangeSource
from coverdrone.vehicles.vehicle import Vehicle

if TYPE_CHECKING:
    from coverdrone.vehicles.simulated.served import ServedVehicle


class Link:
    """To the vehicle at an address, or to a simulated one, which is then the clock. It may have to take `turns`."""

    def __init__(
        self,
        to: "str | ServedVehicle",
        drone: DroneFile,
        ranges: str | RangeSource | None,
        turns: AbstractContextManager[None] | None = None,
    ) -> None:
        self._url = to if isinstance(to, str) else to.lockstep_url
        self._simulated = None if isinstance(to, str) else to
        self._drone = drone
        self._ranges = ranges
        self._turns = turns or nullcontext()

    @contextmanager
    def connected(self) -> Iterator[Vehicle]:
        with (
            self._turns,
            connect(self._url, self._drone, self._simulated or clock.WallClock(), self._ranges) as vehicle,
        ):
            yield vehicle

    def orders(self, asked: Orders, **changes: Any) -> Orders:
        """What was not asked for is chosen to suit the vehicle."""
        usual = {
            "altitude_m": usual_altitude_m(self._url),
            "origin_deg": self._simulated and self._simulated.origin_deg,
            "range_delay_s": self._drone.wiring.range_delay_s,
        }
        return Orders.parse(usual | asked.model_dump(exclude_unset=True) | changes, "fly")

    def with_truth(self, result: FlightResult) -> FlightResult:
        return replace(result, vehicle=self._simulated.outcome()) if self._simulated else result
