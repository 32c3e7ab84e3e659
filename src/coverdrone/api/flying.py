"""Fly a vehicle, serve a simulated one, and replay a flight's log."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coverdrone.api.options import read_maps, several
from coverdrone.core.errors import InputError
from coverdrone.core.extras import require_extra
from coverdrone.core.files import locked, require_folder
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.core.drone_file import DroneFile
    from coverdrone.missions.endings import FlightResult
    from coverdrone.missions.orders import Watcher
    from coverdrone.reports.page import Report
    from coverdrone.vehicles.simulated.served import Setup
    from coverdrone.vehicles.sources.feed import RangeSource

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_LONGEST_DELAY_S = 10


def fly(
    pilot: Any,
    *,
    connect: str | None = None,
    lockstep: Any = None,
    firmware: str | Path | None = None,
    arm: bool = False,
    drone: str | Path | None = None,
    ranges: "str | RangeSource | None" = None,
    altitude: float | None = None,
    radius: float | None = None,
    fence: str | Path | None = None,
    time_limit: float = 600,
    min_battery: float = 20,
    origin: str | Sequence[float] | None = None,
    listen: float = 10,
    log: str | Path | None = None,
    seed: int = 0,
    settings: dict[str, Any] | None = None,
    resolution: float | None = None,
    drawing: bool = False,
    scale: str | None = None,
    start: str | Sequence[float] | None = None,
    watcher: "Watcher | None" = None,
) -> "FlightResult":
    """One flight, with the options of `coverdrone fly`. Without `arm` it only listens.

    It returns however the flight ends, so look at `went_well`. In the main thread, Ctrl-C lands the drone.
    """
    if (connect is None) == (lockstep is None):
        raise InputError("give --connect with the autopilot's address, or --lockstep with a map; there is no default")
    if lockstep is None and (resolution is not None or start is not None or drawing or scale):
        raise InputError("--resolution, --drawing, --scale and --start describe a map, and a real vehicle has none")
    if lockstep is None and firmware is not None:
        raise InputError("--firmware flies the simulated vehicle, so give --lockstep with a map in place of --connect")
    if lockstep is not None:
        require_extra("vehicle", "fly --lockstep")
    from coverdrone.core.drone_file import wired
    from coverdrone.core.zones import Fence, read_fence
    from coverdrone.missions.flight import Flight
    from coverdrone.missions.orders import Orders, Watcher
    from coverdrone.missions.shielded_pilot import warm_up
    from coverdrone.pilots.load import load_pilot
    from coverdrone.vehicles import clock
    from coverdrone.vehicles.connect import connect as connect_to
    from coverdrone.vehicles.connect import usual_altitude_m

    log = _new_log(log, arm)
    loaded = load_pilot(pilot, "flight", drone=drone, settings=settings)
    described = wired(loaded.settings.drone, drone)
    bounds = read_fence(Path(fence)) if fence else loaded.settings.fence or Fence()
    asked = {
        "log": log,
        "arm": arm,
        "fence": bounds.changed({} if radius is None else {"radius_m": radius}, "--radius"),
        "time_limit_s": time_limit,
        "listen_s": listen,
        "reserve_percent": min_battery,
        "origin_deg": origin.split(",") if isinstance(origin, str) else origin,
        "seed": seed,
        "range_delay_s": described.wiring.range_delay_s,
        "changes": settings or {},
    }
    orders = Orders.parse(asked | ({} if altitude is None else {"altitude_m": altitude}), "fly")
    orders.fence.require_room(described)
    with ExitStack() as stack:
        simulated = None
        if lockstep is not None:
            from coverdrone.vehicles.simulated.firmware import open_simulated

            setup = _setup(lockstep, described, orders.seed, resolution, start, drawing, scale)
            simulated = open_simulated(setup, firmware)
            stack.callback(simulated.close)
            orders = orders.changed({"origin_deg": orders.origin_deg or simulated.origin_deg})
        warm_up(loaded, orders.fence)
        url = simulated.lockstep_url if simulated else connect or ""
        if altitude is None:
            orders = orders.changed({"altitude_m": usual_altitude_m(url)})
        vehicle = stack.enter_context(connect_to(url, described, simulated or clock.WallClock(), ranges))
        flight = Flight(vehicle, loaded, orders, watcher or Watcher())
        with _on_signals(flight.interrupt):
            result = flight.run()
    return replace(result, vehicle=simulated.outcome()) if simulated else result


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
    setup = _setup(maps, described, seed, resolution, start, drawing, scale)
    setup = setup._replace(fault=Fault.parse(fault or "none", described), port=port, parameters=parameters)
    with closing(open_simulated(setup, firmware)) as served:
        served.radio.loss_in = served.radio.loss_out = loss
        served.radio.delay_s = delay
        with suppress(KeyboardInterrupt), _on_signals(_raise_interrupt):
            origin = " --origin {},{}".format(*served.origin_deg) if served.origin_deg else ""
            options = f"{origin} --drone {drone}" if drone else origin
            notify(f"Ready. Fly it with: coverdrone fly default --arm --connect {served.url}{options}")
            served.serve(WallClock(), math.inf if seconds is None else seconds)
    return served.outcome()


def replay(
    log: str | Path, *, out: str | Path | None = None, pilot: Any = None, overwrite: bool = False, mcap: bool = False
) -> "Report":
    """The report of `coverdrone replay`, whose `failures` is 1 if a command differs from the log's.

    It is also written to the folder `out`, if there is one, with the sensed map, the path and any MCAP file.
    """
    from coverdrone.missions.flight_log import read_log
    from coverdrone.missions.replay import debrief
    from coverdrone.reports.debrief import debrief_report, write_beside

    flown = read_log(Path(log))
    if out is not None:
        _require_free(Path(out), flown.path, overwrite, mcap)
    flight = debrief(flown, pilot)
    report = debrief_report(flight)
    if out is not None:
        with locked(Path(out)):
            _require_free(Path(out), flown.path, overwrite, mcap)  # another command may have written there meanwhile
            report.write(Path(out))
            write_beside(report, flight, Path(out), mcap)
    return report


def _require_free(out: Path, log: Path, overwrite: bool, mcap: bool) -> None:
    from coverdrone.reports.debrief import BAG, FILES
    from coverdrone.reports.page import require_report_folder

    for path in (out / name for name in FILES + [BAG] * mcap):
        if path.exists() and (not overwrite or path.samefile(log)):
            raise InputError(f"{path} is there already: choose another --out, or add --overwrite")
    require_report_folder(out)


def _new_log(log: str | Path | None, arm: bool) -> Path | None:
    if not (log or arm):
        return None
    path = Path(log) if log else Path("flights", f"{datetime.now():%Y-%m-%d-%H%M%S}.jsonl")
    if path.exists():
        raise InputError(f"--log {path} is there already: choose a new name")
    require_folder(path.parent)
    return path


def _setup(
    maps: Any,
    drone: "DroneFile",
    seed: int,
    resolution: float | None,
    start: str | Sequence[float] | None,
    drawing: bool,
    scale: str | None,
) -> "Setup":
    from coverdrone.evaluation.trial import Trial
    from coverdrone.vehicles.simulated.served import Setup

    plan = read_maps([maps], resolution, ",".join(map(str, several(start))) or None, drawing, scale)[0]
    return Setup(plan, drone, Trial([plan], seed=seed).world_seed(plan, 0))


def _raise_interrupt(cause: str) -> None:
    raise KeyboardInterrupt


@contextmanager
def _on_signals(handle: Callable[[str], None]) -> Iterator[None]:
    def handler(number: int, frame: Any) -> None:
        handle(f"interrupted by {signal.Signals(number).name}")

    # Only the main thread may set a handler. A hang-up that nohup has asked to ignore stays ignored.
    signals = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    wanted = [each for each in signals if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, handler) for each in wanted}
    try:
        yield
    finally:
        for each, old in before.items():
            signal.signal(each, old)
