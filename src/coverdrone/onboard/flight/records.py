"""How a stage keeps what it remembers, and what it is told of its drone."""

from typing import Any

import numpy as np

from coverdrone.core.jit import Records, record


def one_row(**values: Any) -> Records:
    """A record with these fields, typed by their values, which may be such rows. Kernels read `row[0].name`."""
    row = np.zeros(1, record(**{name: np.asarray(value).dtype for name, value in values.items()}))
    for name, value in values.items():
        row[name] = value
    return row
