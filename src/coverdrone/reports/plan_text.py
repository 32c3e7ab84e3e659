"""A floor plan as text, with a sketch of it for the terminal."""

import math

import numpy as np

from coverdrone.maps.plan import FloorPlan
from coverdrone.maps.summary import summarize
from coverdrone.maps.transform import coarse_kinds

_SKETCH_CHARACTERS = 78
_SHADES = np.array([" ", "░", "█"])


def plan_text(plan: FloorPlan) -> str:
    facts = summarize(plan)
    left_out = facts["left_out"]
    step = math.ceil(max(plan.free.shape) / _SKETCH_CHARACTERS)
    kinds = coarse_kinds(plan, 2 * step, step)  # a character is twice as tall as it is wide
    return "\n".join(
        [
            "{name}: {width_m} × {height_m} m, {width_cells} × {height_cells} cells".format(**facts),
            "free {free_m2:,.2f} m², reachable {reachable_m2:,.2f} m²".format(**facts),
            "left out (░): {count} region(s), {area_m2:,.2f} m²".format(**left_out),
            *(
                "  {area_m2:,.2f} m² at --start={start_m[0]},{start_m[1]}".format(**each)
                for each in left_out["largest"]
            ),
            *("".join(row) for row in _SHADES[kinds[::-1]]),
        ]
    )
