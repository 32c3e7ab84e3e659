"""Fly a vehicle, or serve a simulated one."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coverdrone.api.arguments import Numbers, named_maps, read_marks, read_point, several
from coverdrone.api.jobs import opened, time_limit_for
from coverdrone.api.signals import on_signals
from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.core.files import require_folder
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.core.drone_file import DroneFile
    from coverdrone.maps.plan import FloorPlan
    from coverdrone.missions.endings import FlightResult
    from coverdrone.missions.job.folder import Job
    from coverdrone.missions.job.result import SortieResult
    from coverdrone.missions.orders import Orders, Watcher
    from coverdrone.vehicles.simulated.served import Setup
    from coverdrone.vehicles.sources.feed import RangeSource

_LONGEST_DELAY_S = 10


def fly(
    pilot: Any = "default",
    *,
    connect: str | Sequence[str] | None = None,
    lockstep: Any = None,
    firmware: str | Path | None = None,
    arm: bool = False,
    job: "str | Path | Job | None" = None,
    marks: Sequence[Numbers] = (),
    drones: int | None = None,
    source: Numbers | None = None,
    payload: str | Path | None = None,
    drone: str | Path | Sequence[str | Path] | None = None,
    ranges: "str | RangeSource | Sequence[str | RangeSource] | None" = None,
    altitude: float | None = None,
    radius: float | None = None,
    fence: str | Path | None = None,
    time_limit: float | None = None,
    min_battery: float = 20,
    origin: Numbers | None = None,
    listen: float = 10,
    log: str | Path | None = None,
    seed: int = 0,
    settings: dict[str, Any] | None = None,
    resolution: float | None = None,
    drawing: bool = False,
    scale: str | None = None,
    start: Numbers | None = None,
    watcher: "Watcher | None" = None,
) -> "FlightResult | SortieResult":
    """One flight, or one sortie of a job, with the options of `coverdrone fly`. Without `arm` it only listens.

    It returns however the flight ends, so look at `went_well`. In the main thread, Ctrl-C lands every drone.
    With a job, `lockstep=True` flies in the job's own plan.
    """
    urls, drone_files, sources = map(several, (connect, drone, ranges))
    if bool(urls) == (lockstep is not None):
        raise InputError("give --connect with the autopilot's address, or --lockstep with a map; there is no default")
    if urls:
        if resolution is not None or start is not None or drawing or scale:
            raise InputError("--resolution, --drawing, --scale and --start describe a map, and a real vehicle has none")
        simulated = {"--firmware": firmware, "--drones": drones, "--source": source, "--payload": payload}
        _refuse(simulated, "is for the simulated vehicle, so give --lockstep with a map in place of --connect")
    else:
        require_extra("vehicle", "fly --lockstep")
    if job is None:
        _refuse({"--mark": marks or None, "--drones": drones, "--source": source, "--payload": payload}, "needs --job")
        if lockstep is True or max(map(len, (urls, drone_files, sources))) > 1:
            raise InputError("without --job, --lockstep needs a map, and --connect, --drone and --ranges take one")
    else:
        _refuse({"--fence": fence, "--log": log}, "is for a lone flight: a job has its zones, and keeps its own logs")
    if (source is None) != (payload is None):
        raise InputError("give both --source, where the simulated gas leaks, and --payload, the file for its samples")
    from coverdrone.missions.orders import Orders, Watcher

    job = None if job is None else opened(job)
    asked = {
        "log": _new_log(log, arm and not job),
        "arm": arm,
        "altitude_m": altitude,
        "time_limit_s": time_limit_for(job, time_limit),
        "listen_s": listen,
        "reserve_percent": min_battery,
        "origin_deg": origin.split(",") if isinstance(origin, str) else origin,
        "seed": seed,
        "changes": settings,
    }
    orders = Orders.parse({key: value for key, value in asked.items() if value is not None}, "fly")
    maps = named_maps(None if lockstep is True else lockstep, resolution, start, drawing, scale)
    if job is None:
        url, drone_file, range_source = (each[0] if each else None for each in (urls, drone_files, sources))
        return _fly_alone(pilot, orders, url or maps[0], firmware, drone_file, range_source, fence, radius, watcher)
    from coverdrone.api.job_flying import Simulation, fly_sortie

    gas = (read_point(source, "--source"), Path(payload)) if source is not None and payload is not None else None
    return fly_sortie(
        job,
        pilot,
        orders,
        urls=urls,
        simulation=None if urls else Simulation(maps, firmware, drones, gas),
        marks=read_marks(marks),
        drone_files=drone_files,
        ranges=sources,
        radius_m=radius,
        watcher=watcher or Watcher(),
    )


def _refuse(options: dict[str, Any], why: str) -> None:
    for option, value in options.items():
        if value is not None:
            raise InputError(f"{option} {why}")


def _fly_alone(
    pilot: Any,
    asked: "Orders",
    where: "str | FloorPlan",
    firmware: str | Path | None,
    drone: str | Path | None,
    ranges: "str | RangeSource | None",
    fence: str | Path | None,
    radius_m: float | None,
    watcher: "Watcher | None",
) -> "FlightResult":
    """`where` is a vehicle's address, or the building of a simulated one."""
    from coverdrone.api.links import Link
    from coverdrone.core.drone_file import wired
    from coverdrone.core.zones import Fence, read_fence
    from coverdrone.missions.flight import Flight
    from coverdrone.missions.orders import Watcher
    from coverdrone.missions.shielded_pilot import warm_up
    from coverdrone.pilots.load import load_pilot

    loaded = load_pilot(pilot, "flight", drone=drone, settings=asked.changes)
    described = wired(loaded.settings.drone, drone)
    bounds = read_fence(Path(fence)) if fence else loaded.settings.fence or Fence()
    bounds = bounds.changed({} if radius_m is None else {"radius_m": radius_m}, "--radius")
    bounds.require_room(described)
    with ExitStack() as stack:
        if isinstance(where, str):
            link = Link(where, described, ranges)
        else:
            from coverdrone.vehicles.simulated.firmware import open_simulated

            served = stack.enter_context(closing(open_simulated(_setup(where, described, asked.seed), firmware)))
            link = Link(served, described, ranges)
        warm_up(loaded, bounds)
        vehicle = stack.enter_context(link.connected())
        flight = Flight(vehicle, loaded, link.orders(asked, fence=bounds), watcher or Watcher())
        with on_signals(flight.interrupt):
            result = flight.run()
    return link.with_truth(result)


