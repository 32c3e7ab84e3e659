"""Fly a job in simulation, sortie by sortie, through the pilots' public `act`, and score it against the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from coverdrone.core.drone import TICK_S, FlightDrone
from coverdrone.core.errors import InputError
from coverdrone.core.grid import VISITED
from coverdrone.core.notices import Progress, silently
from coverdrone.core.numeric import EIGHT_CONNECTED, Mask
from coverdrone.core.reading import RANGES_M, Reading
from coverdrone.core.units import CELL_M
from coverdrone.evaluation.endings import HOME_M
from coverdrone.maps.cells import inside
from coverdrone.maps.plan import FloorPlan
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.team.brief import MARK_ERROR_DEG, MARK_ERROR_M, MARKS_APART_M, Brief, Mark
from coverdrone.pilots.team.survey import Survey
from coverdrone.pilots.team.team import Member, Team
from coverdrone.task.batch import MOST_IDEAL_TIMES
from coverdrone.world.faults import Fault
from coverdrone.world.flight.floor import COVERABLE, START, START_MARGIN_M, centres_m, floor_flags, footprints, ideal_s
from coverdrone.world.flight.marks import in_map_frame, marked
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.records import FlightWorld, is_flying, site_cells
from coverdrone.world.flight.sensors import sense
from coverdrone.world.flight.state import begin_sortie, build_world, take_off

REACHED = 0.9
MOST_SORTIES = 200
_MOST_DRAWS = 1000


@dataclass(frozen=True)
class FlownFlight:
    ending: str  # or the cause of a misfit
    crashed: bool
    is_home: bool
    pose_error_m: float  # the root mean square, in the job's frame
    trail: NDArray[np.float64]  # (ticks, 3): the true x_m, y_m and heading_deg, from the grid's corner


@dataclass(frozen=True)
class FlownSortie:
    flights: list[FlownFlight]
    coverages: NDArray[np.float64]  # of the whole job, after each tick

    @property
    def aloft_s(self) -> float:
        return len(self.coverages) * TICK_S

    @property
    def coverage(self) -> float:
        return float(self.coverages[-1])


@dataclass(frozen=True)
class JobResult:
    marks: list[Mark]  # the true ones
    sorties: list[FlownSortie]
    survey: Survey
    covered: Mask  # in truth, with any floor past a gap that the rules take to be too narrow
    coverable_m2: float
    ideal_s: float

    @property
    def covered_m2(self) -> float:
        return int(self.covered.sum()) * CELL_M**2

    @property
    def coverage(self) -> float:
        return self.sorties[-1].coverage

    @property
    def reached(self) -> bool:
        return self.coverage >= REACHED

    @property
    def aloft_s(self) -> float:
        return sum(sortie.aloft_s for sortie in self.sorties)

    @property
    def pace(self) -> float:
        ticks = np.count_nonzero(np.concatenate([sortie.coverages for sortie in self.sorties]) < REACHED) + 1
        return ticks * TICK_S / (REACHED * self.ideal_s) if self.reached else math.inf


def outdated(truth: FloorPlan) -> FloorPlan:
    """The plan that the benchmark gives: it lacks every free-standing obstacle."""
    region = ndimage.binary_fill_holes(truth.region, EIGHT_CONNECTED)
    return FloorPlan(truth.name, truth.free | region, region, truth.frame)


def draw_marks(truth: FloorPlan, brief: Brief, drone: FlightDrone, drones: int, seed: int) -> list[Mark]:
    """Random starts that are far enough apart, in the map's own frame."""
    rng = np.random.default_rng([seed, 0])
    starts = floor_flags(truth, drone) & START > 0
    if brief.keep_out:
        starts &= ~inside(truth.frame, starts, brief.keep_out, drone.radius_m + START_MARGIN_M + 2 * MARK_ERROR_M)
    places_m: list[NDArray[np.float64]] = []
    for place_m in rng.permutation(centres_m(starts))[:_MOST_DRAWS]:
        if all(math.dist(place_m, other_m) >= MARKS_APART_M for other_m in places_m):
            places_m.append(place_m)
        if len(places_m) == drones:
            return [in_map_frame(truth, (float(x_m), float(y_m), rng.uniform(0, 360))) for x_m, y_m in places_m]
    raise InputError(f"map {truth.name} has no room for {drones} marks that are {MARKS_APART_M:g} m apart")


