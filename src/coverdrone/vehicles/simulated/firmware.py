"""A user's own build of a real firmware flies the body. A new firmware is a module, and a line in this table."""

import ctypes
import mmap
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name

from coverdrone.core.errors import InputError
from coverdrone.vehicles.simulated.imitation.vehicle import ImitatedArduPilot
from coverdrone.vehicles.simulated.served import SENSOR_EFFECTS, ServedVehicle, Setup

FIRMWARES: dict[bytes, str] = {
    b"ArduCopter": "coverdrone.vehicles.simulated.ardupilot:ArduPilotSitl",
    b"SensorImplementation_sitl": "coverdrone.vehicles.simulated.crazyflie:CrazyflieFirmware",
    b"PX4 server": "coverdrone.vehicles.simulated.px4.sitl:Px4Sitl",
}
"""For words that only its program holds: a subclass of `ServedVehicle`, which is made from (program, setup)."""

_PR_SET_PDEATHSIG = 1


def open_simulated(setup: Setup, firmware: str | Path | None = None) -> ServedVehicle:
    """The imitation of ArduPilot, or else that program, among the field rules' sensors and surfaces."""
    if firmware is None:
        return ImitatedArduPilot(setup)
    program = Path(firmware).expanduser().resolve()
    vehicle: ServedVehicle = resolve_name(_recognised(program))(program, setup._replace(effects=SENSOR_EFFECTS))
    return vehicle


def _recognised(program: Path) -> str:
    """By its contents, so that no other program is ever run."""
    if not (program.is_file() and program.stat().st_size and os.access(program, os.R_OK | os.X_OK)):
        raise InputError(f"--firmware {program}: not a program that can be run; give the simulator's binary")
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        for words, vehicle in FIRMWARES.items():
            if contents.find(words) >= 0:
                return vehicle
    raise InputError(f"--firmware {program}: not a simulator build of ArduCopter, PX4 or the Crazyflie")


class FirmwareProcess:
    """The program, at work in a `folder` of its own. Ctrl-C does not reach it, since the drone must still land."""

    def __init__(self, program: Path) -> None:
        self._program = program
        self._folder = tempfile.TemporaryDirectory(prefix="coverdrone-")
        self.folder = Path(self._folder.name)
        self.output = self.folder / "output.txt"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, arguments: Sequence[object], environment: Mapping[str, str] | None = None) -> None:
        try:
            with self.output.open("wb") as output:
                self._process = subprocess.Popen(
                    [self._program, *map(str, arguments)],
                    cwd=self.folder,
                    env={**os.environ, **(environment or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    preexec_fn=_die_with_parent if sys.platform == "linux" else None,
                )
        except OSError as error:
            raise InputError(f"--firmware {self._program}: {error.strerror}") from None

    def failure(self, what: str) -> InputError:
        """To raise when it has done `what`, such as "stopped answering"."""
        last_lines = self.output.read_text(errors="replace").strip().splitlines()[-1:]
        return InputError("; it last said: ".join([f"--firmware {self._program} {what}", *last_lines]))

    def require_running(self) -> None:
        if self._process and self._process.poll() is not None:
            raise self.failure(f"exited with status {self._process.returncode}")

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        self._folder.cleanup()


def _die_with_parent() -> None:
    """In lockstep it would wait for ever for a step that never comes."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
