"""A serial monitor's text as a table: each label that keeps coming back is a column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from coverdrone.calibration.cells import UNIT, find_sensor, words_and_unit
from coverdrone.calibration.columns import Row

_STAMP = re.compile(
    r"(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d(\.\d+|,\d{3}(?= ))?Z?"  # 2026-03-01 09:15:00.250
    r"|(?<!\w)\[ *[\d.]+\]|\b[\d.]+ ?[mu]?s\b"  # [12.5] and 1250 ms
    r"|(?i:reading|sample|measurement) #?\d+:"
)
_NUMBERED_LABEL = re.compile(r"[a-z]+[ \[]\d+(?=[^\d,;]*[:=])", re.IGNORECASE)  # ToF 0: and tof[0] =
_TROUBLE = r"(?:out of range|no target|time[d ]*out|error|fail(?:ed|ure)?|invalid|nan|inf)\b(?! ?[:=] ?0)"
_VALUE = re.compile(
    rf"(?<![\w.])(?:(?P<number>[-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) ?(?P<unit>{UNIT})?(?!\w|\.\d)|{_TROUBLE})",
    re.IGNORECASE,
)
_RAREST_SHARE = 0.05  # of the commonest label's lines; anything rarer is a start-up message


def serial_labels(lines: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Each column's heading, by its label. There are none unless the text is mostly readings."""
    counts: Counter[str] = Counter()
    units: dict[str, str] = {}
    for line in lines:
        for label, value in _fields(line, names).items():
            if "," in value[0] and label.startswith("column") and not value["unit"]:
                return {}  # `1,75` may be one number or two
            counts[label] += bool(value["number"])
            if value["unit"] and not words_and_unit(label)[1]:
                units.setdefault(label, f" ({value['unit'].lower()})")
    least = max(2, _RAREST_SHARE * max(counts.values(), default=0))
    kept = [label for label, count in counts.items() if count >= least or find_sensor(label, names)]
    return {label: label + units.get(label, "") for label in kept}


def serial_rows(lines: Iterable[str], labels: Sequence[str], names: Sequence[str]) -> Iterator[tuple[int, Row]]:
    """With their line numbers. Among the readings of a lone series, any word of trouble is one that was missed."""
    has_begun = False
    for number, line in enumerate(lines, 1):
        fields = _fields(line, names)
        row = [fields[label][0] if label in fields else None for label in labels]
        trouble = [value[0] for value in fields.values() if not value["number"]]
        if trouble and has_begun and len(labels) == 1:
            row = [trouble[0]]
        if any(row):
            has_begun = True
            yield number, row


def _fields(line: str, names: Sequence[str]) -> dict[str, re.Match[str]]:
    """A line's values by the words before each. A value with no words of its own is known by its place."""
    line = _NUMBERED_LABEL.sub(lambda label: find_sensor(label[0], names) or label[0], _STAMP.sub(" ", line))
    fields: dict[str, re.Match[str]] = {}
    end = 0
    for place, value in enumerate(_VALUE.finditer(line), 1):
        label = " ".join(re.findall(r"\w+", line[end : value.start()]))
        fields[label if label and label not in fields else f"column {place}"] = value
        end = value.end()
    return fields
