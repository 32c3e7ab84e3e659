"""A floor plan as text, with a sketch of it for the terminal."""

import math

import numpy as np

from coverdrone.reports.plan_floor import CountedFloor

_SKETCH_CHARACTERS = 78
_SHADES = np.array([" ", "▒", "░", "█"])


def plan_lines(floor: CountedFloor) -> list[str]:
    facts = floor.facts()
    left_out = facts["left_out"]
    step = math.ceil(max(floor.plan.free.shape) / _SKETCH_CHARACTERS)
    kinds = floor.kinds(2 * step, step)  # a character is twice as tall as it is wide
    share = np.count_nonzero(floor.coverable) / floor.plan.region_cells
    return [
        "{name}: {width_m} × {height_m} m, {width_cells} × {height_cells} cells".format(**facts),
        "free {free_m2:,.2f} m², reachable {reachable_m2:,.2f} m²".format(**facts),
        "coverable under the flight rules: {coverable_m2:,.2f} m² of {reachable_m2:,.2f} m² ".format(**facts)
        + f"({share:.1%}); the rest (▒) does not count",
        *[f"  {floor.why_none}"] * bool(floor.why_none),
        "left out (░): {count} region(s), {area_m2:,.2f} m²".format(**left_out),
        *("  {area_m2:,.2f} m² at --start={start_m[0]},{start_m[1]}".format(**each) for each in left_out["largest"]),
        *("".join(row) for row in _SHADES[kinds[::-1]]),
    ]
