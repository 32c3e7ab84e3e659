"""Record a bench log from a vehicle or a source of ranges. Nothing here arms a vehicle or commands it to move."""

import math
import os
import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from coverdrone.calibration.bench_log import longest_range_m
from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.core.range_sensor import Sensor
from coverdrone.vehicles import clock
from coverdrone.vehicles.connect import connect
from coverdrone.vehicles.sources.feed import RangeFeed, RangeSource, open_feed
from coverdrone.vehicles.sources.text import number_in, sensor_named
from coverdrone.vehicles.vehicle import Vehicle

_HEADER = "sensor,true_m,measured_m\n"


def record_bench_log(
    log: Path,
    drone: DroneFile,
    *,
    url: str | None,
    ranges: str | RangeSource | None,
    sensor: str | None,
    seconds: float,
    ask: Callable[[str], str],
    tell: Callable[[str], None],
) -> None:
    """Until an answer is empty. Each reading is written as it comes, so an interruption loses none."""
    sensors = {each.name: each for each in drone.sensor_list}
    sensor = sensor and sensor_named(sensor, list(sensors))
    if log.exists():
        raise InputError(f"{log} is there already: record to a new file, or name no address to fit this one")
    opened = (
        connect(url or "", drone, clock.WallClock()) if ranges is None else open_feed(ranges, drone, clock.WallClock())
    )
    with opened as vehicle, _new_log(log, tell) as file:
        while answer := ask(_question(sensor, example=next(iter(sensors)))).strip():
            try:
                sensor, true_m = _target(answer, sensors, sensor)
            except InputError as error:
                tell(str(error))
            else:
                tell(_record(file, vehicle, sensor, true_m, seconds))
    if not log.exists():
        raise InputError("nothing was recorded")


@contextmanager
def _new_log(log: Path, tell: Callable[[str], None]) -> Iterator[TextIO]:
    """One that gets no reading is removed, once it is closed, since Windows deletes no open file."""
    log.parent.mkdir(parents=True, exist_ok=True)
    file = log.open("x", buffering=1, encoding="utf-8", newline="")
    try:
        with file:
            file.write(_HEADER)
            yield file
    finally:
        if log.stat().st_size > len(_HEADER):
            tell(f"The readings are in {log}")
        else:
            log.unlink()


def _question(sensor: str | None, example: str) -> str:
    wanted = f"Distance for {sensor} in metres, or another sensor's" if sensor else "Sensor and distance in metres"
    return f"{wanted}, as in {example} 0.3 (Enter to finish): "


def _target(answer: str, sensors: dict[str, Sensor], sensor: str | None) -> tuple[str, float]:
    """From `tof0 0.3`, `luna 150 cm`, or a distance alone for the same sensor as before."""
    if named := re.fullmatch(r"([a-z]\S*)\s+(.+)", answer, re.IGNORECASE):
        sensor = sensor_named(named[1], list(sensors))
        answer = named[2]
    if not sensor:
        raise InputError(f"give the sensor too, one of {', '.join(sensors)}")
    if not 0 < (true_m := number_in(answer, "m")) < longest_range_m(sensors[sensor]):
        raise InputError(f"{answer!r} is not a distance for {sensor}: write it as 0.3, 30 cm or 300 mm")
    return sensor, true_m


def _record(file: TextIO, vehicle: Vehicle | RangeFeed, sensor: str, true_m: float, seconds: float) -> str:
    """Returns how it went."""
    ranges_m = []
    heard = set()
    for name, range_m in vehicle.listen_to_ranges(seconds):
        heard.add(name)
        if name == sensor:
            file.write(f"{sensor},{true_m:g},{range_m:g}\n")
            ranges_m.append(range_m)
    os.fsync(file.fileno())
    if not ranges_m:
        return f"Nothing came from {sensor}. Heard: {', '.join(sorted(heard)) or 'no ranges'}. Check the wiring."
    seen_m = list(filter(math.isfinite, ranges_m))
    median = f", median {statistics.median(seen_m):.3f} m" if seen_m else ""
    return f"{sensor} at {true_m:g} m: {len(ranges_m)} readings, {len(ranges_m) - len(seen_m)} missed{median}"
