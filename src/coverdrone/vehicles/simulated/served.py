"""What every simulated vehicle is, whichever autopilot flies its body."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from types import MappingProxyType
from typing import Any, NamedTuple

from coverdrone.core.drone import FlightDrone
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.rules import FIELD_EFFECTS
from coverdrone.core.world_settings import WorldSettings
from coverdrone.maps.plan import FloorPlan
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.vehicles.clock import Clock
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.simulated.radio import Radio
from coverdrone.vehicles.simulated.scene import Scene
from coverdrone.vehicles.wire import LOOPBACK, SocketWire, udp_wire
from coverdrone.world.faults import Fault

SENSOR_EFFECTS = tuple(name for name in FIELD_EFFECTS if name not in ("tilt", "people"))
"""The field rules' sensors and surfaces. A rigid body tilts by itself."""

_LINGER_S = 3  # for the other end to hear of the landing, and put its parameters back


class Setup(NamedTuple):
    """One flight of a simulated vehicle."""

    plan: FloorPlan
    drone: DroneFile
    seed: int
    fault: Fault = Fault()
    port: int = 0  # any that is free
    parameters: Mapping[str, Any] = MappingProxyType({})  # the autopilot's, from power-on
    effects: tuple[str, ...] = ()  # of the field rules

    def body_and_world(self) -> tuple[FlightDrone, WorldSettings]:
        """Under the effects. An error that the drone file changes keeps its value."""
        body = FlightDrone(**self.drone.model_dump(include=set(FlightDrone.model_fields)))
        settings = FlightSettings(drone=body).changed({"effects": self.effects})
        return settings.drone, settings.world


def checked_parameters(parameters: Mapping[str, Any]) -> dict[str, float]:
    """Those that MAVLink could carry."""
    for name, value in parameters.items():
        if not re.fullmatch(r"[A-Z0-9_]{1,16}", name):
            raise InputError(f"--param {name!r}: a name has up to 16 capitals, digits and underscores")
        if not (isinstance(value, int | float) and abs(value) < 1e9):
            raise InputError(f"--param {name}: {value!r} is not a value that it can have")
    return {name: float(value) for name, value in parameters.items()}


class ServedVehicle(ABC):
    """A vehicle on a loopback port. It is a clock too, so whatever sleeps on it runs in lockstep with it."""

    origin_deg: tuple[float, float] | None = None
    """The latitude and longitude that its autopilot must be given, if any."""

    def __init__(self, setup: Setup, build: Build, step_s: float) -> None:
        body, world = setup.body_and_world()
        self.scene = Scene(setup.plan, body, setup.fault, setup.seed, world, build, step_s)
        self.resources = ExitStack()
        """Closed with the vehicle."""
        wire = self.listen(setup.port)
        self.port: int = wire.socket.getsockname()[1]
        self.url = f"udpout:{LOOPBACK}:{self.port}"
        self.radio = Radio(wire, setup.seed)
        """To and from whoever flies it. Keep its `now_s` up to date, and `flush` it."""

    @property
    def lockstep_url(self) -> str:
        """For a flight that has it as its clock."""
        return self.url

    @property
    @abstractmethod
    def armed(self) -> bool: ...

    @abstractmethod
    def step(self) -> None:
        """Step the scene once or a few times, and pass on what has been said."""

    def listen(self, port: int = 0) -> SocketWire:
        """On a UDP port of loopback, until the vehicle is closed."""
        try:
            return self.resources.enter_context(closing(udp_wire(LOOPBACK, port, listens=True)))
        except OSError as error:
            raise InputError(f"port {port}: {error.strerror}") from None

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        """For the rest of a subclass's start, when no caller yet has the vehicle to close."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def now_s(self) -> float:
        return self.scene.time_s

    def sleep_until(self, moment_s: float) -> None:
        while self.now_s() < moment_s - self.scene.step_s / 2:
            self.step()

    def serve(self, clock: Clock, seconds: float = math.inf) -> None:
        """In step with another clock, until a flight has ended or the time is up."""
        start_s = clock.now_s() - self.now_s()
        end_s = self.now_s() + seconds
        while self.now_s() < end_s:
            clock.sleep_until(start_s + self.now_s())
            self.step()
            if self.scene.has_flown and not self.armed:
                end_s = min(end_s, self.now_s() + _LINGER_S)

    def outcome(self) -> dict[str, Any]:
        return self.scene.score() | {"landed": self.scene.has_flown and not (self.armed or self.scene.crash)}

    def close(self) -> None:
        self.resources.close()
