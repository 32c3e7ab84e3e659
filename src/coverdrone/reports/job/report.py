"""The report that is handed to a client. Its first page gives the site, the result and the plan."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from coverdrone.core.notices import printable
from coverdrone.core.numeric import Floats, Mask
from coverdrone.maps.ros_writer import ros_map_files
from coverdrone.missions.job.folder import Job
from coverdrone.missions.job.history import Sortie
from coverdrone.reports.job.changes import find_changes
from coverdrone.reports.job.floor import (
    OUT_OF_REACH,
    Fate,
    FloorAccount,
    account_for_floor,
    unflown_survey,
)
from coverdrone.reports.job.payload.join import Samples
from coverdrone.reports.job.payload.results import payload_results, samples_csv
from coverdrone.reports.job.pictures import changes_picture, floor_picture, paths_picture
from coverdrone.reports.job.sorties import sorties_table
from coverdrone.reports.job.summary import places, summary_of
from coverdrone.reports.job.tables import changes_table, floor_table, gaps_table, zones_table
from coverdrone.reports.page import Plot, Report
from coverdrone.reports.ros_bag import flight_bag
from coverdrone.reports.table import Cell, Table

_MOST_PEAKS = 4  # in the summary; the table has them all


def job_report(job: Job, sorties: Sequence[Sortie], payloads: Sequence[Samples], with_bags: bool) -> Report:
    survey = job.survey or unflown_survey(job.plan)
    placed = [(sortie, flight) for sortie in sorties for flight in sortie.flights if not flight.is_misplaced]
    marks = sorted({flight.mark for _, flight in placed}) or job.marks
    floor = account_for_floor(survey, job.brief, marks, job.drone)
    paths_m: dict[int, list[Floats]] = {}
    for sortie, flight in placed:
        if len(flight.path):
            paths_m.setdefault(sortie.number, []).append(flight.path[:, 1:3])

    covered_m2 = job.covered_by_sortie_m2
    summary = summary_of(floor, sorties, covered_m2)
    parts: list[Table | Plot] = []
    files: dict[str, bytes] = {}
    if floor.has_floor:
        parts += [Plot("Covered, missed and unreachable floor", floor_picture(floor), _footprint_note(job))]
        parts += [floor_table(floor), gaps_table(floor)]
        parts += [zones_table(floor, list(job.cover))] if job.cover else []
        files |= ros_map_files("map", *_known_map(floor), floor.frame)
    if payloads:
        results = payload_results(payloads, floor, {**job.cover, **job.keep_out})
        summary += results.peaks[:_MOST_PEAKS] + results.warnings
        parts += results.parts
        files["samples.csv"] = samples_csv(payloads).encode("utf-8-sig")
    if job.plan and paths_m:
        flown_m = np.concatenate([path_m for own_m in paths_m.values() for path_m in own_m])
        changes = find_changes(survey, job.plan, flown_m)
        summary += [f"The building differs from its plan in {places(len(changes))}."] * bool(changes)
        parts += [Plot("Where the building differs from its plan", changes_picture(floor, changes))] if changes else []
        parts.append(changes_table(changes))
    parts.append(sorties_table(sorties, covered_m2))
    if paths_m and floor.has_floor:
        parts.append(Plot("Paths flown", paths_picture(floor, paths_m)))
    if with_bags:
        files |= _bags(sorties, floor)

    facts = {"Site": job.site, "Flown": _days(sorties), "Reported": _day(date.today())}
    if sorties:
        facts["Sorties"] = f"{len(sorties):,}"
        facts["Minutes aloft"] = f"{sum(sortie.aloft_s for sortie in sorties) / 60:,.1f}"
    title = f"Coverage report: {job.site}"
    return Report(title, list(map(printable, summary)), parts, [_totals(job, floor, sorties)], facts=facts, files=files)


def _known_map(floor: FloorAccount) -> tuple[Mask, Mask]:
    """The free cells and the walls."""
    walls = (floor.fates == Fate.WALL) | floor.obstacles
    return floor.free & ~walls, walls


def _bags(sorties: Sequence[Sortie], floor: FloorAccount) -> dict[str, bytes]:
    bags = {}
    for sortie in sorties:
        for flight in sortie.flights:
            log = replace(flight.log, ticks=[tick for tick in flight.log.ticks if tick.pose])
            bag = flight_bag(log, flight.path[:, 1:].tolist(), *_known_map(floor), floor.frame)
            bags[f"sortie-{sortie.number}-drone-{flight.drone}.mcap"] = bag
    return bags


def _footprint_note(job: Job) -> str:
    return (
        f"Floor is covered once the drone has passed within {job.drone.footprint_m:g} m of it with nothing between. "
        "All places and areas are by the drone's own sensors."
    )


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _days(sorties: Sequence[Sortie]) -> str:
    days = sorted({sortie.started.date() for sortie in sorties})
    return " to ".join(map(_day, dict.fromkeys(days[:1] + days[-1:]))) or "not yet"


def _totals(job: Job, floor: FloorAccount, sorties: Sequence[Sortie]) -> Table:
    """For programs."""
    areas_m2 = {
        f"{fate.name.lower().replace('_', ' ')} m²": floor.area_m2(fate)
        for fate in (Fate.COVERED, Fate.MISSED, *OUT_OF_REACH)
    }
    columns = {"site": "", "finished": "", "sorties": "d"} | dict.fromkeys([*areas_m2, "% within reach"], ",.1f")
    row: list[Cell] = [job.site, "yes" if floor.is_done else "no", len(sorties), *areas_m2.values(), 100 * floor.share]
    return Table("job", "Totals", columns, [row])
