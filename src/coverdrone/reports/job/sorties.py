"""Each sortie of a job, as a line of a table."""

from collections.abc import Mapping, Sequence

import numpy as np

from coverdrone.missions.endings import as_sentence
from coverdrone.missions.job.history import DroneFlight, Sortie
from coverdrone.reports.table import Cell, Table

_COLUMNS = {"sortie": "d", "drone": "d", "began": "", "minutes": ".1f", "metres": ",.0f"}
_COLUMNS |= {"new m²": "z,.1f", "in all m²": ",.1f", "why it ended": ""}


def sorties_table(sorties: Sequence[Sortie], covered_m2: Mapping[int, float]) -> Table:
    """A row for each drone. `covered_m2` is the job's after each sortie, and stands on that sortie's first row."""
    rows: list[list[Cell]] = []
    before_m2 = 0.0
    for sortie in sorties:
        after_m2 = covered_m2.get(sortie.number)
        areas_m2 = [None, None] if after_m2 is None else [after_m2 - before_m2, after_m2]
        before_m2 = before_m2 if after_m2 is None else after_m2
        for flight in sortie.flights:
            began = f"{flight.started.day} {flight.started:%b %H:%M}"
            rows.append(
                [sortie.number, flight.drone, began, flight.aloft_s / 60, _metres(flight), *areas_m2, _why(flight)]
            )
            areas_m2 = [None, None]
    note = "A sortie is one battery's flight. Its areas are those of all its drones."
    return Table("sorties", "Sorties", _COLUMNS, rows, note if rows else "No sortie has been flown.")


def _metres(flight: DroneFlight) -> float:
    """By a point each second, since the estimate trembles from tick to tick."""
    return float(np.linalg.norm(np.diff(flight.path[::10, 1:3], axis=0), axis=1).sum())


def _why(flight: DroneFlight) -> str:
    return as_sentence(flight.reason) + " Nothing from this flight is counted." * flight.is_misplaced
