"""The onboard computers of a batch of flying drones."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.jit import Records
from coverdrone.core.numeric import Float32s
from coverdrone.core.reading import LAND, RANGES_M, Setpoint
from coverdrone.core.units import CELL_M
from coverdrone.onboard.flight.command import command
from coverdrone.onboard.flight.control import CONTROL, control_params, slowness
from coverdrone.onboard.flight.estimation import build_estimator
from coverdrone.onboard.flight.evidence import EVIDENCE, transitions, window_side
from coverdrone.onboard.flight.features import feature_params, sums_side
from coverdrone.onboard.flight.fencing import fence_sides
from coverdrone.onboard.flight.glass import are_surely_open
from coverdrone.onboard.flight.health import HEALTH, why_set_aside
from coverdrone.onboard.flight.mapping import FREE, MAPPING, WALL, mapping_params, planned_footprint_m
from coverdrone.onboard.flight.mission import ENDINGS, MISSION, PHASES, mission_params
from coverdrone.onboard.flight.motion import MOTION, PLACE, motion_params
from coverdrone.onboard.flight.panes import build_panes, untrained_panes
from coverdrone.onboard.flight.perceive import perceive, restart
from coverdrone.onboard.flight.records import one_row
from coverdrone.onboard.flight.routes import HEAP_ENTRIES, PATH_CELLS, ROUTE
from coverdrone.onboard.flight.settings import COURSES, FlightSettings
from coverdrone.onboard.flight.shield import SECTOR, SECTORS, SHIELD, shield_params
from coverdrone.onboard.flight.sight import far_sight_m, sight_table
from coverdrone.onboard.flight.state import FlightState
from coverdrone.onboard.flight.terrain import terrain_params
from coverdrone.onboard.flight.travel import TRAVEL, travel_params
from coverdrone.onboard.flight.turning import TURNING, turning_params
from coverdrone.onboard.flight.watchdog import HITS_KEPT, WATCHDOG, watchdog_params
from coverdrone.onboard.flight.wedges import SPARE_CELLS
from coverdrone.onboard.keeper import MapKeeper

_STAGES = one_row(
    motion=MOTION,
    evidence=EVIDENCE,
    watchdog=WATCHDOG,
    place=PLACE,
    mapping=MAPPING,
    mission=MISSION,
    route=ROUTE,
    travel=TRAVEL,
    control=CONTROL,
    turning=TURNING,
    shield=SHIELD,
)
_HEADROOM_CELLS = 50  # that the map may widen by within one option


class KnownMap(NamedTuple):
    """Masks are indexed [y, x], in the frame of `pose`. What is neither free nor wall was never seen."""

    origin_m: tuple[float, float]
    free: NDArray[np.bool_]
    walls: NDArray[np.bool_]


def stage_params(settings: FlightSettings, sensors: Records, forget_visits: bool = False) -> Records:
    """What each stage is told of the drone. A drone that cannot be flown safely is refused."""
    drone, sight_m = settings.drone, far_sight_m(sensors)
    footprint_cells = round(planned_footprint_m(drone, sight_m) / CELL_M)
    return one_row(
        motion=motion_params(drone),
        window_side=window_side(sight_m),
        watchdog=watchdog_params(drone, sensors),
        mapping=mapping_params(drone, sensors, forget_visits),
        fence_radius_m=float(settings.fence.radius_m if settings.fence else 0),
        mission=mission_params(drone, settings.mission, footprint_cells),
        terrain=terrain_params(drone, footprint_cells),
        travel=travel_params(drone, slowness(drone)),
        features=feature_params(drone, footprint_cells),
        ego_maps=settings.ego_maps.as_record(),
        control=control_params(settings),
        turning=turning_params(drone, sensors),
        shield=shield_params(drone, settings.shield),
    )


class FlightComputer(MapKeeper):
    state: FlightState
    layers = ("maps", "crowding", "glass", "costs")

    def __init__(self, settings: FlightSettings, drones: int, *, forget_visits: bool = False) -> None:
        self.settings, sensors = settings, sight_table(settings.drone)
        params = stage_params(settings, sensors, forget_visits)
        self.window_side = int(params["window_side"][0])
        self.state = FlightState(
            params=params,
            fresh=one_row(stages=_STAGES, health=HEALTH),
            sensors=sensors,
            transitions=transitions(),
            fence_sides=fence_sides(settings.fence),
            options=np.arange(COURSES + 1, dtype=np.int64),
            panes=build_panes(untrained_panes(), drones),
            readings=np.zeros((drones, RANGES_M + len(sensors))),
            setpoints=np.zeros((drones, LAND + 1)),
            observations=np.zeros((drones, max(block.stop for block in settings.blocks().values())), np.float32),
            masks=np.ones((drones, COURSES + 1), np.bool_),
            stages=np.zeros(drones, _STAGES.dtype),
            estimator=build_estimator(settings.drone, drones),
            health=np.zeros((drones, len(sensors)), HEALTH.dtype),
            glass=np.zeros((drones, 0), np.int8),
            hits=np.zeros((drones, HITS_KEPT, 2)),
            evidence=np.zeros((drones, self.window_side**2), np.int8),
            maps=np.zeros((drones, 0), np.uint16),
            crowding=np.zeros((drones, 0), np.uint16),
            costs=np.zeros((drones, 0), np.int32),
            shunning=np.zeros((drones, 1), np.uint8),
            heaps=np.zeros((drones, HEAP_ENTRIES), np.int64),
            paths=np.zeros((drones, PATH_CELLS, 2), np.int32),
            usable=np.zeros((drones, len(sensors)), np.bool_),
            wedge_cells=np.zeros((drones, self.window_side**2 // 4 + SPARE_CELLS), np.uint32),
            sums=np.zeros((drones, *[sums_side(int(params["features"]["footprint_cells"][0]))] * 2), np.int32),
            sectors=np.zeros((drones, 3, 2 * SECTORS), SECTOR),
        )
        self.permitted = np.ones((drones, COURSES), np.bool_)
        """The courses that a job leaves open, counted from the present one."""
        super().__init__(_HEADROOM_CELLS, first_cells=self.window_side)

    @property
    def boxes(self) -> Records:
        return self.state.stages["mapping"]

    @property
    def layout(self) -> Records:
        return self.state.params["mapping"]

    def span_with(self, x_m: float, y_m: float) -> int:
        """The point is the odometry's, which drifts away from the map, so only its step is counted."""
        motion, place = self.state.stages[0]["motion"], self.state.stages[0]["place"]
        step_m = math.hypot(x_m - motion["odometry_x_m"], y_m - motion["odometry_y_m"]) * motion["started"]
        return super().span_with(place["x_m"], place["y_m"]) + int(step_m / CELL_M)

    def foresee_panes_with(self, weights: dict[str, Float32s]) -> None:
        """In place of the hand-written care at a pane's edge, if they have been trained enough."""
        self.state = self.state._replace(panes=build_panes(weights, len(self.permitted)))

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
        x_m, y_m, heading_deg = self.state.estimator.estimates[0][["x_m", "y_m", "heading_deg"]].item()
        return x_m, y_m, heading_deg

    @property
    def phase(self) -> str:
        return PHASES[int(self.state.stages["mission"]["phase"][0])]

    @property
    def ending(self) -> str:
        """Why it stopped exploring, or "" until then."""
        return ENDINGS[int(self.state.stages["mission"]["ending"][0])]

    def tell_time_left(self, seconds: float) -> None:
        """The battery's own word on how soon the drone must be down. The sooner of this and the endurance counts."""
        self.state.stages["mission"]["time_left_s"] = seconds

    def why_set_aside(self) -> list[str]:
        """For each sensor, or "" while it is trusted."""
        return [why_set_aside(health) for health in self.state.health[0]]

    def known_map(self) -> KnownMap:
        box = self.boxes[0]
        rows, columns = np.arange(box["south"], box["north"] + 1), np.arange(box["west"], box["east"] + 1)
        cells = rows[:, None] * self.layout["stride"] + columns
        flags = self.state.maps[0].take(cells, mode="wrap")
        # A distant cone draws its whole arc as wall, even across floor that a close look has found clear.
        is_ghost = (flags & WALL > 0) & are_surely_open(self.state.glass[0].take(cells, mode="wrap"))
        origin_m = float(columns[0] * CELL_M), float(rows[0] * CELL_M)
        return KnownMap(origin_m, (flags & FREE > 0) | is_ghost, (flags & WALL > 0) & ~is_ghost)
