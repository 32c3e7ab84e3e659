"""A serial monitor's text as a table: each label that keeps coming back is a column."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from coverdrone.calibration.columns import Row
from coverdrone.vehicles.sources.fields import fields_in
from coverdrone.vehicles.sources.text import find_sensor, words_and_unit

_RAREST_SHARE = 0.05  # of the commonest label's lines; anything rarer is a start-up message


def serial_labels(lines: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Each column's heading, by its label. There are none unless the text is mostly readings."""
    counts: Counter[str] = Counter()
    units: dict[str, str] = {}
    for line in lines:
        for label, value in fields_in(line, names).items():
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
        fields = fields_in(line, names)
        row = [fields[label][0] if label in fields else None for label in labels]
        trouble = [value[0] for value in fields.values() if not value["number"]]
        if trouble and has_begun and len(labels) == 1:
            row = [trouble[0]]
        if any(row):
            has_begun = True
            yield number, row
