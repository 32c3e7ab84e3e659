"""Report on a job."""

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coverdrone.api.arguments import several
from coverdrone.api.jobs import opened
from coverdrone.core.errors import InputError

if TYPE_CHECKING:
    from coverdrone.missions.job.folder import Job
    from coverdrone.reports.page import Report

Offset = float | str | datetime
_LONGEST_OFFSET_S = 4e9  # a clock that was never set reads 1970


def report_job(
    job: "Job | str | Path",
    *,
    out: str | Path | None = None,
    payload: str | Path | Sequence[str | Path] | None = None,
    clock_offset: Offset | Sequence[Offset] | None = None,
    time_zone: str | Sequence[str] | None = None,
    carrier: int | Sequence[int] | None = None,
    mcap: bool = False,
) -> "Report":
    """The report of `coverdrone job report`, with its options. It is also written to `out`, if there is one."""
    from coverdrone.reports.job.payload.file import read_payload
    from coverdrone.reports.job.payload.join import Logger, join
    from coverdrone.reports.job.report import job_report
    from coverdrone.reports.page import require_report_folder

    job = opened(job)
    paths = [Path(each).expanduser() for each in several(payload)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--payload names the same file twice")
    offsets = map(_offset, _for_each(paths, clock_offset, "--clock-offset"))
    zones = map(_zone, _for_each(paths, time_zone, "--time-zone"))
    loggers = list(map(Logger, offsets, zones, _for_each(paths, carrier, "--carrier")))
    if out is not None:
        require_report_folder(out, "--mcap" * mcap)
    sorties = job.sorties
    days = [flight.started.date() for sortie in sorties for flight in sortie.flights if len(flight.path)]
    if (paths or mcap) and not days:
        raise InputError(f"{'--payload' if paths else '--mcap'} needs a flight, and this job has flown none")
    payloads = [join(read_payload(path, days), logger, sorties) for path, logger in zip(paths, loggers, strict=True)]
    report = job_report(job, sorties, payloads, with_bags=mcap)
    if out is not None:
        report.write(Path(out))
    return report


def _for_each(paths: Sequence[Path], given: Any, option: str) -> Sequence[Any]:
    values = several(given)
    if values and not paths:
        raise InputError(f"{option} describes a payload: give --payload with its file")
    if len(values) not in (0, 1, len(paths)):
        raise InputError(f"give {option} once, or once for each --payload")
    return values if len(values) > 1 else (values or (None,)) * len(paths)


def _offset(given: Offset | None) -> float | datetime:
    try:
        if isinstance(given, datetime) or (isinstance(given, str) and ":" in given):
            return datetime.fromisoformat(str(given))
        if abs(seconds := float(given or 0)) < _LONGEST_OFFSET_S:
            return seconds
    except ValueError:
        pass
    raise InputError(f"--clock-offset {given}: give seconds, such as -3600, or a moment, such as 2025-03-14T09:30:00")


def _zone(name: str | None) -> tzinfo | None:
    import re
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    from coverdrone.reports.job.payload.moments import ZONE, east_s

    if name is None:
        return None
    try:
        fixed = re.fullmatch(ZONE, name.upper())
        return timezone(timedelta(seconds=east_s(fixed) or 0)) if fixed else ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        raise InputError(f"--time-zone {name}: give one such as UTC, +02:00 or Europe/Oslo") from None
