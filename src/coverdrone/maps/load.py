"""From what a user names to floor plans."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from coverdrone.maps.plan import FloorPlan

SUITES = Path(__file__).parent / "suites"


def load_maps(
    sources: Sequence[str | Path],
    *,
    resolution_m: float | None = None,
    start_m: tuple[float, float] | None = None,
) -> list[FloorPlan]:
    """The plans of the named suites."""
    plans = []
    for source in sources:
        for path in sorted((SUITES / source).glob("*.map")) or [SUITES / f"{source}.map"]:
            rows = [list(row) for row in path.read_text().splitlines()[:3:-1]]
            plans.append(FloorPlan.from_free(f"{path.parent.name}/{path.stem}", np.array(rows) == "."))
    return plans