def simulate_job(
    pilot: Pilot[Any],
    truth: FloorPlan,
    brief: Brief,
    marks: Sequence[Mark] | None = None,
    drones: int = 1,
    seed: int = 0,
    survey: Survey | None = None,
    most_sorties: int = MOST_SORTIES,
    progress: Progress = silently,
    told: Sequence[Mark] | None = None,
) -> JobResult:
    """Until it is done, or a misfit stops it. `told` are the marks as the pilots get them, by default roughly right."""
    drone = pilot.settings.drone
    marks = list(marks or draw_marks(truth, brief, drone, drones, seed))
    world = _build_site(pilot, truth, marks, seed)
    cells = site_cells(world, 0)
    _keep_to_the_job(world, truth, brief, survey)
    whole_ideal_s = ideal_s(int(world.sites[0]["goal_cells"]), drone)
    rng = np.random.default_rng([seed, 1])
    errors = rng.uniform(-1, 1, (len(marks), 3)) * (MARK_ERROR_M, MARK_ERROR_M, MARK_ERROR_DEG)
    told = told or [tuple(mark) for mark in (marks + errors).tolist()]
    sorties: list[FlownSortie] = []
    while True:
        team = Team(pilot, brief, survey, told)
        for number, member in enumerate(team.pilots):
            member.reset(seed + len(sorties) * len(marks) + number)
        sorties.append(_fly_sortie(world, truth, team.pilots, MOST_IDEAL_TIMES * ideal_s(truth.region_cells, drone)))
        survey = team.survey()
        progress(sorties[-1].coverage, f"{len(sorties)} flown")
        if survey.is_done or len(sorties) >= most_sorties or any(member.misfit for member in team.pilots):
            break
        begin_sortie(world, 0)
    flown_m = np.concatenate([flight.trail[:, :2] for sortie in sorties for flight in sortie.flights])
    covered = (cells & VISITED > 0) | footprints(truth.region, ~truth.region, flown_m, drone.footprint_m)[0]
    return JobResult(marks, sorties, survey, covered, int(world.sites[0]["goal_cells"]) * CELL_M**2, whole_ideal_s)


def _build_site(pilot: Pilot[Any], truth: FloorPlan, marks: Sequence[Mark], seed: int) -> FlightWorld:
    settings = pilot.settings
    plans = [marked(truth, mark, settings.drone, "the mark") for mark in marks]
    seeds = np.random.default_rng([seed, 2]).integers(2**31, size=len(marks)).tolist()
    world = build_world(plans[:1], seeds, settings.drone, Fault(), 0, settings.world, team=len(marks))
    world.bodies[["start_x_m", "start_y_m", "start_heading_deg"]] = [plan.mark for plan in plans]
    world.bodies["has_mark"] = True
    take_off(world, 0, 0)
    return world


def _keep_to_the_job(world: FlightWorld, truth: FloorPlan, brief: Brief, survey: Survey | None) -> None:
    """Only the zones count, and what earlier sorties have covered stays so."""
    cells = site_cells(world, 0)
    site = world.sites[0]
    if brief.cover:
        cells[~inside(truth.frame, truth.free, brief.cover)] &= ~np.uint8(COVERABLE)
    if brief.keep_out:
        cells[inside(truth.frame, truth.free, brief.keep_out)] &= ~np.uint8(COVERABLE)
    if survey and brief.plan and survey.covered.shape == cells.shape:
        cells[survey.covered] |= VISITED
    site["goal_cells"] = np.count_nonzero(cells & COVERABLE)
    site["visited"] = np.count_nonzero(cells & (VISITED | COVERABLE) == VISITED | COVERABLE)
    if not site["goal_cells"]:
        raise InputError("the zones leave no floor that the drone can reach")


def _fly_sortie(world: FlightWorld, truth: FloorPlan, pilots: Sequence[Member], endless_s: float) -> FlownSortie:
    """With no battery, a flight is cut off after `endless_s`."""
    bodies = [world.bodies[i] for i in range(len(pilots))]
    site = world.sites[0]
    row = np.zeros(RANGES_M + len(world.sensor_specs))
    trails: list[list[tuple[float, ...]]] = [[] for _ in pilots]
    visited: list[int] = []
    last_tick = math.inf if pilots[0].settings.drone.endurance_s else endless_s / TICK_S
    while (flying := [i for i, body in enumerate(bodies) if is_flying(body)]) and len(visited) < last_tick:
        setpoints = []
        for i in flying:
            sense(world, i, row)
            setpoints.append(pilots[i].act(Reading.from_row(row.tolist())))
            trails[i].append((bodies[i]["x_m"], bodies[i]["y_m"], bodies[i]["heading_deg"], *pilots[i].job_pose[:2]))
        for i, setpoint in zip(flying, setpoints, strict=True):
            apply_setpoint(world, i, np.array(setpoint.as_row(), float))
        visited.append(site["visited"])
    flights = [_flown(truth, *each) for each in zip(pilots, bodies, map(np.array, trails), strict=True)]
    return FlownSortie(flights, np.array(visited) / site["goal_cells"])


def _flown(truth: FloorPlan, pilot: Member, body: Any, trail: Any) -> FlownFlight:
    errors_m = np.subtract(truth.frame.to_map(trail[:, 0], trail[:, 1]), trail[:, 3:].T)
    from_mark_m = math.dist(body[["x_m", "y_m"]].item(), body[["start_x_m", "start_y_m"]].item())
    return FlownFlight(
        ending=pilot.misfit or pilot.computer.ending,
        crashed=bool(body["crashed"]),
        is_home=not (body["crashed"] or is_flying(body)) and from_mark_m <= HOME_M,
        pose_error_m=math.sqrt((errors_m**2).sum(axis=0).mean()),
        trail=trail[:, :3],
    )
