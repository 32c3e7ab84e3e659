"""The values in a line of a microcontroller's text."""

import re
from collections.abc import Sequence

from coverdrone.vehicles.sources.text import UNIT, find_sensor

_STAMP = re.compile(
    r"(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d(\.\d+|,\d{3}(?= ))?Z?"  # 2026-03-01 09:15:00.250
    r"|(?<!\w)\[ *[\d.]+\]|\b[\d.]+ ?[mu]?s\b"  # [12.5] and 1250 ms
    r"|(?i:reading|sample|measurement) #?\d+:"
)
_NUMBERED_LABEL = re.compile(r"[a-z]+[ \[]\d+(?=[^\d,;]*[:=])", re.IGNORECASE)  # ToF 0: and tof[0] =
_TROUBLE = (
    r"(?:out of range|no target|time[d ]*out|error|fail(?:ed|ure)?|invalid|nan|null|none|n/a|inf(?:inity)?)"
    r"\b(?! ?[:=] ?0)"
)
_VALUE = re.compile(
    rf"(?<![\w.])(?:(?P<number>[-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) ?(?P<unit>{UNIT})?(?!\w|\.\d)|{_TROUBLE})",
    re.IGNORECASE,
)


def fields_in(line: str, names: Sequence[str]) -> dict[str, re.Match[str]]:
    """A line's values by the words before each. A value with no words of its own is known by its place."""
    line = _NUMBERED_LABEL.sub(lambda label: find_sensor(label[0], names) or label[0], _STAMP.sub(" ", line))
    fields: dict[str, re.Match[str]] = {}
    end = 0
    for place, value in enumerate(_VALUE.finditer(line), 1):
        label = " ".join(re.findall(r"\w+", line[end : value.start()]))
        fields[label if label and label not in fields else f"column {place}"] = value
        end = value.end()
    return fields
