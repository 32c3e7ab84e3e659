"""`coverdrone job report`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from coverdrone.api.job_report import report_job
from coverdrone.cli.options import Flag, Json, Repeatable
from coverdrone.cli.output import publish

_NO_DEFAULT = Parameter(show_default=False)


def report(
    job: Path,
    /,
    *,
    out: Path | None = None,
    payload: Annotated[tuple[Path, ...], _NO_DEFAULT] = (),
    clock_offset: Annotated[Repeatable, Parameter(allow_leading_hyphen=True)] = (),
    time_zone: Annotated[Repeatable, Parameter(allow_leading_hyphen=True)] = (),
    carrier: Annotated[tuple[int, ...], _NO_DEFAULT, Parameter(validator=validators.Number(gte=1))] = (),
    mcap: Flag = False,
    as_json: Json = False,
) -> None:
    """Write a report for the client: one HTML page, with the map for ROS and the tables beside it.

    Parameters
    ----------
    job
        The job's folder.
    out
        The folder to write to, by default reports/ and the job's name. A name that ends in .html gets the page alone.
    payload
        A CSV file of time-stamped measurements, to draw as heat maps. Repeatable.
    clock_offset
        Seconds to add to the payload's stamps. For stamps that count from the logger's start, the moment of that start.
    time_zone
        Of stamps that name none, such as UTC or Europe/Oslo. By default, that of the computer that flew.
    carrier
        In a team, the drone that carried the payload, counting from 1.
    mcap
        Also write each flight as an MCAP file of ROS 2 messages.
    """
    out = out or Path("reports") / job.resolve().name
    written = report_job(
        job, out=out, payload=payload, clock_offset=clock_offset, time_zone=time_zone, carrier=carrier, mcap=mcap
    )
    publish(written, out, as_json)
