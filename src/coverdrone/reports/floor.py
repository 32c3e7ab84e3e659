"""How much of a floor counts. In flight, coverage is a share of only what the body can get near."""

from collections.abc import Sequence

from coverdrone.core.notices import printable
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.plan import FloorPlan
from coverdrone.reports.table import Cell, Table
from coverdrone.world.flight.floor import ROUTE_MARGIN_M, coverable_cells

_MOSTLY = 0.9  # an ordinary flat loses a few percent to corners and to gaps behind furniture


def _shortfall(name: str, coverable_m2: float, whole_m2: float) -> str:
    share = coverable_m2 / whole_m2
    return f"{printable(name)}: only {coverable_m2:,.1f} of {whole_m2:,.1f} m² ({share:.0%}) counts as coverable"


def floor_warnings(trial: Trial) -> list[str]:
    """One for each map of which much is out of the drone's reach."""
    if trial.drone is None:
        return []
    cause = f"The rest is behind gaps of under {2 * (trial.drone.radius_m + ROUTE_MARGIN_M):.2f} m; `show` draws it."
    return [
        f"{_shortfall(plan.name, cells * CELL_M**2, plan.region_m2)}. {cause}"
        for plan in trial.plans
        if (cells := coverable_cells(plan, trial.drone)) < _MOSTLY * plan.region_cells
    ]


def floor_table(plans: Sequence[FloorPlan], coverable_m2: Sequence[float]) -> Table:
    """Its title says so if much does not count. `coverable_m2` is the mean over each map's flights."""
    rows: list[list[Cell]] = [
        [plan.name, area_m2, plan.region_m2, 100 * area_m2 / plan.region_m2]
        for plan, area_m2 in zip(plans, coverable_m2, strict=True)
    ]
    plan, least_m2 = min(zip(plans, coverable_m2, strict=True), key=lambda pair: pair[1] / pair[0].region_m2)
    is_short = least_m2 < _MOSTLY * plan.region_m2
    return Table(
        "floor",
        _shortfall(plan.name, least_m2, plan.region_m2) if is_short else "Floor that counts",
        {"map": "", "coverable m²": ",.1f", "of m²": ",.1f", "%": ".0f"},
        rows,
        "Coverage, finish and pace are of the coverable floor: what the body can get near, inside any fence.",
    )
