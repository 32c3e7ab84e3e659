"""A quadrotor as a MuJoCo rigid body: four rotors with lag, a floor, and the plan's walls. x is east, and z is up."""

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.units import CELL_M

STEP_S = 0.01
GRAVITY_MPS2 = 9.81
CEILING_M = 2.5

# About those of a 6-inch quadcopter.
MASS_KG = 0.8
INERTIA_KGM2 = 0.004, 0.004, 0.007
_MOTOR_LAG_S = 0.03
_MOST_THRUST_N = 6.0  # from each rotor
_ARM_M = 0.085  # along each axis
_TORQUE_M = 0.016  # of yaw, for each newton of thrust
_HALF_HEIGHT_M = 0.04
_ROTORS = np.array([(1, -1, 1), (-1, 1, 1), (1, 1, -1), (-1, -1, -1)]) * (_ARM_M, _ARM_M, _TORQUE_M)
"""Forward, left, and the yaw torque for each newton."""
_MIXER = np.linalg.inv([np.ones(4), _ROTORS[:, 1], -_ROTORS[:, 0], _ROTORS[:, 2]])


def _walls(free: NDArray[np.bool_]) -> str:
    """A box for each run, along a row, of the blocked cells that border free floor."""
    room = np.pad(free, 1)
    edges = np.diff(np.pad(ndimage.binary_dilation(room, np.ones((3, 3), bool)) & ~room, ((0, 0), (1, 1))).astype(int))
    return "".join(
        f'<geom type="box" pos="{((first + end) / 2 - 1) * CELL_M} {(row - 0.5) * CELL_M} {CEILING_M / 2}" '
        f'size="{(end - first) / 2 * CELL_M} {CELL_M / 2} {CEILING_M / 2}"/>'
        for (row, first), (_, end) in zip(np.argwhere(edges > 0), np.argwhere(edges < 0), strict=True)
    )


def _describe(free: NDArray[np.bool_], radius_m: float, place: complex, heading_deg: float) -> str:
    sites = "".join(f'<site name="r{n}" pos="{x} {y} 0"/>' for n, (x, y, _) in enumerate(_ROTORS))
    motors = "".join(
        f'<general site="r{n}" gear="0 0 1 0 0 {torque}" dyntype="filterexact" dynprm="{_MOTOR_LAG_S}" '
        f'ctrlrange="0 {_MOST_THRUST_N}"/>'
        for n, torque in enumerate(_ROTORS[:, 2])
    )
    return f"""<mujoco>
      <option timestep="{STEP_S}" gravity="0 0 {-GRAVITY_MPS2}" density="1.2" integrator="implicitfast"/>
      <worldbody><geom type="plane" size="0 0 1"/>{_walls(free)}
        <body pos="{place.real} {place.imag} {_HALF_HEIGHT_M}" euler="0 0 {heading_deg}"><freejoint/>
          <inertial pos="0 0 0" mass="{MASS_KG}" diaginertia="{" ".join(map(str, INERTIA_KGM2))}"/>
          <geom type="cylinder" size="{radius_m} {_HALF_HEIGHT_M}"/>{sites}
        </body></worldbody><actuator>{motors}</actuator></mujoco>"""


class Airframe:
    """Level vectors are complex numbers, east + north·i."""

    def __init__(self, free: NDArray[np.bool_], radius_m: float, place: complex, heading_deg: float) -> None:
        self._model = mujoco.MjModel.from_xml_string(_describe(free, radius_m, place, heading_deg))
        self._data: Any = mujoco.MjData(self._model)
        self._read()

    def _read(self) -> None:
        x_m, y_m, z_m, w, x, y, z = self._data.qpos.tolist()
        east_mps, north_mps, self.climb_mps, *self.rates_rps = self._data.qvel.tolist()
        self.place = complex(x_m, y_m)
        self.velocity = complex(east_mps, north_mps)
        self.height_m = z_m - _HALF_HEIGHT_M
        self.roll_rad = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))  # left side up
        self.pitch_rad = math.asin(max(min(2 * (w * y - z * x), 1), -1))  # nose down
        self.heading_rad = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    def step(self, wrench: tuple[float, float, float, float], gust_mps2: complex) -> None:
        """`wrench` is the thrust, and the torques about forward, left and up, that the rotors are asked for."""
        self._data.ctrl = _MIXER @ wrench
        self._data.xfrc_applied[1, :2] = MASS_KG * gust_mps2.real, MASS_KG * gust_mps2.imag
        mujoco.mj_step(self._model, self._data)
        self._read()
