"""`coverdrone replay`."""

from pathlib import Path

from coverdrone.api import replaying
from coverdrone.cli.options import Flag, Json, Parts, supply
from coverdrone.cli.output import publish


def replay(
    log: Path,
    /,
    *,
    out: Path | None = None,
    pilot: str | None = None,
    parts: Parts = (),
    overwrite: Flag = False,
    mcap: Flag = False,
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
    mcap
        Also write the flight as flight.mcap, in ROS 2 messages.
    """
    supply(parts)
    out = out or Path("reports") / log.stem
    report = replaying.replay(log, out=out, pilot=pilot, overwrite=overwrite, mcap=mcap)
    publish(report, out, as_json)
    return report.failures
