"""The airframe in its building. The flight rules supply its sensors, their errors and its score."""

import cmath
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.drone_file import Wiring
from coverdrone.core.numeric import clamped
from coverdrone.core.reading import LAND, RANGES_M, SERVO_TARGET_DEG
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.units import CELL_M
from coverdrone.core.world_settings import WorldSettings
from coverdrone.evaluation.score import FINISH_COVERAGE
from coverdrone.maps.plan import FloorPlan
from coverdrone.vehicles.simulated.airframe import CEILING_M, Airframe, Build, Vector
from coverdrone.world.faults import Fault
from coverdrone.world.flight.floor import MarkedPlan
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.records import DISC
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import build_world, take_off

ON_THE_FLOOR_M = 0.01
_HARD_LANDING_MPS = 1.0  # twice ArduPilot's landing speed
_TOUCHING_M = 1e-3  # MuJoCo holds a body just off a wall
_GUST_PER_S = 3  # the acceleration that moves the held body at about the speed of the draught
_LEAST_UPRIGHTNESS = 0.1  # keeps a slant range finite as the body tumbles


class Estimate(NamedTuple):
    """Where the autopilot believes that it is, in its own drifting frame: east + north·i from its origin."""

    place: complex
    velocity: complex
    heading_rad: float


class Furniture(NamedTuple):
    """Something square and low, which only the downward range sees."""

    place: complex
    side_m: float
    height_m: float

    def is_under(self, place: complex) -> bool:
        apart = place - self.place
        return max(abs(apart.real), abs(apart.imag)) <= self.side_m / 2


