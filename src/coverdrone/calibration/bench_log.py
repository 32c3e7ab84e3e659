"""Read a bench log: what each sensor measured, and where known how far the target truly was."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from coverdrone.calibration.columns import Column, Row, Series, find_series
from coverdrone.calibration.sheet import Sheet, read_sheet
from coverdrone.core.csv_file import open_csv
from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Floats
from coverdrone.core.range_sensor import Sensor
from coverdrone.vehicles.sources.text import PER_METRE, find_sensor, number_in, sensor_named

_MOST_BYTES = 256 * 2**20
_SAMPLE_ROWS = 100
_FARTHEST_M = 30.0  # 32767 and 65535 mm lie beyond
_FARTHEST_CONE_M = 8.0  # and 8190 and 8191 mm beyond this
_NO_TARGET_M = 8.1905
_LEAST_WHOLE_READING = 20


@dataclass(frozen=True)
class Readings:
    """One sensor's, in the log's order. `nan` is a reading that gave no distance."""

    true_m: Floats | None
    measured_m: Floats


@dataclass(frozen=True)
class BenchLog:
    sensors: dict[str, Readings]
    notes: list[str]  # what had to be assumed


def read_bench_log(
    path: Path, sensors: Sequence[Sensor], *, unit: str | None = None, sensor: str | None = None
) -> BenchLog:
    """`sensors` are the drone's. `unit` and `sensor` stand in for what the log does not say."""
    by_name = {each.name: each for each in sensors}
    sensor = sensor and sensor_named(sensor, list(by_name))
    with open_csv(path, "bench log", _MOST_BYTES) as text:
        return _read(read_sheet(text, list(by_name)), by_name, unit, sensor)


def longest_range_m(sensor: Sensor) -> float:
    """Anything longer is an error code."""
    return _FARTHEST_CONE_M if sensor.cone_deg and sensor.reach_m < _FARTHEST_CONE_M else _FARTHEST_M


def _read(sheet: Sheet, sensors: dict[str, Sensor], unit: str | None, only: str | None) -> BenchLog:
    names = list(sensors)
    notes: list[str] = []
    sample = list(islice(sheet.rows, _SAMPLE_ROWS))
    found = find_series(sheet.headings, [row for _, row in sample], names, notes)
    if not found[0].sensor and not only:
        if found[0].true:
            raise InputError(f"it has no sensor column: add one, or say which it was, such as --sensor {names[0]}")
        notes.append(f"The log names no sensor, so it was taken for {names[0]}. If not, give --sensor.")
    all_series = [
        Series(_in_unit(measured, unit), true and _in_unit(true, unit), sensor or only or names[0])
        for measured, true, sensor in found
    ]
    values = _gather(chain(sample, sheet.rows), all_series, names, notes)
    readings = {}
    for name in [only] if only else names:
        if name in values:
            series = next((each for each in all_series if each.sensor == name), all_series[0])
            readings[name] = _in_metres(values[name], series, sensors[name], notes)
    if not readings:
        raise InputError(f"it has no readings{f' of {only}' if only else ''}")
    return BenchLog(readings, list(dict.fromkeys(notes)))


def _in_unit(column: Column, unit: str | None) -> Column:
    return column._replace(unit=column.unit or unit)


def _gather(
    rows: Iterable[tuple[int, Row]], all_series: list[Series], names: Sequence[str], notes: list[str]
) -> dict[str, Floats]:
    """By sensor, a row for each reading: its true and measured values, still in their columns' units."""
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    named = lru_cache(maxsize=1024)(lambda text: sensor_named(text, names))
    text_note = ""
    takes_turns = len(all_series) > 1  # so far, no row has readings of two sensors
    for line, row in rows:
        filled = 0
        for measured, true, sensor in all_series:
            if (text := row[measured.place]) is None:
                continue
            try:
                name = named(row[sensor.place] or "") if isinstance(sensor, Column) else str(sensor)
                distance = _true_distance(row, true) if true else math.nan
                reading = number_in(text, measured.unit)
            except InputError as error:
                raise InputError(f"line {line}: {error}") from None
            is_filled = bool(text.strip())
            filled += is_filled
            values[name].extend((distance, reading, is_filled))
            if math.isnan(reading) and not text_note and text.strip().lower() not in ("", "nan"):
                text_note = f"Text such as {text[:40]!r}, on line {line}, counts as a missed reading."
                notes.append(text_note)
        takes_turns &= filled < 2
    tables = {name: np.frombuffer(triples).reshape(-1, 3) for name, triples in values.items()}
    # Where the sensors were measured one after another, a blank cell is no missed reading.
    if takes_turns and sum(table[:, 2].any() for table in tables.values()) > 1:
        return {name: table[table[:, 2] > 0, :2] for name, table in tables.items() if table[:, 2].any()}
    return {name: table[:, :2] for name, table in tables.items()}


