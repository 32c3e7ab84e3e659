"""`coverdrone job`."""

from collections.abc import Sequence
from pathlib import Path

from cyclopts import App

from coverdrone.api import jobs
from coverdrone.api.arguments import named_maps, read_marks
from coverdrone.cli.job_report import report
from coverdrone.cli.options import (
    Changes,
    Drawing,
    Json,
    Marks,
    Parts,
    Repeatable,
    Resolution,
    Scale,
    Seed,
    Start,
    settings_of,
    supply,
)
from coverdrone.cli.output import print_lines, progress_bar, publish
from coverdrone.core.errors import InputError

app = App(name="job", help="Cover a whole floor, over several batteries and drones.", sort_key=7.5)


@app.command(sort_key=0)
def new(
    folder: Path,
    /,
    *,
    plan: str | None = None,
    resolution: Resolution = None,
    drawing: Drawing = False,
    scale: Scale = None,
    start: Start = None,
    drone: Path | None = None,
    battery: float | None = None,
    site: str | None = None,
    marks: Marks = (),
    cover: Repeatable = (),
    keep_out: Repeatable = (),
) -> None:
    """Make a job. Places are in metres in the plan's frame, which `coverdrone map --out` draws.

    Parameters
    ----------
    folder
        Where the job is kept.
    plan
        A map or a drawing of the floor. With none, the drones make their own map.
    drone
        crazyflie, camera, lidar, or a TOML file that describes the drone.
    battery
        The seconds that a battery lasts. By default the drone's endurance_s.
    site
        The building's name, for reports. By default the folder's.
    cover
        A zone to cover, as NAME=X,Y,X,Y for a rectangle's opposite corners, or with more corners for a polygon.
        Repeatable. With none, all the floor is covered.
    keep_out
        A zone to keep out of, likewise.
    """
    from coverdrone.missions.job.folder import Job

    job = Job.create(
        folder,
        named_maps(plan, resolution, start, drawing, scale) or None,
        drone,
        battery=battery,
        site=site,
        marks=read_marks(marks) or (),
        cover=_zones(cover, "--cover"),
        keep_out=_zones(keep_out, "--keep-out"),
    )
    floor = f"{job.plan.region_m2:,.1f} m² of floor" if job.plan else "no plan"
    zones = f"{len(job.cover)} zone(s) to cover and {len(job.keep_out)} to keep out of"
    print_lines(f"Made {folder}, with {floor}, {len(job.marks)} mark(s), {zones}.")


@app.command(sort_key=1)
def rehearse(
    folder: Path,
    /,
    *,
    pilot: str = "default",
    on: str | None = None,
    resolution: Resolution = None,
    drawing: Drawing = False,
    scale: Scale = None,
    marks: Marks = (),
    drones: int | None = None,
    radius: float | None = None,
    time_limit: float | None = None,
    min_battery: float = 20,
    seed: Seed = 0,
    out: Path | None = None,
    changes: Changes = (),
    parts: Parts = (),
    as_json: Json = False,
) -> int:
    """Fly what is left of a job in simulation, and tell the batteries, the minutes and the floor out of reach.

    The job is not changed. Exits with 1 if a drone crashed, or the job was left undone.

    Parameters
    ----------
    folder
        The job.
    pilot
        A pilot, as for eval.
    on
        The map of the building to fly in. By default the job's plan.
    drones
        How many fly at once. By default one for each mark.
    radius
        As for fly.
    time_limit
        As for fly.
    min_battery
        As for fly.
    seed
        Chooses the surfaces, the people, the errors and any marks.
    out
        A folder for report.html, which has a picture of the floor.
    """
    supply(parts)
    with progress_bar("Rehearsing") as progress:
        rehearsal = jobs.rehearse(
            folder,
            pilot,
            on=on,
            marks=marks,
            drones=drones,
            radius=radius,
            time_limit=time_limit,
            min_battery=min_battery,
            seed=seed,
            out=out,
            settings=settings_of(changes),
            resolution=resolution,
            drawing=drawing,
            scale=scale,
            progress=progress,
        )
    publish(rehearsal, out, as_json)
    return rehearsal.failures


app.command(report, sort_key=2)


@app.command(sort_key=3)
def rebuild(folder: Path, /) -> None:
    """Work out afresh, from a job's logs, what is known and covered.

    Parameters
    ----------
    folder
        The job.
    """
    job = jobs.opened(folder)
    job.rebuild()
    state = "The job is done." if job.done else "There is more to cover."
    print_lines(f"{len(job.sorties)} sortie(s) have covered {job.covered_m2:,.1f} m². {state}")


def _zones(texts: Sequence[str], option: str) -> dict[str, list[tuple[float, float]]]:
    zones = {}
    for text in texts:
        name, _, places = map(str.strip, text.rpartition("="))
        try:
            numbers = [float(part) for part in places.split(",")]
            corners = list(zip(numbers[::2], numbers[1::2], strict=True))
        except ValueError:
            corners = []
        if not name or len(corners) < 2:
            raise InputError(f"{option} {text!r}: write a name and two or more corners, such as kitchen=0,0,4,3.5")
        if name in zones:
            raise InputError(f"{option}: two zones are called {name!r}")
        zones[name] = corners
    return zones
