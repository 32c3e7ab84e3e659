"""How flights ended, as table cells and as JSON."""

from typing import Any

from coverdrone.evaluation.score import Outcomes
from coverdrone.evaluation.statistics import median, upper_bound
from coverdrone.reports.table import Cell, plain

FLIGHT_COLUMNS = {"flights": ",d", "crashes": ",d", "crash % at most": ".2f", "finish %": ".1f", "pace": ".2f"}
FLIGHT_NOTE = (
    "The crash rate's bound is one-sided, at 95%. A flight finishes if it reaches 90% and never crashes. "
    "Pace is the median time to 90% over the ideal time for that much."
)


def flight_cells(outcomes: Outcomes) -> list[Cell]:
    flights, crashes = outcomes["crashed"].size, int(outcomes["crashed"].sum())
    finish = 100 * float(outcomes["finished"].mean())
    return [flights, crashes, 100 * upper_bound(crashes, flights), finish, median(outcomes["pace"])]


def flight_json(outcomes: Outcomes) -> dict[str, Any]:
    flights, crashes, pace = outcomes["crashed"].size, int(outcomes["crashed"].sum()), median(outcomes["pace"])
    return {
        "flights": flights,
        "crashes": crashes,
        "crash_rate": crashes / flights,
        "crash_rate_upper": upper_bound(crashes, flights),
        "pace": plain(pace.value),
        "pace_interval": [plain(pace.low), plain(pace.high)],
        "closest_m": float(outcomes["closest_m"].min()),
    } | {name: float(outcomes[name].mean()) for name in ("finished", "landed", "landed_home", "mission", "minutes")}