def _true_distance(row: Row, true: Column) -> float:
    text = row[true.place] or ""
    distance = number_in(text, true.unit)
    if not 0 <= distance < math.inf and text.strip():
        raise InputError(f"{true.heading} is {text[:40]!r}, which is not a distance")
    return distance


def _in_metres(values: Floats, series: Series, sensor: Sensor, notes: list[str]) -> Readings:
    true, measured = _with_thousands(values[:, 0], series.true), _with_thousands(values[:, 1], series.measured)
    known = ~np.isnan(true)
    if known.any() and not known.all():
        raise InputError(f"{np.count_nonzero(~known)} of {sensor.name}'s rows have no true distance: fill in every row")
    true_unit, measured_unit = _units(series, sensor, true, measured, notes)
    true_m = true / PER_METRE[true_unit]
    if (true_m > _FARTHEST_M).any():
        raise InputError(f"a true distance of {true_m.max():g} m is beyond any sensor: check the column's unit")
    measured_m = _without_codes(measured / PER_METRE[measured_unit], true_m, sensor)
    return Readings(true_m if known.any() else None, measured_m)


def _with_thousands(values: Floats, column: Column | None) -> Floats:
    """Under no unit `1,034` was read as a fraction. If only such values are not whole, beside hundreds, it is 1034."""
    is_fraction = np.nan_to_num(values) % 1 > 0
    is_grouped = ((values >= 1) & (values < 10)) | np.isin(values, (32.767, 65.535))
    has_hundreds = ((values >= 100) & (values < 8190)).any()
    if column and not column.unit and has_hundreds and is_fraction.any() and is_grouped[is_fraction].all():
        return np.where(is_grouped, np.rint(values * 1000), values)
    return values


def _units(series: Series, sensor: Sensor, true: Floats, measured: Floats, notes: list[str]) -> tuple[str, str]:
    """Those of the true and the measured column. A heading that names none is settled by the sizes, or refused."""
    heading = series.measured.heading or "The column"
    if find_sensor(heading, [sensor.name]):
        heading = "A sensor's column"  # said once, however many there are
    unit = series.measured.unit
    true_unit = series.true.unit if series.true else None
    has_truth = not np.isnan(true).all()
    answered = (measured > 0) & (measured < 8190)
    if (unit and (true_unit or not has_truth)) or not answered.any():
        return true_unit or "mm", unit or "mm"
    typical = np.median(measured[answered])
    whole = (measured[answered] % 1 == 0).all()
    if series.true and has_truth and (stated := unit or true_unit):
        ratio = max(np.median(true[answered]) / typical, 1e-9) ** (1 if unit else -1)
        found = min(PER_METRE, key=lambda each: abs(math.log(ratio * PER_METRE[stated] / PER_METRE[each])))
        heading = series.true.heading if unit else heading
        reason = "to match the other column"
    elif not whole and typical < 3:
        found, reason = "m", "since it holds small fractions"
    elif whole and typical >= _LEAST_WHOLE_READING and not has_truth:
        is_lone_ray = not sensor.cone_deg and sensor.name == sensor.group
        found, reason = ("cm", "as a single-beam lidar reports") if is_lone_ray else ("mm", "as most sensors report")
    else:
        raise InputError(f"{heading} names no unit, and {typical:g} could be in more than one: give --unit mm, cm or m")
    notes.append(f"{heading} names no unit, so it was read as {found}, {reason}. If not, give --unit.")
    return true_unit or found, unit or found


def _without_codes(measured_m: Floats, true_m: Floats, sensor: Sensor) -> Floats:
    """Drivers report trouble as 0, 8190, 8191, 32767 or 65535, which a log may or may not have scaled from mm."""
    is_distance = (measured_m > 0) & (measured_m < longest_range_m(sensor))
    no_target = (abs(measured_m - _NO_TARGET_M) < 0.001) & ~(abs(true_m - _NO_TARGET_M) < 0.5)
    return np.where(is_distance & ~no_target, measured_m, np.nan)
