"""`coverdrone replay`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from coverdrone.cli.options import Json
from coverdrone.cli.output import publish
from coverdrone.core.errors import InputError


def replay(
    log: Path,
    /,
    *,
    out: Path | None = None,
    pilot: str | None = None,
    overwrite: Annotated[bool, Parameter(show_default=False)] = False,
    as_json: Json = False,
) -> int:
    """Fly a log's readings again, and report on the flight. Exits with 1 if any command differs from the log's.

    Parameters
    ----------
    log
        A flight log, as fly writes it.
    out
        The folder for report.html, the sensed map as map.yaml, and path.csv. By default it is named after the log.
    pilot
        Give the readings to this pilot in place of the log's own.
    overwrite
        Replace those files if they are there.
    """
    from coverdrone.hardware.flight_log import read_log
    from coverdrone.hardware.replay import debrief
    from coverdrone.reports.debrief import FILES, debrief_report, write_beside

    flown, out = read_log(log), out or Path("reports") / log.stem
    for path in (out / name for name in FILES):
        if path.exists() and (not overwrite or path.samefile(log)):
            raise InputError(f"{path} is there already: choose another --out, or add --overwrite")
    flight = debrief(flown, pilot)
    report = debrief_report(flight)
    write_beside(report, flight, out)
    report.write(out)
    publish(report, out, as_json)
    return int(flight.difference is not None)
