"""The numbers of a column. `1,034` means one thing or another by what the cells round it show."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from coverdrone.core.errors import InputError
from coverdrone.core.numeric import Floats

_DIGITS = r"\d+[.,]?\d*|[.,]\d+|\d{1,3}(?P<group>[.,' ])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d*)?"
_UNIT = r"[^\d\s.,:;|/+-][^\s:;|,]{0,11}"
_NUMBER = re.compile(rf"'?(?P<sign>[-+]?) ?(?P<digits>{_DIGITS})(?P<exponent>[eE][-+]?\d+)? ?(?P<unit>{_UNIT})?", re.A)
_SPELLINGS = str.maketrans("−–\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}’", "--   '")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_OTHER_MARK = {".": ",", ",": "."}
_PLAIN = {mark: str.maketrans(mark, ".", f"{other}' ") for mark, other in _OTHER_MARK.items()}
_MOST_CHARACTERS = 60
_LARGEST = 1e30  # anything more is a driver's word for no reading


def number_parts(text: str) -> re.Match[str] | None:
    if len(text) > _MOST_CHARACTERS:
        return None
    return _NUMBER.fullmatch((text if text.isascii() else text.translate(_SPELLINGS)).strip())


class NumberColumn:
    """Each different cell is parsed once."""

    def __init__(self, heading: str, cells: Sequence[str]) -> None:
        self._heading = heading
        self._cells = cells
        counts = Counter(cells)
        self._parts = {text: parts for text in counts if (parts := number_parts(text))}
        self._units = sorted({parts["unit"] for parts in self._parts.values()} - {None})
        # "ERR" may fill most of a sensor's column. But in a column of remarks, most different cells are words.
        words = sum(text not in self._parts and bool(text.strip()) for text in counts)
        self.is_numeric = len(self._parts) >= max(words, 1) and len(self._units) < 2
        self.unit = "".join(self._units)  # if the cells carry one
        self._marks = {text: _decimal_mark(parts["digits"]) for text, parts in self._parts.items()}
        self.decimal_marks = set(self._marks.values()) - {""}

    @property
    def why_text(self) -> str:
        """Of a column that is not numeric."""
        cause = f"has both {' and '.join(self._units[:2])} after its numbers" if len(self._units) > 1 else "holds words"
        return f"The column {self._heading!r} {cause}, so it is kept as text."

    def read(self, file_marks: set[str], delimiter: str) -> Floats:
        """`nan` where a cell is blank or text. `file_marks` are the decimal marks that the file is known to use."""
        doubtful = next((parts[0] for parts in self._parts.values() if _AMBIGUOUS.fullmatch(parts["digits"])), None)
        mark = self._settle(doubtful, self.decimal_marks or file_marks, delimiter) if doubtful else "."
        known = {text: _value(parts, self._marks[text] or mark) for text, parts in self._parts.items()}
        values = np.array([known.get(text, np.nan) for text in self._cells])
        return np.where(abs(values) < _LARGEST, values, np.nan)

    def _settle(self, doubtful: str, known_marks: set[str], delimiter: str) -> str:
        """The decimal mark of cells such as `1,034`."""
        written = "," if "," in doubtful else "."
        if len(known_marks) == 1:
            return min(known_marks)
        if not known_marks:
            if written == ("," if delimiter == ";" else "."):
                return written
            if any(re.fullmatch(r"\d{3}", parts["digits"]) for parts in self._parts.values()):
                return _OTHER_MARK[written]
            if written == ".":
                return written
        raise InputError(
            f"{doubtful} in the column {self._heading!r} may be a fraction or thousands: "
            "save it with decimal points and no thousands separator"
        )


def _decimal_mark(digits: str) -> str:
    """That these digits must be using, or "" if they do not tell."""
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0 or _AMBIGUOUS.fullmatch(digits):
        return ""
    return digits[last] if digits.count(digits[last]) == 1 else _OTHER_MARK[digits[last]]


def _value(parts: re.Match[str], mark: str) -> float:
    return float(parts["sign"] + parts["digits"].translate(_PLAIN[mark]) + (parts["exponent"] or ""))
