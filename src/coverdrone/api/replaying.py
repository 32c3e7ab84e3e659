"""Replay a flight's log."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from coverdrone.core.errors import InputError
from coverdrone.core.files import locked

if TYPE_CHECKING:
    from coverdrone.reports.page import Report


def replay(
    log: str | Path, *, out: str | Path | None = None, pilot: Any = None, overwrite: bool = False, mcap: bool = False
) -> "Report":
    """The report of `coverdrone replay`, whose `failures` is 1 if a command differs from the log's.

    It is also written to the folder `out`, if there is one, with the sensed map, the path and any MCAP file.
    """
    from coverdrone.missions.flight_log import read_log
    from coverdrone.missions.replay import debrief
    from coverdrone.reports.debrief import debrief_report, write_beside
    from coverdrone.reports.page import is_lone_page

    flown = read_log(Path(log))
    if out is not None:
        _require_free(Path(out), flown.path, overwrite, mcap)
    flight = debrief(flown, pilot)
    report = debrief_report(flight)
    if out is not None and is_lone_page(Path(out)):
        report.write(Path(out))
    elif out is not None:
        with locked(Path(out)):
            _require_free(Path(out), flown.path, overwrite, mcap)  # another command may have written there meanwhile
            report.write(Path(out))
            write_beside(report, flight, Path(out), mcap)
    return report


def _require_free(out: Path, log: Path, overwrite: bool, mcap: bool) -> None:
    from coverdrone.reports.debrief import BAG, FILES
    from coverdrone.reports.page import is_lone_page, require_report_folder

    for path in [out] if is_lone_page(out) else (out / name for name in FILES + [BAG] * mcap):
        if path.exists() and (not overwrite or path.samefile(log)):
            raise InputError(f"{path} is there already: choose another --out, or add --overwrite")
    require_report_folder(out, "--mcap" * mcap)
