"""A quadrotor as a MuJoCo rigid body: four rotors with lag, a floor, and the plan's walls.

The world's axes are east, north and up, and the body's are forward, left and up.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.numeric import EIGHT_CONNECTED
from coverdrone.core.units import CELL_M, GRAVITY_MPS2

CEILING_M = 2.5

Vector = tuple[float, float, float]


class Build(NamedTuple):
    """A quadrotor in X. The defaults are about those of a 6-inch one."""

    mass_kg: float = 0.8
    inertia_kgm2: Vector = (0.004, 0.004, 0.007)
    arm_m: float = 0.085  # along each axis
    most_thrust_n: float = 6.0  # from each rotor
    torque_m: float = 0.016  # of yaw, for each newton of thrust
    motor_lag_s: float = 0.03
    half_height_m: float = 0.04

    @property
    def rotors(self) -> NDArray[np.float64]:
        """Forward, left, and the yaw torque for each newton, in ArduPilot's and PX4's order.

        Front right and back left spin anticlockwise, and so turn the body clockwise. Then front left and back right.
        """
        signs = np.array([(1, -1, -1), (-1, 1, -1), (1, 1, 1), (-1, -1, 1)], float)
        rotors: NDArray[np.float64] = signs * (self.arm_m, self.arm_m, self.torque_m)
        return rotors


def _walls(free: NDArray[np.bool_]) -> str:
    """A box for each run, along a row, of the blocked cells that border free floor."""
    room = np.pad(free, 1)
    edges = np.diff(np.pad(ndimage.binary_dilation(room, EIGHT_CONNECTED) & ~room, ((0, 0), (1, 1))).astype(int))
    return "".join(
        f'<geom type="box" pos="{((first + end) / 2 - 1) * CELL_M} {(row - 0.5) * CELL_M} {CEILING_M / 2}" '
        f'size="{(end - first) / 2 * CELL_M} {CELL_M / 2} {CEILING_M / 2}"/>'
        for (row, first), (_, end) in zip(np.argwhere(edges > 0), np.argwhere(edges < 0), strict=True)
    )


def _describe(free: NDArray[np.bool_], radius_m: float, build: Build, step_s: float) -> str:
    sites = "".join(f'<site name="r{n}" pos="{x} {y} 0"/>' for n, (x, y, _) in enumerate(build.rotors))
    motors = "".join(
        f'<general site="r{n}" gear="0 0 1 0 0 {torque}" dyntype="filterexact" dynprm="{build.motor_lag_s}" '
        f'ctrlrange="0 {build.most_thrust_n}"/>'
        for n, torque in enumerate(build.rotors[:, 2])
    )
    return f"""<mujoco>
      <option timestep="{step_s}" gravity="0 0 {-GRAVITY_MPS2}" density="1.2" integrator="implicitfast"/>
      <worldbody><geom type="plane" size="0 0 1"/>{_walls(free)}
        <body><freejoint/>
          <inertial pos="0 0 0" mass="{build.mass_kg}" diaginertia="{" ".join(map(str, build.inertia_kgm2))}"/>
          <geom type="cylinder" size="{radius_m} {build.half_height_m}"/><site name="imu"/>{sites}
        </body></worldbody>
      <actuator>{motors}</actuator><sensor><accelerometer site="imu"/></sensor></mujoco>"""


class Airframe:
    """Level vectors are complex numbers, east + north·i. The height is that of its underside."""

    def __init__(
        self, free: NDArray[np.bool_], radius_m: float, place: complex, heading_rad: float, build: Build, step_s: float
    ) -> None:
        self.build = build
        self._model = mujoco.MjModel.from_xml_string(_describe(free, radius_m, build, step_s))
        self._data: Any = mujoco.MjData(self._model)
        # Views, since looking one up costs about as much as a step.
        self._pose = self._data.qpos
        self._twist = self._data.qvel
        self._thrusts_n = self._data.ctrl
        self._accelerometer = self._data.sensordata
        self._pose[:3] = place.real, place.imag, build.half_height_m
        self._pose[3:] = math.cos(heading_rad / 2), 0, 0, math.sin(heading_rad / 2)
        self._accelerometer[2] = GRAVITY_MPS2
        self._read()

    def _read(self) -> None:
        x_m, y_m, z_m, *self.quaternion = self._pose.tolist()  # w, x, y, z: from the body to the world
        east_mps, north_mps, self.climb_mps, *self.rates_rps = self._twist.tolist()
        self.place = complex(x_m, y_m)
        self.velocity = complex(east_mps, north_mps)
        self.height_m: float = z_m - self.build.half_height_m

    @property
    def specific_force_mps2(self) -> list[float]:
        """What an accelerometer reads: 9.81 upward at rest."""
        return list(self._accelerometer.tolist())

    @property
    def roll_rad(self) -> float:
        """Left side up."""
        w, x, y, z = self.quaternion
        return math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))

    @property
    def pitch_rad(self) -> float:
        """Nose down."""
        w, x, y, z = self.quaternion
        return math.asin(max(min(2 * (w * y - z * x), 1), -1))

    @property
    def heading_rad(self) -> float:
        """Anticlockwise from east."""
        w, x, y, z = self.quaternion
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    @property
    def uprightness(self) -> float:
        """The cosine of its tilt."""
        _, x, y, _ = self.quaternion
        return float(1 - 2 * (x * x + y * y))

    def in_body_frame(self, level: complex, up: float) -> list[float]:
        """A vector of the world, as forward, left and up."""
        w, x, y, z = self.quaternion
        turned = np.empty(3)
        mujoco.mju_rotVecQuat(turned, np.array([level.real, level.imag, up]), np.array([w, -x, -y, -z]))
        return list(turned.tolist())

    def blow(self, gust_mps2: complex) -> None:
        """Until the next call."""
        force_n = self.build.mass_kg * gust_mps2
        self._data.xfrc_applied[1, :2] = force_n.real, force_n.imag

    def step(self, thrusts_n: Sequence[float]) -> None:
        """With what each of the build's `rotors` is asked for."""
        self._thrusts_n[:] = thrusts_n
        mujoco.mj_step(self._model, self._data)
        self._read()
