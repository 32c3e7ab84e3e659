"""`fly --job`: one sortie of a job, on real vehicles or simulated ones."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coverdrone.api.jobs import fenced, simulated_marks, truth_of
from coverdrone.api.links import Link
from coverdrone.api.signals import on_signals
from coverdrone.core.drone_file import DroneFile, body_changes, read_drone_file, wired_as
from coverdrone.core.errors import InputError
from coverdrone.maps.plan import FloorPlan
from coverdrone.missions.job.bounds import is_fenced_in
from coverdrone.missions.job.crew import Crew
from coverdrone.missions.job.folder import Job
from coverdrone.missions.job.result import SortieResult
from coverdrone.missions.job.sortie import OpenSortie
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.team.brief import MOST_DRONES
from coverdrone.vehicles.sources.feed import RangeSource


@dataclass(frozen=True)
class Simulation:
    """What `--lockstep` flies in place of real vehicles."""

    maps: Sequence[FloorPlan]  # the first is the building, and with none the job's plan is
    firmware: str | Path | None
    drones: int | None
    gas: tuple[tuple[float, float], Path] | None  # where it leaks, and the file for its samples


def fly_sortie(
    job: Job,
    pilot: Any,
    asked: Orders,
    *,
    urls: Sequence[str],
    simulation: Simulation | None,
    marks: Sequence[Sequence[float]] | None,
    drone_files: Sequence[str | Path],
    ranges: Sequence[str | RangeSource],
    radius_m: float | None,
    watcher: Watcher,
) -> SortieResult:
    loaded = job.load_pilot(pilot, asked.changes)
    if simulation:
        truth = truth_of(job, simulation.maps, "--lockstep MAP")
        starts = simulated_marks(job, truth, marks, simulation.drones, asked.seed)
    else:
        _require_distinct(urls)
        starts = job.checked_marks(marks, len(urls))
    loaded = fenced(loaded, job, starts, radius_m)
    fence = loaded.settings.fence
    drones = [_described(loaded, job, path) for path in _one_each(drone_files, len(starts), "--drone", may_share=True)]
    sources = _one_each(ranges, len(starts), "--ranges", may_share=False)
    with job.open_sortie(starts, is_simulated=bool(simulation) if asked.arm else None) as sortie, ExitStack() as stack:
        if simulation:
            links = stack.enter_context(_simulated(simulation, truth, sortie, drones, sources, asked))
        else:
            links = [Link(*each) for each in zip(urls, drones, sources, strict=True)]
        crew = Crew(sortie, loaded, watcher)
        crew.warm_up(asked.arm)
        if sortie.before and sortie.before.is_done:
            watcher.on_event("the job is done already, so this sortie looks only for floor that has opened since")
        if fence and radius_m is None:
            watcher.on_event(f"the fence is {fence.radius_m:g} m round each mark; --radius changes that")
        orders = [link.orders(asked, seed=asked.seed + number) for number, link in enumerate(links)]
        with on_signals(crew.interrupt):
            flights = crew.fly([link.connected for link in links], orders)
    survey = job.survey
    return SortieResult(
        number=sortie.number,
        flights=list(map(Link.with_truth, links, flights)),
        covered_m2=job.covered_m2,
        new_m2=job.covered_m2 - (sortie.before.covered_m2 if sortie.before else 0),
        done=job.done,
        fenced_in_m=fence.radius_m if survey and is_fenced_in(survey, job.brief, starts, fence) else None,
    )


def _require_distinct(urls: Sequence[str]) -> None:
    if len(urls) > MOST_DRONES:
        raise InputError(f"a team has at most {MOST_DRONES} drones, and --connect is given {len(urls)} times")
    if len(set(map(str.strip, urls))) < len(urls):
        raise InputError("--connect names one address twice: each drone needs its own")


def _one_each(values: Sequence[Any], drones: int, option: str, may_share: bool) -> list[Any]:
    if len(values) == drones:
        return list(values)
    if len(values) > may_share:
        raise InputError(f"give {option} once for each of the {drones} drone(s), and not {len(values)} time(s)")
    return list(values or [None]) * drones


def _described(pilot: Pilot[Any], job: Job, path: str | Path | None) -> DroneFile:
    """The job's drone, with the calibration and wiring of one vehicle's own file."""
    body = pilot.settings.drone
    own = read_drone_file(path) if path else job.drone
    named = pilot.settings.changed(body_changes(own), str(path)).drone if path else body
    if (named.radius_m, named.sensor_layout) != (body.radius_m, body.sensor_layout):
        raise InputError(f"--drone {path} has another size or other sensors than the job's drone")
    return wired_as(body, own, str(path or job.path))


@contextmanager
def _simulated(
    simulation: Simulation,
    truth: FloorPlan,
    sortie: OpenSortie,
    drones: Sequence[DroneFile],
    sources: Sequence[str | RangeSource | None],
    asked: Orders,
) -> Iterator[list[Link]]:
    """A vehicle on each mark, in one world with the field rules' sensors and surfaces."""
    from coverdrone.evaluation.trial import Trial
    from coverdrone.vehicles.simulated.firmware import open_simulated
    from coverdrone.vehicles.simulated.payload import GasLogger
    from coverdrone.vehicles.simulated.served import SENSOR_EFFECTS, Setup
    from coverdrone.vehicles.simulated.shared_world import SharedWorld
    from coverdrone.world.flight.marks import marked

    logger = GasLogger(*simulation.gas, asked.seed + sortie.number) if simulation.gas else None
    with ExitStack() as stack:
        vehicles = []
        for number, (mark, drone) in enumerate(zip(sortie.marks, drones, strict=True)):
            seed = Trial([truth], seed=asked.seed).world_seed(truth, number)
            setup = Setup(marked(truth, mark, drone, "the mark"), drone, seed, effects=SENSOR_EFFECTS)
            vehicles.append(stack.enter_context(closing(open_simulated(setup, simulation.firmware))))
        scenes = [vehicle.scene for vehicle in vehicles]
        world = SharedWorld(scenes)
        if logger and asked.arm:
            logger.carry_on(scenes, truth.frame, sortie.earliest)
        yield [
            Link(vehicle, drones[number], sources[number], world.turns_of(number))
            for number, vehicle in enumerate(vehicles)
        ]