def serve_vehicle(
    maps: Any,
    *,
    firmware: str | Path | None,
    port: int,
    drone: str | Path | None,
    seed: int,
    fault: str | None,
    loss: float,
    delay: float,
    parameters: dict[str, Any],
    seconds: float | None,
    resolution: float | None,
    drawing: bool,
    scale: str | None,
    start: str | None,
) -> dict[str, Any]:
    """`coverdrone vehicle`: one flight in real time, or until a signal. Returns the truth about it."""
    require_extra("vehicle", "coverdrone vehicle")
    from coverdrone.core.drone_file import read_drone_file
    from coverdrone.vehicles.clock import WallClock
    from coverdrone.vehicles.simulated.firmware import open_simulated
    from coverdrone.world.faults import Fault

    if not (0 <= loss <= 1 and 0 <= delay <= _LONGEST_DELAY_S):
        raise InputError(f"--loss is a share from 0 to 1, and --delay is from 0 to {_LONGEST_DELAY_S} seconds")
    described = read_drone_file(drone)
    setup = _setup(named_maps(maps, resolution, start, drawing, scale)[0], described, seed)
    setup = setup._replace(fault=Fault.parse(fault or "none", described), port=port, parameters=parameters)
    with closing(open_simulated(setup, firmware)) as served:
        served.radio.loss_in = served.radio.loss_out = loss
        served.radio.delay_s = delay
        with suppress(KeyboardInterrupt), on_signals(_raise_interrupt):
            origin = " --origin {},{}".format(*served.origin_deg) if served.origin_deg else ""
            options = f"{origin} --drone {drone}" if drone else origin
            notify(f"Ready. Fly it with: coverdrone fly default --arm --connect {served.url}{options}")
            served.serve(WallClock(), math.inf if seconds is None else seconds)
    return served.outcome()


def _new_log(log: str | Path | None, arm: bool) -> Path | None:
    if not (log or arm):
        return None
    path = Path(log) if log else Path("flights", f"{datetime.now():%Y-%m-%d-%H%M%S}.jsonl")
    if path.exists():
        raise InputError(f"--log {path} is there already: choose a new name")
    require_folder(path.parent)
    return path


def _setup(plan: "FloorPlan", drone: "DroneFile", seed: int) -> "Setup":
    from coverdrone.evaluation.trial import Trial
    from coverdrone.vehicles.simulated.served import Setup

    return Setup(plan, drone, Trial([plan], seed=seed).world_seed(plan, 0))


def _raise_interrupt(cause: str) -> None:
    raise KeyboardInterrupt
