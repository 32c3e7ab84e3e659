"""How flights ended, as table cells, as JSON and in words."""

import math
from typing import Any

from coverdrone.evaluation.endings import HOME_M, MOVING_MPS, ON_COURSE_DEG, TAKE_OFF_KEYS
from coverdrone.evaluation.episodes import Episode
from coverdrone.evaluation.score import Outcomes
from coverdrone.evaluation.statistics import Estimate, median, upper_bound
from coverdrone.reports.table import Cell, plain

NEAR_MISS_M = 0.05  # about the error of one ToF reading at 1 m

FLIGHT_COLUMNS = {"flights": ",d", "crashes": ",d", "crash % at most": ".2f", "finish %": ".1f", "pace": ".2f"}
FLIGHT_NOTE = (
    "The crash rate's bound is one-sided, at 95%. A flight finishes if it reaches 90% and never crashes. "
    "Pace is the median time to 90% over the ideal time for that much."
)


def flight_cells(outcomes: Outcomes) -> list[Cell]:
    flights, crashes = outcomes["crashed"].size, int(outcomes["crashed"].sum())
    finish = 100 * float(outcomes["finished"].mean())
    return [flights, crashes, 100 * upper_bound(crashes, flights), finish, median(outcomes["pace"])]


MISSION_COLUMNS = {"home %": ".1f", "pose error m": ".2f"}
MISSION_NOTE = (
    f"Home is landing within {HOME_M:g} m of take-off. Pose error is the median, over flights, of the "
    "root-mean-square distance between where the pilot thought that it was and where it was."
)


def mission_cells(outcomes: Outcomes) -> list[Cell]:
    return [100 * float(outcomes["landed_home"].mean()), _pose_error(outcomes)]


def _pose_error(outcomes: Outcomes) -> Estimate:
    """A user's pilot may have no pose."""
    errors_m = outcomes["pose_error_m"]
    return Estimate(math.nan) if math.isnan(errors_m.sum()) else median(errors_m)


def on_course_share(outcomes: Outcomes) -> float:
    moving_ticks = outcomes["moving_ticks"].sum()
    return float(outcomes["on_course_ticks"].sum() / moving_ticks) if moving_ticks else math.nan


def margins(outcomes: Outcomes, *, faces_course: bool, whole_missions: bool) -> dict[str, tuple[str, Cell, str]]:
    """Each heading, with its format, its figure and what it means."""
    gaps_m = outcomes["closest_m"][outcomes["crashed"] == 0]
    figures: dict[str, tuple[str, Cell, str]] = {
        "near misses": (
            ",d",
            _near_misses(outcomes),
            f"A near miss is a flight that came within {100 * NEAR_MISS_M:g} cm of something and did not crash.",
        ),
        "closest m": (
            ".3f",
            float(gaps_m.min()) if len(gaps_m) else None,
            "Closest is from the body's edge, on such flights as did not crash.",
        ),
    }
    if whole_missions:
        figures["finish and land home %"] = ".1f", 100 * float(outcomes["mission"].mean()), ""
    if faces_course:
        meaning = f"On course is the share of ticks above {MOVING_MPS} m/s with the nose within {ON_COURSE_DEG}° of it."
        figures["on course %"] = ".1f", 100 * on_course_share(outcomes), meaning
    if "strayed_m" in outcomes:
        meaning = "Past the fence is the furthest that the drone's centre was outside it."
        figures["past the fence m"] = ".2f", float(outcomes["strayed_m"].max()), meaning
    return figures


def _near_misses(outcomes: Outcomes) -> int:
    return int(((outcomes["closest_m"] < NEAR_MISS_M) & (outcomes["crashed"] == 0)).sum())


def flight_json(outcomes: Outcomes) -> dict[str, Any]:
    flights, crashes = outcomes["crashed"].size, int(outcomes["crashed"].sum())
    pace = median(outcomes["pace"])
    pose_error = _pose_error(outcomes)
    return {
        "flights": flights,
        "crashes": crashes,
        "crash_rate": crashes / flights,
        "crash_rate_upper": upper_bound(crashes, flights),
        "pace": plain(pace.value),
        "pace_interval": [plain(pace.low), plain(pace.high)],
        "pose_error_m": plain(pose_error.value),
        "pose_error_interval": [plain(pose_error.low), plain(pose_error.high)],
        "closest_m": float(outcomes["closest_m"].min()),
        "near_misses": _near_misses(outcomes),
        "on_course": plain(on_course_share(outcomes)),
        "strayed_m": float(outcomes["strayed_m"].max()) if "strayed_m" in outcomes else None,
    } | {name: float(outcomes[name].mean()) for name in ("finished", "landed", "landed_home", "mission", "minutes")}


def take_offs(outcomes: Outcomes) -> list[list[float]]:
    """[x_m, y_m, heading_deg] of each flight, in its map's own frame."""
    return [list(pose) for pose in zip(*(outcomes[key].ravel().tolist() for key in TAKE_OFF_KEYS), strict=True)]


def fate(ending: dict[str, float]) -> str:
    if ending["crashed"]:
        return "crashed"
    if ending["landed"]:
        return "landed at home" if ending["landed_home"] else "landed away from home"
    return "still flying"


def flight_story(episode: Episode) -> str:
    ending = episode.ending
    pose = ",".join(f"{round(ending[key], 3):zg}" for key in TAKE_OFF_KEYS)
    strayed = f" It was at most {ending['strayed_m']:.2f} m past the fence." if "strayed_m" in ending else ""
    return (
        f"Took off at {pose} (X,Y,HEADING in the map's frame). After {60 * ending['minutes']:,.0f} s: {fate(ending)}, "
        f"with {episode.coverage[-1]:.1%} of {ending['coverable_m2']:,.1f} m² covered.{strayed}"
    )
