"""A name for each number that a network is shown."""

from itertools import product

from coverdrone.onboard.flight.settings import COURSE_FEATURES, COURSES
from coverdrone.onboard.lab.settings import LabSettings
from coverdrone.onboard.rules import AnySettings, channel_blocks

_LANES = ("left_ahead", "right_ahead", "left_back", "right_back")
_REGION = ("open", "unseen", "rate", "distance")
_MOTION = ("ahead_speed", "side_speed", "idleness", "recent_pace", "has_route", "route_length")


def feature_labels(settings: AnySettings) -> dict[str, list[str]]:
    """For each group of hand-made features, what tells its members apart. A direction is in degrees to the left."""
    if not isinstance(settings, LabSettings):
        return {name: _directions(360 // COURSES) for name in COURSE_FEATURES} | {"motion": list(_MOTION)}
    sweeps = ("sweep_new", "sweep_unseen", "sweep_tidiness", "sweep_length")
    return {name: _directions(settings.lab.turn_deg) for name in sweeps} | {
        "lane_new": list(_LANES),
        "lane_tidiness": list(_LANES),
        "patch": [f"{ahead},{left}" for ahead, left in product(range(-2, 3), repeat=2)],
        "squareness": ["cos", "sin", "is_square"],
        "progress": ["recent_pace", "lasting_pace", "idle_time", "flight_time"],
        "regions": [f"{name},{east},{north}" for name, north, east in product(_REGION, range(-2, 3), range(-2, 3))],
    }


def names_of(settings: AnySettings, columns: slice) -> list[str]:
    """Such as `sweep_new[45]`. The members of any other block are numbered."""
    labels = feature_labels(settings)
    return [
        f"{name}[{label}]"
        for name, block in channel_blocks(settings).items()
        if columns.start <= block.start < columns.stop
        for label in labels.get(name, range(block.stop - block.start))
    ]


def _directions(step_deg: int) -> list[str]:
    return list(map(str, range(0, 360, step_deg)))
