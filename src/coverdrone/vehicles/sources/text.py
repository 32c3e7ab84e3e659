"""What one cell or heading of a text of ranges says: a distance, a unit, a sensor."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from coverdrone.core.errors import InputError

PER_METRE = {"mm": 1000, "cm": 100, "m": 1}
UNIT = "(mm|cm|m)"

_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?!\1)[.,]\d+")
_THOUSANDS_OF_MM = re.compile(r"[1-9][.,]\d{3}|65[.,]535|32[.,]767")
_NUMBER = re.compile(rf'\s*"?[-+]?\d+([.,]\d*)?\s*{UNIT}?"?[,;]*\s*')
_MOST_NAMES_LISTED = 12


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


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


def words_and_unit(heading: str) -> tuple[list[str], str | None]:
    """`trueDistance (mm)` is `true`, `distance` and `mm`."""
    words = re.findall("[a-z0-9]+", re.sub("([a-z])([A-Z])", r"\1 \2", heading).lower())
    if words and words[-1] in PER_METRE:
        return words[:-1], words[-1]
    return words, None


def find_sensor(text: str, names: Sequence[str]) -> str | None:
    """Case and punctuation do not matter: `ToF 0` is tof0."""
    if text in names:
        return text
    return _by_spelling(tuple(names)).get(_spelling(text))


def sensor_named(text: str, names: Sequence[str]) -> str:
    if not (name := find_sensor(text, names)):
        raise InputError(f"no sensor {text.strip()[:40]!r}: this drone has {listed(names)}")
    return name


def listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= _MOST_NAMES_LISTED else [*names[:_MOST_NAMES_LISTED], "…", names[-1]])


@lru_cache(maxsize=1)
def _by_spelling(names: tuple[str, ...]) -> dict[str, str]:
    return {_spelling(name): name for name in names}


def _spelling(text: str) -> str:
    """A maker's prefix may be left off, as in `TF-Luna`."""
    return re.sub(r"[\W_]", "", text.lower()).removeprefix("tf")
