"""Calibrate a drone: its range sensors from the bench, and the rest from a flight."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.calibration.fit import Fit
    from coverdrone.calibration.flight_fit import FlightFit
    from coverdrone.core.drone_file import DroneFile
    from coverdrone.vehicles.sources.feed import RangeSource

_MOST_SECONDS = 3600


def _ask_at_the_terminal(question: str) -> str:
    """`input` would put the question on standard output."""
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()


def calibrate(
    log: str | Path,
    *,
    out: str | Path | None = None,
    drone: str | Path | None = None,
    unit: Literal["mm", "cm", "m"] | None = None,
    sensor: str | None = None,
    connect: str | None = None,
    ranges: "str | RangeSource | None" = None,
    seconds: float = 10,
    overwrite: bool = False,
    ask: Callable[[str], str] = _ask_at_the_terminal,
) -> "dict[str, Fit] | FlightFit":
    """As `coverdrone calibrate`. Returns each sensor's fit, or a flight's. `ask` answers a recording's questions."""
    from coverdrone.calibration.bench_log import read_bench_log
    from coverdrone.calibration.describe import calibrated, fit_sensors
    from coverdrone.calibration.record import record_bench_log
    from coverdrone.core.files import write_atomically
    from coverdrone.missions.flight_log import is_flight_log
    from coverdrone.reports.calibration import calibration_plot

    log = Path(log)
    out = Path(out) if out else None
    if unit not in (None, "mm", "cm", "m") or not 0 < seconds <= _MOST_SECONDS:
        raise InputError(f"--unit is mm, cm or m, and --seconds is more than 0 and at most {_MOST_SECONDS}")
    before = _drone_to_update(drone, out, overwrite)
    if records := bool(connect or ranges is not None):
        record_bench_log(log, before, url=connect, ranges=ranges, sensor=sensor, seconds=seconds, ask=ask, tell=notify)
    elif is_flight_log(log):
        if unit or sensor:
            raise InputError(f"--unit and --sensor are for a bench log, and {log} is a flight's")
        return _from_flight(log, before, drone, out)
    bench = read_bench_log(log, before.sensor_list, unit=unit, sensor=None if records else sensor)
    fits = fit_sensors(bench)
    plot = calibration_plot(bench, fits) if out else b""
    # Read again, since another command may have calibrated another sensor meanwhile.
    text, notes = calibrated(_drone_to_update(drone, out, overwrite), fits)
    if out:
        write_atomically(out.with_suffix(".png"), plot)
        write_atomically(out, text)
    for note in bench.notes + notes:
        notify(note)
    return fits


def _from_flight(path: Path, described: "DroneFile", drone: str | Path | None, out: Path | None) -> "FlightFit":
    from coverdrone.calibration.describe import calibrated_by_flight
    from coverdrone.calibration.flight_fit import fit_flight
    from coverdrone.core.files import write_atomically
    from coverdrone.missions.flight_log import read_log

    log = read_log(path)
    fit = fit_flight(log)
    if out:
        flown = log.header.settings.drone
        if (flown.sensor_names, flown.radius_m) != (described.sensor_names, described.radius_m):
            raise InputError(f"{path} was flown with another drone than {drone or out}: name its file with --drone")
        if not fit.sure:
            raise InputError(f"{path}: nothing could be measured surely; fly for two minutes or more, near walls")
        write_atomically(out, calibrated_by_flight(described, fit))
    return fit


def _drone_to_update(drone: str | Path | None, out: Path | None, overwrite: bool) -> "DroneFile":
    """What `out` says already, under what `drone` says."""
    from coverdrone.calibration.describe import overlaid
    from coverdrone.core.drone_file import read_drone_file
    from coverdrone.core.files import require_folder
    from coverdrone.reports.drawing import require_replaceable

    given = read_drone_file(drone)
    if not out:
        return given
    if out.suffix.lower() != ".toml" or out.is_dir():
        raise InputError(f"--out {out}: name a drone file, ending in .toml")
    if out.exists() and not overwrite:
        raise InputError(f"{out} is there already: to update it and keep its other keys, add --overwrite")
    require_folder(out.parent)
    require_replaceable(out.with_suffix(".png"))
    if not out.exists() or not out.stat().st_size:
        return given
    return overlaid(read_drone_file(out), given, f"{out} with {drone}")
