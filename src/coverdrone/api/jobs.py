"""Rehearse a job, and what a rehearsal shares with a sortie."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coverdrone.api.arguments import Numbers, named_maps, read_marks
from coverdrone.core.errors import InputError
from coverdrone.core.notices import Progress, silently

if TYPE_CHECKING:
    from coverdrone.maps.plan import FloorPlan
    from coverdrone.missions.job.folder import Job
    from coverdrone.pilots.pilot import Pilot
    from coverdrone.pilots.team.brief import Mark
    from coverdrone.reports.page import Report


def rehearse(
    job: "str | Path | Job",
    pilot: Any = "default",
    *,
    on: Any = None,
    marks: Sequence[Numbers] = (),
    drones: int | None = None,
    radius: float | None = None,
    time_limit: float | None = None,
    min_battery: float = 20,
    seed: int = 0,
    out: str | Path | None = None,
    settings: dict[str, Any] | None = None,
    resolution: float | None = None,
    drawing: bool = False,
    scale: str | None = None,
    progress: Progress = silently,
) -> "Report":
    """The report of `coverdrone job rehearse`, whose `failures` is 1 if the job crashed or was left undone.

    It is also written, with a picture, to the folder `out`, if there is one. The job is not changed.
    """
    from coverdrone.evaluation.jobs import simulate_job
    from coverdrone.missions.orders import Orders
    from coverdrone.reports.page import require_report_folder
    from coverdrone.reports.rehearsal import rehearsal_report

    job = opened(job)
    if out is not None:
        require_report_folder(out)
    truth = truth_of(job, named_maps(on, resolution, None, drawing, scale), "--on MAP")
    loaded = job.load_pilot(pilot, settings)
    asked = {"reserve_percent": min_battery, "seed": seed, "time_limit_s": time_limit_for(job, time_limit)}
    orders = Orders.parse(asked, "rehearse")
    starts = simulated_marks(job, truth, read_marks(marks), drones, orders.seed)
    usable_s = orders.usable_s(loaded.settings.drone.endurance_s)
    loaded = fenced(loaded, job, starts, radius).with_settings({"drone.endurance_s": usable_s})
    # With no plan, what was surveyed need not be in the frame of `on`.
    before = job.survey if job.plan and not job.done else None
    result = simulate_job(loaded, truth, job.brief, starts, seed=orders.seed, survey=before, progress=progress)
    report = rehearsal_report(
        job, result, starts, loaded.settings, is_continued=before is not None, is_drawn=out is not None
    )
    if out is not None:
        report.write(Path(out))
    return report


def opened(job: "str | Path | Job") -> "Job":
    from coverdrone.missions.job.folder import Job

    return job if isinstance(job, Job) else Job(job)


def truth_of(job: "Job", named: "Sequence[FloorPlan]", option: str) -> "FloorPlan":
    """The building that a simulation of the job flies in."""
    truth = named[0] if named else job.plan
    if truth is None:
        raise InputError(f"the job has no plan to fly in, so name a building with {option}")
    return truth


def simulated_marks(
    job: "Job", truth: "FloorPlan", marks: Sequence[Sequence[float]] | None, drones: int | None, seed: int
) -> "tuple[Mark, ...]":
    """As for a real sortie, but a job that has none is given some."""
    from coverdrone.evaluation.jobs import draw_marks

    require_team_size(1 if drones is None else drones)
    if not (marks or job.usual_marks):
        marks = draw_marks(truth, job.brief, job.drone, drones or 1, seed)
    return job.checked_marks(marks, drones)


def require_team_size(drones: int) -> None:
    from coverdrone.pilots.team.brief import MOST_DRONES

    if drones not in range(1, MOST_DRONES + 1):
        raise InputError(f"--drones is a whole number from 1 to {MOST_DRONES}")


def time_limit_for(job: "Job | None", time_limit_s: float | None) -> float:
    """By default a sortie lasts as long as its battery, if that is known."""
    from coverdrone.missions.orders import LONGEST_FLIGHT_S, Orders

    if time_limit_s is not None:
        return time_limit_s
    return LONGEST_FLIGHT_S if job and job.drone.endurance_s else Orders().time_limit_s


def fenced(pilot: "Pilot[Any]", job: "Job", marks: "Sequence[Mark]", radius_m: float | None) -> "Pilot[Any]":
    from coverdrone.missions.job.bounds import fence_for

    if pilot.settings.fence:
        raise InputError("a job is bounded by its zones and by --radius, so its pilot can have no fence of its own")
    fence = fence_for(job.brief, marks, radius_m)
    if fence:
        fence.require_room(pilot.settings.drone)
    return pilot.with_settings({"fence": fence})
