"""Read a bench log: what each sensor measured, and where known how far the target truly was."""

import csv
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coverdrone.calibration.sheet import PER_METRE, UNIT, Column, Sheet, read_sheet
from coverdrone.core.errors import InputError

Floats = NDArray[np.float64]

_MOST_BYTES = 256 * 2**20
_FARTHEST_M = 30.0  # 32767 and 65535 mm lie beyond
_FARTHEST_TOF_M = 8.0  # and 8190 and 8191 mm beyond this
_NO_TARGET_M = 8.1905
_LEAST_WHOLE_READING = 20

_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?!\1)[.,]\d+")
_THOUSANDS_OF_MM = re.compile(r"[1-9][.,]\d{3}|65[.,]535|32[.,]767")


@dataclass(frozen=True)
class Readings:
    """One sensor's, in the log's order. `nan` is a reading that gave no distance."""

    true_m: Floats | None
    measured_m: Floats


@dataclass(frozen=True)
class BenchLog:
    sensors: dict[str, Readings]
    notes: list[str]  # what had to be assumed


def read_bench_log(path: Path, names: Sequence[str], *, unit: str | None = None, sensor: str | None = None) -> BenchLog:
    """`names` are the drone's sensors. `unit` and `sensor` stand in for what the log does not say."""
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: too large for a bench log, which may be {_MOST_BYTES >> 20} MiB")
    sensor = sensor and sensor_named(sensor, names)
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return _read(read_sheet(file), names, unit, sensor)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except csv.Error as error:
        raise InputError(f"{path}: not valid CSV: {error}") from None


def sensor_named(text: str, names: Sequence[str]) -> str:
    """`ToF 0` is tof0, and `TF-Luna` is luna."""
    name = re.sub(r"[\W_]", "", text.lower()).replace("tfluna", "luna")
    if name not in names:
        raise InputError(f"no sensor {text.strip()[:40]!r}: this drone has {', '.join(names)}")
    return name


def farthest_m(sensor: str) -> float:
    return _FARTHEST_M if sensor == "luna" else _FARTHEST_TOF_M


@lru_cache(maxsize=2**14)
def number_in(text: str, unit: str | None) -> float:
    """A cell in its column's unit, or `nan` if it is not a number. A decimal comma is as good as a point."""
    text = re.sub(r"[\s']", "", text).lower()
    if own := re.fullmatch(rf"(.*\d){UNIT}", text):
        if unit is None:
            raise InputError(f"{text!r} has a unit and its heading has none: give --unit {own[2]}")
        return number_in(own[1], own[2]) * PER_METRE[unit] / PER_METRE[own[2]]
    # No sensor gives thousandths of a millimetre under 10 mm, so 1,200 mm and 1.200 mm are both 1.2 m.
    if _THOUSANDS.fullmatch(text) or (unit == "mm" and _THOUSANDS_OF_MM.fullmatch(text)):
        text = re.sub("[.,]", "", text, count=1)
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def _read(sheet: Sheet, names: Sequence[str], unit: str | None, sensor: str | None) -> BenchLog:
    columns = {role: column._replace(unit=column.unit or unit) for role, column in sheet.columns.items()}
    notes = []
    if "sensor" not in columns and not sensor:
        if "true" in columns:
            raise InputError("it has no sensor column: add one, or say which it was, such as --sensor tof0")
        notes.append(f"The log names no sensor, so it was taken for {names[0]}. If not, give --sensor.")
    values = _gather(Sheet(columns, sheet.rows), names, sensor or names[0], notes)
    if sensor:
        values = {name: pairs for name, pairs in values.items() if name == sensor}
    if not values:
        raise InputError(f"it has no readings{f' of {sensor}' if sensor else ''}")
    sensors = {}
    for name in filter(values.__contains__, names):
        true, measured = np.frombuffer(values[name]).reshape(-1, 2).T
        known = ~np.isnan(true)
        if known.any() and not known.all():
            raise InputError(f"{np.count_nonzero(~known)} of {name}'s rows have no true distance: fill in every row")
        true_unit, measured_unit = _units(columns, name, true, measured, notes)
        true_m = true / PER_METRE[true_unit]
        if (true_m > _FARTHEST_M).any():
            raise InputError(f"a true distance of {true_m.max():g} m is beyond any sensor: check the column's unit")
        measured_m = _without_codes(measured / PER_METRE[measured_unit], true_m, name)
        sensors[name] = Readings(true_m if known.any() else None, measured_m)
    return BenchLog(sensors, list(dict.fromkeys(notes)))


def _gather(sheet: Sheet, names: Sequence[str], only_sensor: str, notes: list[str]) -> "dict[str, array[float]]":
    """By sensor, each row's true and measured values in turn, still in their columns' units."""
    sensor, true, measured = sheet.columns.get("sensor"), sheet.columns.get("true"), sheet.columns["measured"]
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    named = lru_cache(maxsize=256)(lambda text: sensor_named(text, names))
    text_note = ""
    for line, row in sheet.rows:
        try:
            distance = number_in(row[true.place], true.unit) if true else math.nan
            if true and not 0 <= distance < math.inf and row[true.place].strip():
                raise InputError(f"{true.heading} is {row[true.place][:40]!r}, which is not a distance")
            reading = number_in(row[measured.place], measured.unit)
            values[named(row[sensor.place]) if sensor else only_sensor].extend((distance, reading))
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        if math.isnan(reading) and not text_note and row[measured.place].strip().lower() not in ("", "nan"):
            text_note = f"Text such as {row[measured.place][:40]!r}, on line {line}, counts as a missed reading."
            notes.append(text_note)
    return values


def _units(columns: dict[str, Column], name: str, true: Floats, measured: Floats, notes: list[str]) -> tuple[str, str]:
    """Those of the true and the measured column. A heading that names none is settled by the sizes, or refused."""
    heading, unit = columns["measured"].heading or "The column", columns["measured"].unit
    true_unit = columns["true"].unit if "true" in columns else None
    has_truth, answered = not np.isnan(true).all(), (measured > 0) & (measured < 8190)
    if (unit and (true_unit or not has_truth)) or not answered.any():
        return true_unit or "mm", unit or "mm"
    typical, whole = np.median(measured[answered]), (measured[answered] % 1 == 0).all()
    if has_truth and (stated := unit or true_unit):
        ratio = max(np.median(true[answered]) / typical, 1e-9) ** (1 if unit else -1)
        found = min(PER_METRE, key=lambda each: abs(math.log(ratio * PER_METRE[stated] / PER_METRE[each])))
        heading, reason = columns["true"].heading if unit else heading, "to match the other column"
    elif not whole and typical < 3:
        found, reason = "m", "since it holds small fractions"
    elif whole and typical >= _LEAST_WHOLE_READING and not has_truth:
        found, reason = ("cm", "as a TF-Luna reports") if name == "luna" else ("mm", "as a ToF reports")
    else:
        raise InputError(f"{heading} names no unit, and {typical:g} could be in more than one: give --unit mm, cm or m")
    notes.append(f"{heading} names no unit, so it was read as {found}, {reason}. If not, give --unit.")
    return true_unit or found, unit or found


def _without_codes(measured_m: Floats, true_m: Floats, name: str) -> Floats:
    """Drivers report trouble as 0, 8190, 8191, 32767 or 65535, which a log may or may not have scaled from mm."""
    is_distance = (measured_m > 0) & (measured_m < farthest_m(name))
    no_target = (abs(measured_m - _NO_TARGET_M) < 0.001) & ~(abs(true_m - _NO_TARGET_M) < 0.5)
    return np.where(is_distance & ~no_target, measured_m, np.nan)
