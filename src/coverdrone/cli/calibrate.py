"""`coverdrone calibrate`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from coverdrone.cli.options import Json
from coverdrone.cli.output import notify, print_json, print_tables
from coverdrone.core.errors import InputError


def calibrate(
    log: Path,
    /,
    *,
    out: Path | None = None,
    drone: Path | None = None,
    unit: Literal["mm", "cm", "m"] | None = None,
    sensor: str | None = None,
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
    overwrite
        Replace the file that --out names.
    """
    from coverdrone.core.drone_file import DroneFile, read_drone_file
    from coverdrone.core.files import write_atomically
    from coverdrone.hardware.calibration.bench_log import read_bench_log
    from coverdrone.hardware.calibration.describe import calibrated, fit_sensors
    from coverdrone.reports.calibration import calibration_json, calibration_plot, calibration_table

    before = read_drone_file(drone) if drone else DroneFile()
    if out:
        _require_free(out, log, overwrite)
    bench = read_bench_log(log, before.sensor_names, unit=unit, sensor=sensor)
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


def _require_free(out: Path, log: Path, overwrite: bool) -> None:
    from coverdrone.reports.drawing import require_replaceable

    if out.suffix.lower() != ".toml" or out.is_dir() or out.resolve() == log.resolve():
        raise InputError(f"--out {out}: name a drone file, ending in .toml")
    if out.exists() and not overwrite:
        raise InputError(f"{out} is there already: to update it and keep its other keys, add --drone {out} --overwrite")
    require_replaceable(out.with_suffix(".png"))
