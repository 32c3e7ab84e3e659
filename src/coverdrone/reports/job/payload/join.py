"""Join a payload's samples to the places where the drone was."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coverdrone.core.errors import InputError, errors_from
from coverdrone.core.numeric import Floats
from coverdrone.missions.job.history import DroneFlight, Sortie
from coverdrone.reports.job.payload.file import PayloadFile
from coverdrone.reports.job.payload.moments import DAY_S

_LONGEST_STEP_M = 1.0  # between two ticks of a log; across a wider gap, the place is not known
_ZONES_APART_S = range(-26 * 3600, 26 * 3600 + 1, 900)
_NEARLY_AS_MANY = 0.8
_LEAST_EPOCH_S = 1e9  # an offset so large is a moment since 2001, in seconds since 1970


class Logger(NamedTuple):
    """What the user says of the instrument that wrote a file."""

    clock_offset: float | datetime = 0.0  # seconds to add to its stamps, or the moment at which its clock read zero
    zone: tzinfo | None = None  # of stamps that name none; by default, that of the computer that flew
    carrier: int | None = None


@dataclass(frozen=True)
class Samples:
    """The rows of a file that have a place. The arrays have an entry for each."""

    file: PayloadFile
    logger: Logger
    rows: NDArray[np.intp]
    flights: list[tuple[Sortie, DroneFlight]]
    times_s: Floats  # on the clock of its flight's log
    points_m: Floats
    outside: int  # rows from before, between or after the sorties
    unplaced: int  # rows from a flight whose place is not known, or from two at once


def join(file: PayloadFile, logger: Logger, sorties: Sequence[Sortie]) -> Samples:
    flights = [(sortie, flight) for sortie in sorties for flight in sortie.flights if len(flight.path)]
    with errors_from(file.path):
        return _join(file, logger, flights)


def _join(file: PayloadFile, logger: Logger, flights: list[tuple[Sortie, DroneFlight]]) -> Samples:
    count = len(file.stamps.seconds)
    carriers = np.full(count, logger.carrier or np.nan) if file.carriers is None else file.carriers
    if logger.carrier and all(flight.drone != logger.carrier for _, flight in flights):
        raise InputError(f"--carrier {logger.carrier}: no sortie has a drone of that number")
    if logger.carrier and (carriers != logger.carrier).any():
        raise InputError(f"its own column names the drones, and not all are --carrier {logger.carrier}: leave that out")
    if strangers := set(carriers[~np.isnan(carriers)].tolist()) - {flight.drone for _, flight in flights}:
        raise InputError(
            f"it names drone {min(strangers):g}, and the sorties' drones count from 1: renumber that column"
        )
    fits, chosen = np.zeros((2, count), int)
    times_s = np.zeros(count)
    points_m = np.full((count, 2), np.nan)
    for number, (sortie, flight) in enumerate(flights):
        own_s = _on_log_clock_s(file, logger, flight)
        is_during = _during(own_s, flight)
        if len(sortie.marks) > 1 and np.isnan(carriers[is_during]).any():
            raise InputError(
                f"{len(sortie.marks)} drones flew sortie {sortie.number}: say which carried it, as in --carrier 1"
            )
        is_during &= np.isnan(carriers) | (carriers == flight.drone)
        fits += is_during
        chosen[is_during] = number
        times_s[is_during] = own_s[is_during]
        points_m[is_during] = _places_m(own_s[is_during], flight)
    rows = np.flatnonzero((fits == 1) & ~np.isnan(points_m[:, 0]))
    if not fits.any():
        longest = sorted(flights, key=lambda each: (each[0].number, each[1].aloft_s))
        suggestion = _suggestion(file, logger, {sortie.number: flight for sortie, flight in longest})
        raise InputError(f"none of its {count:,} samples falls in a sortie. {suggestion}")
    if (fits > 1).any() and file.stamps.since == "midnight":
        raise InputError("its stamps have no date, and two sorties flew at that time of day: add a column of dates")
    if not len(rows):
        cause = "two sorties at once" if (fits > 1).any() else "a sortie that ended on a wrong mark, scale or floor"
        raise InputError(f"none of its samples has a place: they fall in {cause}")
    outside = int(np.count_nonzero(fits == 0))
    own = [flights[number] for number in chosen[rows].tolist()]
    return Samples(file, logger, rows, own, times_s[rows], points_m[rows], outside, count - len(rows) - outside)


def _on_log_clock_s(file: PayloadFile, logger: Logger, flight: DroneFlight) -> Floats:
    """Each stamp, as a `time_s` of this flight."""
    stamps = file.stamps
    started = flight.started.astimezone(logger.zone) if logger.zone else flight.started
    if isinstance(zero := logger.clock_offset, datetime):
        if stamps.since == "1970":
            raise InputError("its stamps have dates, so give --clock-offset in seconds")
        return stamps.seconds + zero.replace(tzinfo=zero.tzinfo or started.tzinfo).timestamp() - started.timestamp()
    if stamps.since == "start" and zero < _LEAST_EPOCH_S:
        raise InputError(
            f"the column {stamps.headings[0]!r} counts from the logger's start: say when that was. If it was with "
            f"the first sortie, give --clock-offset {started.isoformat(timespec='milliseconds')}"
        )
    if stamps.zone_names and not logger.zone:
        raise InputError(
            f"{min(stamps.zone_names)} may be one of several zones: name it, as in --time-zone Europe/Oslo"
        )
    east_s = (started.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds() - started.timestamp()
    times_s = stamps.seconds - stamps.is_local * round(east_s) + zero - started.timestamp()
    return (times_s + DAY_S / 2) % DAY_S - DAY_S / 2 if stamps.since == "midnight" else times_s


def _during(times_s: Floats, flight: DroneFlight) -> NDArray[np.bool_]:
    return np.asarray((times_s >= flight.path[0, 0]) & (times_s <= flight.path[-1, 0]))


def _places_m(times_s: Floats, flight: DroneFlight) -> Floats:
    """`nan` where the place is not known."""
    ticks_s, *axes_m = flight.path.T[:3]
    places_m = np.stack([np.interp(times_s, ticks_s, axis_m) for axis_m in axes_m], axis=-1)
    steps_m = np.append(0, np.hypot(*np.diff(axes_m)))
    is_known = (steps_m[np.searchsorted(ticks_s, times_s)] <= _LONGEST_STEP_M) & (not flight.is_misplaced)
    return np.where(is_known[:, None], places_m, np.nan)


def _suggestion(file: PayloadFile, logger: Logger, sorties: dict[int, DroneFlight]) -> str:
    """The first shift that fits about as many samples as any: by whole time zones, or else to a sortie's start."""
    clocks = {number: np.sort(_on_log_clock_s(file, logger, flight)) for number, flight in sorties.items()}
    spans_s = {number: flight.path[[0, -1], 0] for number, flight in sorties.items()}
    starts = {float(spans_s[number][0] - clocks[number][0]): number for number in sorties}
    given = logger.clock_offset
    if isinstance(given, datetime):
        gap_s = min(starts, key=abs)
        return f"Its first is {_span(gap_s)} {'before' if gap_s > 0 else 'after'} the start of sortie {starts[gap_s]}"
    zones_s = sorted(_ZONES_APART_S, key=lambda each: (each % 3600 > 0, abs(each)))
    fitting = {
        shift_s: sum(np.ptp(np.searchsorted(clocks[number], spans_s[number] - shift_s)) for number in sorties)
        for shift_s in [*zones_s, *starts]
    }
    enough = _NEARLY_AS_MANY * max(fitting.values())
    shift_s = next((shift_s for shift_s, count in fitting.items() if count > enough), min(starts))
    option = f"--clock-offset={math.ceil(10 * (given + shift_s)) / 10:.12g}"
    if shift_s in zones_s:
        error = f"{_span(shift_s)} {'behind' if shift_s > 0 else 'ahead'}"
        return f"If its clock is {error}, as in another time zone, give {option}"
    return f"If it began with sortie {starts[shift_s]}, give {option}"


def _span(seconds: float) -> str:
    return f"{abs(seconds) / 3600:.4g} h" if abs(seconds) >= 3600 else f"{abs(seconds) / 60:.3g} min"
