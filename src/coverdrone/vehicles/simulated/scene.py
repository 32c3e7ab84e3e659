"""The airframe in its building. The flight rules supply its sensors, its odometry and its score."""

import cmath
import math

import numpy as np

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.reading import LAND, RANGES_M, SERVO_TARGET_DEG
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.score import FINISH_COVERAGE
from coverdrone.maps.plan import FloorPlan
from coverdrone.vehicles.simulated.airframe import CEILING_M, STEP_S, Airframe
from coverdrone.vehicles.simulated.control import Estimate, clamped
from coverdrone.world.flight.faults import Fault
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import build_world, take_off

ON_THE_FLOOR_M = 0.01
_STEPS_A_TICK = round(TICK_S / STEP_S)
_HARD_LANDING_MPS = 1.0  # twice ArduPilot's landing speed
_TOUCHING_M = 1e-3  # MuJoCo holds a body just off a wall
_GUST_PER_S = 3  # the acceleration that moves the held body at about the speed of the draught


class Scene:
    def __init__(self, plan: FloorPlan, drone: FlightDrone, fault: Fault, seed: int) -> None:
        self._world = build_world([plan], [seed], drone, fault, 0)
        self._drone = drone
        take_off(self._world, 0, 0)
        # With no lag and no draught of their own, the rules' body goes wherever it is told that the airframe went.
        self._world.spec["lag_gain"] = self._world.spec["harsh_lag_gain"] = self._world.spec["draught_mps"] = 0
        self._body = body = self._world.bodies[0]
        body["odometry_turn_deg"] = 0  # a compass finds north
        self.airframe = Airframe(plan.region, drone.radius_m, complex(body["x_m"], body["y_m"]), body["heading_deg"])
        self.servo_deg = self.servo_target_deg = float(SERVO_AHEAD_DEG)
        self.exploring = False
        self.crash = ""
        self._finish_s = math.inf
        self._random = np.random.default_rng(seed)
        self._gust_mps2 = 0j
        self._steps = 0
        self._count_tick()
        self.ranges_m()  # compiled now, rather than in the air

    def estimate(self) -> Estimate:
        turn = cmath.exp(1j * self._turn_rad)
        frame = self.airframe
        place = self._odometry + (frame.place - self._counted) * turn
        return Estimate(place, frame.velocity * turn, frame.heading_rad + self._turn_rad)

    def ranges_m(self) -> list[float]:
        body = self._body
        frame = self.airframe
        reading = np.zeros(RANGES_M + len(self._drone.sensor_names))
        body["x_m"] = frame.place.real
        body["y_m"] = frame.place.imag
        body["servo_deg"] = self.servo_deg
        body["heading_deg"] = math.degrees(frame.heading_rad)
        sense(self._world, 0, reading)
        return list(reading[RANGES_M:].tolist())

    def step(self, wrench: tuple[float, float, float, float]) -> None:
        frame = self.airframe
        was_up = self.airframe.height_m > ON_THE_FLOOR_M
        speed_mps = math.hypot(abs(frame.velocity), frame.climb_mps)
        frame.step(wrench, self._gust_mps2)
        self.servo_deg += clamped(self.servo_target_deg - self.servo_deg, self._drone.servo_rate_dps * STEP_S)
        if was_up and frame.height_m <= ON_THE_FLOOR_M and speed_mps > _HARD_LANDING_MPS:
            self.crash = self.crash or "hit the floor"
        if frame.height_m >= CEILING_M:
            self.crash = self.crash or "hit the ceiling"
        self._steps += 1
        if self._steps % _STEPS_A_TICK == 0:
            self._count_tick()
            kept = math.exp(-TICK_S / self._drone.draught_s)
            gust_mps2 = _GUST_PER_S * self._drone.draught_mps
            draw = complex(*self._random.normal(size=2))
            self._gust_mps2 = kept * self._gust_mps2 + gust_mps2 * math.sqrt(1 - kept**2) * draw

    def _count_tick(self) -> None:
        body = self._body
        place = self.airframe.place
        ticks = self._body["tick"]
        last = self._counted if self._steps else place
        body["x_m"] = last.real
        body["y_m"] = last.imag
        body["landing_ticks"] = not self.exploring
        body["east_mps"], body["north_mps"] = (place - last).real / TICK_S, (place - last).imag / TICK_S
        setpoint = np.zeros(LAND + 1)
        setpoint[SERVO_TARGET_DEG] = self.servo_deg
        apply_setpoint(self._world, 0, setpoint)
        body["tick"] = ticks + self.exploring  # as in the rules, the clock starts in the air
        self._counted: complex = place
        self._odometry = complex(body["odometry_x_m"], body["odometry_y_m"])
        self._turn_rad = math.radians(body["odometry_turn_deg"])
        if body["crashed"] or body["closest_m"] < _TOUCHING_M:
            self.crash = self.crash or ("hit a wall" if body["closest_m"] < _TOUCHING_M else "ran out of battery")
        if self.coverage >= FINISH_COVERAGE:
            self._finish_s = min(self._finish_s, int(body["tick"]) * TICK_S)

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
