"""`--scale`: what a user knows of a drawing's size."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from coverdrone.core.errors import InputError

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
FORMS = "width=12.4 or height=40ft for the building, X1,Y1,X2,Y2=4.2 between two pixels, 1:100 for a PDF, or units=mm"
_LEAF_M = (0.55, 1.15)  # a door's width, in a range too narrow for two units to share
_POINT_M = METRES["in"] / 72
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_LENGTH = re.compile(
    rf"(?P<of>width|height|-?{_NUMBER}(?:,-?{_NUMBER}){{3}})=(?P<length>{_NUMBER})(?P<unit>{'|'.join(METRES)})?"
)


class Scale(NamedTuple):
    """The building's width or height, or the length of one of the drawing's own units. On paper, that is a point."""

    of: Literal["width", "height", "unit", "point"]
    metres: float


def unit_of_doors(radii: Sequence[float]) -> str | None:
    """The unit in which these arcs are doors' swings. Long ones count for more than furniture's rounded corners."""
    leaves = {unit: [each for each in radii if _LEAF_M[0] < each * METRES[unit] < _LEAF_M[1]] for unit in METRES}
    unit = max(METRES, key=lambda unit: sum(leaves[unit]))
    return unit if len(leaves[unit]) > 1 else None


def parse_scale(text: str) -> Scale:
    plain = "".join(str(text).lower().split())
    scale = None
    if ratio := re.fullmatch(rf"1:({_NUMBER})", plain):
        scale = Scale("point", float(ratio[1]) * _POINT_M)
    elif plain.startswith("units=") and (unit := plain.removeprefix("units=")) in METRES:
        scale = Scale("unit", METRES[unit])
    elif known := _LENGTH.fullmatch(plain):
        length_m = float(known["length"]) * METRES[known["unit"] or "m"]
        if known["of"] in ("width", "height"):
            scale = Scale("width" if known["of"] == "width" else "height", length_m)
        else:
            x1, y1, x2, y2 = map(float, known["of"].split(","))
            scale = Scale("unit", length_m / (math.dist((x1, y1), (x2, y2)) or math.inf))
    if scale is None or not 0 < scale.metres < math.inf:
        raise InputError(f"--scale {text!r} is not a size: write {FORMS}")
    return scale
