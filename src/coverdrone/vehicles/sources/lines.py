"""Lines of text from a microcontroller, such as `tof0:412 tof1:8190`, as metres by sensor name."""

import math
import re

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.range_sensor import Sensor
from coverdrone.vehicles.sources.fields import fields_in
from coverdrone.vehicles.sources.text import PER_METRE, find_sensor, number_in, words_and_unit
from coverdrone.vehicles.wire import Wire

_TIMED_OUT_M = 65.535  # a driver's 65535 mm
_NO_TARGET_M = 8.0  # a VL53L0X says 8190 or 8191 mm
_NEAREST_M = 0.03  # a failing ToF reads a few millimetres in open space
_CLEAR_WORDS = ("out of range", "no target", "inf", "infinity")
_BARE_NUMBER = re.compile(r"\s*[-+]?(\d[\d .,]*(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)
_LONGEST_LINE = 8192  # bytes: 360 labelled ranges


def ranges_in(line: str, sensors: dict[str, Sensor]) -> dict[str, float]:
    """`inf` is clear and `nan` is invalid. A line that holds no range of these sensors gives none."""
    line = line.strip(" \t,;")
    # Between semicolons or blanks, a comma is a decimal one.
    cells = re.split(";" if ";" in line else r"\s+" if re.search(r"\w\s+[-+\w]", line) else ",", line)
    if all(map(_BARE_NUMBER.fullmatch, cells)):
        names = [name for name, sensor in sensors.items() if len(cells) == len(sensors) or not sensor.on_servo]
        if len(cells) != len(names):
            return {}
        return {
            name: _metres(number_in(cell, "mm") / 1000, sensors[name]) for name, cell in zip(names, cells, strict=True)
        }
    ranges_m = {}
    for label, value in fields_in(line, list(sensors)).items():
        words, unit = words_and_unit(label)
        if not (name := find_sensor("".join(words), list(sensors))):
            continue
        if value["number"]:
            unit = (value["unit"] or unit or "mm").lower()
            ranges_m[name] = _metres(number_in(value["number"], unit) / PER_METRE[unit], sensors[name])
        else:
            ranges_m[name] = math.inf if value[0].lower() in _CLEAR_WORDS else math.nan
    return ranges_m


def _metres(range_m: float, sensor: Sensor) -> float:
    if not range_m >= max(_NEAREST_M, sensor.blind_m) or math.isclose(range_m, _TIMED_OUT_M):
        return math.nan
    return math.inf if range_m >= max(_NO_TARGET_M, sensor.reach_m) else range_m


class LineSource:
    def __init__(self, wire: Wire, drone: DroneFile) -> None:
        self._wire = wire
        self._sensors = {sensor.name: sensor for sensor in drone.sensor_list}
        self._unfinished = b""
        self._is_whole = False  # the first line may have lost its first digits
        self.last_text = ""

    def read(self) -> dict[str, float]:
        received = b"".join(chunk for chunk, _ in self._wire.read())
        *lines, self._unfinished = re.split(rb"[\r\n]", self._unfinished + received)
        ranges_m: dict[str, float] = {}
        for line in lines:
            if self._is_whole and 0 < len(line) <= _LONGEST_LINE:
                self.last_text = line.decode(errors="replace")
                if "\ufffd" not in self.last_text:  # noise on the wire, perhaps in place of a digit
                    ranges_m |= ranges_in(self.last_text, self._sensors)
            self._is_whole = True
        self._unfinished = self._unfinished[: _LONGEST_LINE + 1]
        if not self.last_text and self._unfinished and not lines:
            self.last_text = self._unfinished.decode(errors="replace")
        return ranges_m
