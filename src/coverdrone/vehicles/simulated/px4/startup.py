"""What PX4 is told as it starts. Its own script would open UDP ports on every interface, so this one replaces it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.units import GRAVITY_MPS2
from coverdrone.vehicles.px4.checks import ACTUATOR_SET_1
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.wire import LOOPBACK

SCRIPT = "startup.sh"
STICK_CHANNELS = ("ROLL", "PITCH", "THROTTLE", "YAW", "FLTMODE")

_MOTOR_1 = 101  # an output's function
_SIMULATED_IMU = 1310988  # its device id
_BAUD = 921600
_MODULES = (
    "rc_update start",
    "manual_control start",
    "sensors start",
    "commander start",
    "ekf2 start",
    "control_allocator start",
    "mc_rate_control start",
    "mc_att_control start",
    "mc_hover_thrust_estimator start",
    "flight_mode_manager start",
    "mc_pos_control start",
    "land_detector start multicopter",
    "navigator start",
)


def airframe_parameters(build: Build, drone: DroneFile, step_s: float) -> dict[str, float]:
    """What an owner's set-up, calibration and tuning leave in a real autopilot, before our file is loaded."""
    values: dict[str, float] = {
        "MAV_TYPE": 2,
        "MAV_SYS_ID": drone.wiring.system_id or 1,
        "MAV_PROTO_VER": 2,
        "SYS_AUTOSTART": 4001,  # a generic quadrotor in X
        "CAL_ACC0_ID": _SIMULATED_IMU,
        "CAL_GYRO0_ID": _SIMULATED_IMU,
        "IMU_INTEG_RATE": round(1 / step_s),
        "CBRK_SUPPLY_CHK": 894281,  # there is no power rail to check
        "COM_CPU_MAX": -1,  # nor a processor
        "EKF2_MIN_RNG": build.half_height_m,
        "MPC_THR_HOVER": round(build.mass_kg * GRAVITY_MPS2 / (4 * build.most_thrust_n), 3),
        "RC_CHAN_CNT": len(STICK_CHANNELS),
        "COM_FLTMODE1": 1,  # the switch: Altitude, and at its other end Position
        "COM_FLTMODE6": 2,
        "CA_ROTOR_COUNT": 4,
        f"PWM_MAIN_FUNC{drone.wiring.servo_channel}": ACTUATOR_SET_1,
    }
    for axis in "ROLL", "PITCH":  # the default gains shake so light a body
        values |= {f"MC_{axis}RATE_P": 0.06, f"MC_{axis}RATE_I": 0.1, f"MC_{axis}RATE_D": 0.0012}
    for number, (forward_m, left_m, torque_m) in enumerate(build.rotors.tolist()):
        rotor = f"CA_ROTOR{number}"
        values |= {f"{rotor}_PX": forward_m, f"{rotor}_PY": -left_m, f"{rotor}_KM": -torque_m}
        values[f"PWM_MAIN_FUNC{number + 1}"] = _MOTOR_1 + number
    return values | {f"RC_MAP_{name}": number for number, name in enumerate(STICK_CHANNELS, 1)}


def write_script(program: Path, folder: Path, parameters: Mapping[str, float], port: int, links: Iterable[str]) -> None:
    """PX4 is to connect to that TCP port of loopback, and to speak MAVLink on those serial devices."""
    commands = [
        "param select parameters.bson",
        *(f"param set {name} {value:.10g} fail" for name, value in parameters.items()),
        "dataman start -r",
        f"simulator_mavlink start -t {LOOPBACK} {port}",
        *_MODULES,
        *(f"mavlink start -d {device} -b {_BAUD} -m custom -f" for device in links),
        "mavlink boot_complete",
        "pwm_out_sim start -m sim",  # last, since its first output is the sign that all is running
    ]
    lines = ["set -e"]
    for module, arguments in (command.split(" ", 1) for command in commands):
        client = folder / f"px4-{module}"  # under such a name, the program passes a command to the running one
        if not client.is_symlink():
            client.symlink_to(program)
        lines.append(f'./{client.name} --instance "$1" {arguments}')
    (folder / SCRIPT).write_text("\n".join(lines) + "\n", "utf-8")
