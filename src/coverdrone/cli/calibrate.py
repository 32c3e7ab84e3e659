"""`coverdrone calibrate`."""

from pathlib import Path
from typing import Literal

from coverdrone.api import calibrating
from coverdrone.cli.options import Flag, Json
from coverdrone.cli.output import print_json, print_tables
from coverdrone.core.notices import notify


def calibrate(
    log: Path,
    /,
    *,
    out: Path | None = None,
    drone: str | None = None,
    unit: Literal["mm", "cm", "m"] | None = None,
    sensor: str | None = None,
    connect: str | None = None,
    ranges: str | None = None,
    seconds: float = 10,
    overwrite: Flag = False,
    as_json: Json = False,
) -> None:
    """Fit each range sensor's scale, offset, noise and dropouts to readings from the bench.

    Given a flight's log, measure the vehicle's lag, gyro scale, yaw drift, flow scale and range age instead.

    Parameters
    ----------
    log
        A CSV file with the columns sensor, true_m and measured_m (or _cm, or _mm), or with a column for each sensor,
        or a serial monitor's text. Without true distances it gives the noise alone. Or a log that fly wrote.
    out
        The drone file to write, a .toml. A plot of a bench log goes beside it.
    drone
        The drone to start from, a file or a name. Whatever the log does not measure is kept.
    unit
        Of the columns whose headings name none.
    sensor
        Fit only this one, or name the one that a log without a sensor column is of.
    connect
        Record the log first, from the vehicle at this address, as for fly. It asks for each distance and never arms.
    ranges
        Or record it from a microcontroller's lines of text, as for fly.
    seconds
        How long to record at each distance.
    overwrite
        Update the file that --out names, and keep its other keys.
    """
    from coverdrone.reports.calibration import calibration_json, calibration_table

    fits = calibrating.calibrate(
        log,
        out=out,
        drone=drone,
        unit=unit,
        sensor=sensor,
        connect=connect,
        ranges=ranges,
        seconds=seconds,
        overwrite=overwrite,
    )
    if as_json:
        print_json(calibration_json(fits))
    else:
        print_tables([calibration_table(fits)])
    plot = f" and {out.with_suffix('.png')}" if out and isinstance(fits, dict) else ""
    notify(f"Wrote {out}{plot}" if out else "Nothing was written: give --out drone.toml.")
