"""What a job is likely to take, from flying it in simulation."""

from collections.abc import Sequence

from coverdrone.evaluation.jobs import REACHED, JobResult
from coverdrone.missions.job.bounds import is_fenced_in
from coverdrone.missions.job.folder import Job
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.pilots.team.brief import Mark
from coverdrone.reports.job.floor import OUT_OF_REACH, Fate, account_for_floor
from coverdrone.reports.job.pictures import floor_picture
from coverdrone.reports.job.tables import floor_table, gaps_table, zones_table
from coverdrone.reports.page import Plot, Report
from coverdrone.reports.table import Cell, Table


def rehearsal_report(
    job: Job, result: JobResult, marks: Sequence[Mark], settings: FlightSettings, is_continued: bool, is_drawn: bool
) -> Report:
    """`settings` are the pilot's, whose endurance is what it may use of a battery."""
    floor = account_for_floor(result.survey, job.brief, marks, settings.drone)
    crashes = sum(flight.crashed for sortie in result.sorties for flight in sortie.flights)
    is_cut_short = is_fenced_in(result.survey, job.brief, marks, settings.fence)
    is_done = result.survey.is_done and not is_cut_short
    out_of_reach_m2 = sum(map(floor.area_m2, OUT_OF_REACH))
    sorties = len(result.sorties)
    totals: list[Cell] = [len(marks), sorties, sorties * len(marks), result.aloft_s / 60]
    totals += [floor.area_m2(Fate.COVERED), 100 * floor.share, out_of_reach_m2, crashes, "yes" if is_done else "no"]
    columns = {"drones": "d", "sorties": "d", "batteries": "d", "minutes": ",.1f", "covered m²": ",.1f"}
    columns |= {"% of floor within reach": ".1f", "out of reach m²": ",.1f", "crashes": "d", "done": ""}

    batteries = f"{sorties} {'battery' if sorties == 1 else 'batteries'}"
    team = f" for each of {len(marks)} drones" * (len(marks) > 1)
    summary = [
        f"{'The rest of the job' if is_continued else 'The job'} took {batteries}{team}, "
        f"and {result.aloft_s / 60:,.1f} minutes in the air.",
        f"It covered {floor.share:.0%} of the floor within reach, and {out_of_reach_m2:,.1f} m² is out of reach.",
    ]
    if settings.fence and is_cut_short:
        summary.append(f"The floor goes on past the fence of {settings.fence.radius_m:g} m: widen it with --radius.")
    elif not is_done:
        summary.append("It was stopped before it was done.")
    elif floor.share < REACHED:
        missed = f"{floor.area_m2(Fate.MISSED):,.1f} m² was missed"
        summary.append(f"{missed}. If that is too far for one battery, a mark nearer to it will help.")
    if crashes:
        summary.append(f"There were {crashes} crash(es).")
    if not job.drone.endurance_s:
        summary.append("The job does not say how long a battery lasts: give endurance_s under [drone] in job.toml.")

    parts: list[Table | Plot] = [Table("rehearsal", "The rehearsal", columns, [totals], _method(marks, settings))]
    parts += [Plot("The floor", floor_picture(floor))] if is_drawn else []
    parts += [floor_table(floor), gaps_table(floor)]
    parts += [zones_table(floor, list(job.cover))] if job.cover else []
    failures = int(bool(crashes) or not is_done)
    return Report(f"A rehearsal of {job.site}", summary, parts, [_sorties_table(result)], failures)


def _method(marks: Sequence[Mark], settings: FlightSettings) -> str:
    places = "; ".join(",".join(f"{round(value, 2):zg}" for value in mark) for mark in marks)
    return f"Under the field rules, from the mark(s) {places}, with {settings.drone.endurance_s:g} s of each battery."


def _sorties_table(result: JobResult) -> Table:
    rows: list[list[Cell]] = [
        [number, drone, sortie.aloft_s / 60, "crashed" if flight.crashed else flight.ending]
        for number, sortie in enumerate(result.sorties, 1)
        for drone, flight in enumerate(sortie.flights, 1)
    ]
    return Table("sorties", "Sorties", {"sortie": "d", "drone": "d", "minutes": ".1f", "ending": ""}, rows)