class Scene:
    """Thrusts go in and sensors come out, for any firmware. `step_s` must divide a tick.

    Whoever flies it sets `exploring` while a pilot is in command: only then do time and coverage count.
    """

    def __init__(
        self,
        plan: FloorPlan,
        drone: FlightDrone,
        fault: Fault,
        seed: int,
        world: WorldSettings,
        build: Build,
        step_s: float,
    ) -> None:
        self._world = build_world([plan], [seed], drone, fault, 0, world)
        self._drone = drone
        if isinstance(plan, MarkedPlan):
            self._world.bodies[["start_x_m", "start_y_m", "start_heading_deg"]] = [plan.mark]
            self._world.bodies["has_mark"] = True
        take_off(self._world, 0, 0)
        # With no lag and no draught of their own, the rules' body goes wherever it is told that the airframe went.
        self._world.spec["lag_gain"] = self._world.spec["harsh_lag_gain"] = self._world.spec["draught_mps"] = 0
        self._body = body = self._world.bodies[0]
        body["odometry_turn_deg"] = 0  # the odometry starts with north known
        self._counted = complex(body["x_m"], body["y_m"])
        self._counted_rad = math.radians(body["heading_deg"])
        self.airframe = Airframe(plan.region, drone.radius_m, self._counted, self._counted_rad, build, step_s)
        self.step_s = step_s
        self.steps = 0
        self.servo_deg = self.servo_target_deg = float(SERVO_AHEAD_DEG)
        self.furniture: list[Furniture] = []
        self.on_tick: list[Callable[[], None]] = []
        self._others: list[Scene] = []
        self.exploring = self.has_flown = False
        self.crash = ""
        self._steps_a_tick = round(TICK_S / step_s)
        self._finish_s = math.inf
        self._random = np.random.default_rng(seed)
        self._gust_mps2 = self._odometry = self._flow_error_mps = 0j
        self._turn_rad = self._gyro_error_rps = 0.0
        self._count_tick()
        self.ranges_m()  # compiled now, rather than in the air

    @property
    def time_s(self) -> float:
        return self.steps * self.step_s

    def share_world(self, scenes: "Sequence[Scene]") -> None:
        """Fly on the first one's floor, with its surfaces and no people. The others are discs."""
        self._others = [scene for scene in scenes if scene is not self]
        discs = np.zeros((1, len(self._others)), DISC)
        discs["radius_m"] = self._drone.radius_m
        self._world = self._world._replace(floors=scenes[0]._world.floors, discs=discs)
        self._world.spec["person_speed_mps"] = self._world.sites["discs"] = 0

    def _others_aloft(self) -> list[complex]:
        """A drone on the floor is out of the way, whether it is this one or another."""
        frames = [scene.airframe for scene in self._others]
        return [frame.place for frame in frames if min(frame.height_m, self.airframe.height_m) > ON_THE_FLOOR_M]

    def _put_others(self) -> None:
        places = self._others_aloft()
        self._world.sites["discs"] = len(places)
        self._world.discs[["x_m", "y_m"]][0, : len(places)] = [(place.real, place.imag) for place in places]

    def estimate(self) -> Estimate:
        """The rules' odometry, for an autopilot with no estimator of its own."""
        turn = cmath.exp(1j * self._turn_rad)
        frame = self.airframe
        place = self._odometry + (frame.place - self._counted) * turn
        return Estimate(place, frame.velocity * turn, frame.heading_rad + self._turn_rad)

    def gyro_rps(self) -> Vector:
        """About forward, left and up, with the errors that turn the rules' odometry."""
        forward_rps, left_rps, up_rps = self.airframe.rates_rps
        return forward_rps, left_rps, up_rps + self._gyro_error_rps

    def flow_velocity(self) -> complex:
        """The level velocity as optical flow sees it, with the errors that shift the rules' odometry."""
        return self.airframe.velocity + self._flow_error_mps

    def flow_rps(self) -> tuple[float, float]:
        """How fast a downward camera seems to turn about forward and left: its rotation, and its travel ÷ its range."""
        frame = self.airframe
        forward_mps, left_mps, _ = frame.in_body_frame(self.flow_velocity(), frame.climb_mps)
        range_m = self.down_m()
        return frame.rates_rps[0] + left_mps / range_m, frame.rates_rps[1] - forward_mps / range_m

    def down_m(self) -> float:
        """From the body's centre along its own axis, to the floor or the furniture. It has no noise."""
        frame = self.airframe
        above_m = max(frame.height_m - self._surface_m(), 0) + frame.build.half_height_m
        return above_m / max(frame.uprightness, _LEAST_UPRIGHTNESS)

    def up_m(self) -> float:
        """Likewise, to the ceiling."""
        frame = self.airframe
        return (CEILING_M - frame.height_m - frame.build.half_height_m) / max(frame.uprightness, _LEAST_UPRIGHTNESS)

    def _surface_m(self) -> float:
        return max((each.height_m for each in self.furniture if each.is_under(self.airframe.place)), default=0.0)

    def ranges_m(self) -> list[float]:
        """A fresh draw from each of the drone's sensors: `inf` for clear and `nan` for invalid."""
        frame = self.airframe
        reading = np.zeros(RANGES_M + len(self._world.sensor_specs))
        self._put_body(frame.place, frame.heading_rad, frame.velocity, frame.rates_rps[2])
        self._body["servo_deg"] = self.servo_deg
        sense(self._world, 0, reading)
        return list(reading[RANGES_M:].tolist())

    def point_servo(self, pulse_us: float, wiring: Wiring) -> None:
        share = (pulse_us - wiring.servo_0_deg_us) / (wiring.servo_180_deg_us - wiring.servo_0_deg_us)
        self.servo_target_deg = 180 * min(max(share, 0), 1)

    def _put_body(self, place: complex, heading_rad: float, velocity: complex, yaw_rate_rps: float) -> None:
        body = self._body
        body["x_m"], body["y_m"] = place.real, place.imag
        body["heading_deg"] = math.degrees(heading_rad)
        body["east_mps"], body["north_mps"] = velocity.real, velocity.imag
        body["yaw_rate_dps"] = math.degrees(yaw_rate_rps)
        if self._others:
            self._put_others()

    def step(self, thrusts_n: Sequence[float]) -> None:
        """With a thrust for each of the build's `rotors`."""
        frame = self.airframe
        was_up = frame.height_m > ON_THE_FLOOR_M
        velocity, climb_mps = frame.velocity, frame.climb_mps
        frame.step(thrusts_n)
        if was_up:
            self.has_flown = True
            if frame.height_m <= ON_THE_FLOOR_M and math.hypot(abs(velocity), climb_mps) > _HARD_LANDING_MPS:
                self.crash = self.crash or "hit the floor"
        if self.servo_deg != self.servo_target_deg:
            self.servo_deg += clamped(self.servo_target_deg - self.servo_deg, self._drone.servo_rate_dps * self.step_s)
        self.steps += 1
        if self.steps % self._steps_a_tick == 0:
            self._count_tick()
            self._note_crash()
            self._draw_gust()
            for listener in self.on_tick:
                listener()

    def _draw_gust(self) -> None:
        kept = math.exp(-TICK_S / self._drone.draught_s)
        draw_mps2 = _GUST_PER_S * self._drone.draught_mps * complex(*self._random.normal(size=2))
        self._gust_mps2 = kept * self._gust_mps2 + math.sqrt(1 - kept**2) * draw_mps2
        self.airframe.blow(self._gust_mps2)

    def _count_tick(self) -> None:
        """Have the rules fly the tick that the airframe has just flown. What their odometry gets wrong comes next."""
        body = self._body
        frame = self.airframe
        velocity = (frame.place - self._counted) / TICK_S
        yaw_rate_rps = math.remainder(frame.heading_rad - self._counted_rad, math.tau) / TICK_S
        self._put_body(self._counted, self._counted_rad, velocity, yaw_rate_rps)
        ticks = body["tick"]
        body["landing_ticks"] = not self.exploring
        setpoint = np.zeros(LAND + 1)
        setpoint[SERVO_TARGET_DEG] = self.servo_deg
        apply_setpoint(self._world, 0, setpoint)
        body["tick"] = ticks + self.exploring  # as in the rules, the clock starts in the air
        odometry = complex(body["odometry_x_m"], body["odometry_y_m"])
        turn_rad = math.radians(body["odometry_turn_deg"])
        self._flow_error_mps = (odometry - self._odometry) * cmath.exp(-1j * turn_rad) / TICK_S - velocity
        self._gyro_error_rps = (turn_rad - self._turn_rad) / TICK_S
        self._counted, self._counted_rad = frame.place, frame.heading_rad
        self._odometry, self._turn_rad = odometry, turn_rad
        if self.coverage >= FINISH_COVERAGE:
            self._finish_s = min(self._finish_s, int(body["tick"]) * TICK_S)

    def _note_crash(self) -> None:
        height_m = self.airframe.height_m
        is_touching = self._body["closest_m"] < _TOUCHING_M
        gaps_m = [abs(place - self.airframe.place) - 2 * self._drone.radius_m for place in self._others_aloft()]
        causes = {
            "hit another drone": is_touching and min(gaps_m, default=math.inf) < _TOUCHING_M,
            "hit a wall": is_touching,
            "ran out of battery": self._body["crashed"],
            "hit the ceiling": height_m >= CEILING_M,
            "hit the furniture": height_m + ON_THE_FLOOR_M < self._surface_m(),
        }
        self.crash = self.crash or next((cause for cause, happened in causes.items() if happened), "")

    def true_errors(self) -> dict[str, float]:
        """This flight's draws: by what shares the gyro and the flow read high, the gyro's drift, the ranges' age."""
        body = self._body
        return {
            "gyro_scale": float(body["gyro_draw"] * self._drone.gyro_scale_error),
            "yaw_drift_dpm": float(body["drift_draw"] * self._drone.yaw_drift_dpm),
            "flow_scale": float(body["scale_draw"] * self._drone.odometry_scale_error),
            "range_age_s": float(body["range_age_s"]),
        }

    @property
    def coverage(self) -> float:
        return float(self._body["visited"] / self._world.plans[0]["goal_cells"])

    def score(self) -> dict[str, float | str | bool | None]:
        body = self._body
        finished = self._finish_s < math.inf and not self.crash
        return {
            "crash": self.crash or None,
            "coverage": self.coverage,
            "covered_m2": float(body["visited"] * CELL_M**2),
            "finished": finished,
            "pace": self._finish_s / (FINISH_COVERAGE * float(body["ideal_s"])) if finished else None,
            "seconds": round(int(body["tick"]) * TICK_S, 1),
            "closest_m": float(body["closest_m"]),
            "from_start_m": abs(self.airframe.place - complex(body["start_x_m"], body["start_y_m"])),
        }
