"""`coverdrone calibrate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from coverdrone.cli.options import Json
from coverdrone.cli.output import print_json, print_tables
from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.core.drone_file import DroneFile


def calibrate(
    log: Path,
    /,
    *,
    out: Path | None = None,
    drone: Path | None = None,
    unit: Literal["mm", "cm", "m"] | None = None,
    sensor: str | None = None,
    connect: str | None = None,
    seconds: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=3600))] = 10,
    overwrite: Annotated[bool, Parameter(show_default=False)] = False,
    as_json: Json = False,
) -> None:
    """Fit each range sensor's scale, offset, noise and dropouts to readings from the bench.

    Parameters
    ----------
    log
        A CSV file with the columns sensor, true_m and measured_m (or _cm, or _mm). Without true distances it gives
        the noise alone.
    out
        The drone file to write, a .toml. A plot goes beside it.
    drone
        The drone file to start from. Whatever the log does not measure is kept.
    unit
        Of the columns whose headings name none.
    sensor
        Fit only this one, or name the one that a log without a sensor column is of.
    connect
        Record the log first, from the vehicle at this address, as for fly. It asks for each distance and never arms.
    seconds
        How long to record at each distance.
    overwrite
        Replace the file that --out names.
    """
    from coverdrone.calibration.bench_log import read_bench_log
    from coverdrone.calibration.describe import calibrated, fit_sensors
    from coverdrone.core.drone_file import DroneFile, read_drone_file
    from coverdrone.core.files import write_atomically
    from coverdrone.reports.calibration import calibration_json, calibration_plot, calibration_table

    before = read_drone_file(drone) if drone else DroneFile()
    if out:
        _require_free(out, log, overwrite)
    if connect:
        _record(log, connect, before, sensor, seconds)
    bench = read_bench_log(log, before.sensor_names, unit=unit, sensor=None if connect else sensor)
    fits = fit_sensors(bench)
    text, notes = calibrated(before, fits)
    if out:
        write_atomically(out.with_suffix(".png"), calibration_plot(bench, fits))
        write_atomically(out, text)
    if as_json:
        print_json(calibration_json(fits))
    else:
        print_tables([calibration_table(fits)])
    for note in bench.notes + notes:
        notify(note)
    notify(f"Wrote {out} and {out.with_suffix('.png')}" if out else "Nothing was written: give --out drone.toml.")


def _record(log: Path, url: str, drone: "DroneFile", sensor: str | None, seconds: float) -> None:
    from coverdrone.core.extras import require_extra

    require_extra("fly", "calibrate --connect")
    from coverdrone.calibration.record import record_bench_log

    record_bench_log(log, url, drone, sensor=sensor, seconds=seconds, ask=_ask, tell=notify)


def _ask(question: str) -> str:
    """`input` would put the question on standard output."""
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()


def _require_free(out: Path, log: Path, overwrite: bool) -> None:
    from coverdrone.reports.drawing import require_replaceable

    if out.suffix.lower() != ".toml" or out.is_dir() or out.resolve() == log.resolve():
        raise InputError(f"--out {out}: name a drone file, ending in .toml")
    if out.exists() and not overwrite:
        raise InputError(f"{out} is there already: to update it and keep its other keys, add --drone {out} --overwrite")
    require_replaceable(out.with_suffix(".png"))
