"""The onboard computers of a batch of flying drones."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.reading import LAND, RANGES_M, Setpoint
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.controller import command, perceive, restart
from coverdrone.onboard.flight.evidence import FINE_M
from coverdrone.onboard.flight.features import sums_side
from coverdrone.onboard.flight.health import is_working
from coverdrone.onboard.flight.memory import FREE, WALL
from coverdrone.onboard.flight.route import PATH_CELLS
from coverdrone.onboard.flight.settings import COURSES, FlightSettings
from coverdrone.onboard.flight.shield import LIMIT_MPS, SECTORS
from coverdrone.onboard.flight.state import DRONE, HEALTH, FlightState
from coverdrone.onboard.keeper import MapKeeper

_FARTHEST_USEFUL_M = 1.25  # any further, and a cone is too wide to say where it hit


class KnownMap(NamedTuple):
    """Masks are indexed [y, x], in the frame of `pose`. What is neither free nor wall was never seen."""

    origin_m: tuple[float, float]
    free: NDArray[np.bool_]
    walls: NDArray[np.bool_]


class FlightComputer(MapKeeper):
    state: FlightState
    layers = ("maps", "crowding", "costs")

    def __init__(self, settings: FlightSettings, drones: int, *, forget_visits: bool = False) -> None:
        self.settings, drone = settings, settings.drone
        sight_m = min(drone.tof_reach_m, _FARTHEST_USEFUL_M)
        window_side = 1 << int(2 * (drone.tof_mount_m + 1.1 * sight_m) / FINE_M + 4).bit_length()
        # A pilot that counted on covering all that it can see would find no edge to follow.
        footprint_m = max(min(drone.footprint_m, drone.tof_mount_m + sight_m - 0.3), drone.radius_m + CELL_M)
        footprint_cells, half_cone = round(footprint_m / CELL_M), math.radians(drone.tof_cone_deg / 2)
        params = drone.as_record(
            **settings.shield.model_dump(),
            stride=0,
            footprint_m=footprint_m,
            sight_m=float(sight_m),
            window_side=window_side,
            footprint_cells=footprint_cells,
            goal_cells=min(max(footprint_cells - 2, 1), 3),  # any wider could reach through a thin wall
            cone_cos=math.cos(half_cone),
            cone_sin=math.sin(half_cone),
            first_look_s=2 * drone.lag_s + 360 / drone.yaw_rate_dps,
            slowness=max(1.0, 0.5 / drone.speed_mps, drone.lag_s / 0.5),
            decision_ticks=settings.decision_ticks,
            patience_ticks=settings.patience_ticks,
            forget_visits=forget_visits,
        )
        self.state = FlightState(
            params=params,
            tof_angles_deg=np.array(drone.tof_angles_deg),
            options=np.arange(COURSES + 1, dtype=np.int64),
            drones=np.zeros(drones, DRONE),
            health=np.zeros((drones, len(drone.sensor_names)), HEALTH),
            evidence=np.zeros((drones, window_side**2), np.int8),
            maps=np.zeros((drones, 0), np.uint8),
            crowding=np.zeros((drones, 0), np.uint16),
            costs=np.zeros((drones, 0), np.uint16),
            queues=np.zeros((drones, 0), np.int64),
            paths=np.zeros((drones, PATH_CELLS, 2), np.int32),
            cone_cells=np.zeros((drones, window_side**2 // 4), np.uint32),
            sums=np.zeros((drones, *[sums_side(footprint_cells)] * 2), np.int32),
            nearest=np.zeros((drones, SECTORS, LIMIT_MPS + 1)),
            readings=np.zeros((drones, RANGES_M + len(drone.sensor_names))),
            setpoints=np.zeros((drones, LAND + 1)),
            observations=np.zeros((drones, settings.blocks()["motion"].stop), np.float32),
            masks=np.ones((drones, COURSES + 1), np.bool_),
        )
        super().__init__(headroom_cells=50, first_cells=window_side)

    def _readdress(self, drone: Any, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> None:
        """Paths are kept as columns and rows, which do not move."""

    def restart(self, i: int) -> None:
        restart(self.state, i)

    def perceive(self, i: int) -> bool:
        return perceive(self.state, i)

    def command(self, i: int, option: int) -> Setpoint:
        command(self.state, i, option)
        forward_mps, left_mps, yaw_rate_dps, servo_deg, land = self.state.setpoints[i].tolist()
        return Setpoint(forward_mps, left_mps, yaw_rate_dps, servo_deg, bool(land))

    # What a flight may ask of a computer that flies one drone.

    @property
    def pose(self) -> tuple[float, float, float]:
        """The best estimate of x_m, y_m and heading_deg."""
        x_m, y_m, heading_deg = self.state.drones[0][["x_m", "y_m", "heading_deg"]].item()
        return x_m, y_m, heading_deg

    @property
    def phase(self) -> str:
        return ("exploring", "going home", "settling", "landing")[int(self.state.drones["phase"][0])]

    @property
    def ending(self) -> str:
        """Why it stopped exploring, or "" until then."""
        return ("", "done", "battery", "sensors", "no way home", "pilot")[int(self.state.drones["ending"][0])]

    def tell_time_left(self, seconds: float) -> None:
        """The battery's own word on how soon the drone must be down. The sooner of this and the endurance counts."""
        if seconds < self.state.drones["time_left_s"][0] - 3:
            self.state.drones["battery_check_s"] = 0
        self.state.drones["time_left_s"] = seconds

    def why_set_aside(self) -> list[str]:
        """For each sensor, or "" while it is trusted."""
        return [_why_set_aside(health) for health in self.state.health[0]]

    def known_map(self) -> KnownMap:
        box = self.state.drones[0]
        rows, columns = np.arange(box["south"], box["north"] + 1), np.arange(box["west"], box["east"] + 1)
        flags = self.state.maps[0].take(rows[:, None] * self.state.params["stride"] + columns, mode="wrap")
        return KnownMap((float(columns[0] * CELL_M), float(rows[0] * CELL_M)), flags & FREE > 0, flags & WALL > 0)


def _why_set_aside(health: Any) -> str:
    if is_working(health):
        return ""
    if health["silent_ticks"] > health["repeats"] and (health["trusted"] or health["silent_ticks"] > 1):
        return "no valid readings"
    return "frozen" if health["trusted"] else "contradicted the other sensors"
