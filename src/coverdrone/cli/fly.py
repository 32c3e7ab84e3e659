"""`coverdrone fly` and `coverdrone vehicle`."""

import math
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from coverdrone.api.options import read_maps
from coverdrone.cli.options import Changes, DroneFile, FaultName, Json, Resolution, Start, settings_of
from coverdrone.cli.output import print_json
from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.core import drone_file
    from coverdrone.hardware.flying.orders import Status, Watcher
    from coverdrone.hardware.vehicle.server import Vehicle

Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))]
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_INTERRUPTED = 130
_WIPE_LINE = "\r\x1b[K"


def fly(
    pilot: str,
    /,
    *,
    connect: str | None = None,
    lockstep: str | None = None,
    arm: Annotated[bool, Parameter(show_default=False)] = False,
    drone: DroneFile = None,
    altitude: float = 1.0,
    radius: float | None = None,
    fence: Path | None = None,
    time_limit: float = 600,
    min_battery: float = 20,
    origin: str | None = None,
    listen: float = 10,
    log: Path | None = None,
    seed: Seed = 0,
    changes: Changes = (),
    as_json: Json = False,
) -> int:
    """Fly an ArduPilot copter over MAVLink. Without --arm it only listens, and shows what it would command.

    Parameters
    ----------
    pilot
        A pilot, as for eval. Each flies behind the shield.
    connect
        udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, or a serial port such as /dev/ttyUSB0,57600.
    lockstep
        In place of --connect: fly the simulated vehicle on this map, faster than real time.
    arm
        Arm, take off and fly, if every check passes.
    altitude
        Metres above the take-off point.
    radius
        The fence, in metres from the take-off point. By default 20, or the fence file's.
    fence
        A TOML file of polygons to stay in and keep out of.
    time_limit
        Seconds. The pilot turns for home in good time, and lands where it is if they run out.
    min_battery
        Land at this percentage.
    origin
        LATITUDE,LONGITUDE of the building, for an autopilot that has no GPS and no EKF origin.
    listen
        Without --arm, the seconds to listen for.
    log
        A new file for the flight log. By default it is in flights/, and is kept only with --arm.
    seed
        Chooses the pilot's draws.
    """
    from coverdrone.core.extras import require_extra

    if (connect is None) == (lockstep is None):
        raise InputError("give --connect with the autopilot's address, or --lockstep with a map; there is no default")
    require_extra("vehicle" if lockstep else "fly", "coverdrone fly")
    from coverdrone.core.drone_file import wired
    from coverdrone.core.zones import Fence, read_fence
    from coverdrone.hardware import clock
    from coverdrone.hardware.flying.flight import Flight
    from coverdrone.hardware.flying.orders import Orders
    from coverdrone.hardware.link import link
    from coverdrone.hardware.steering import warm_up
    from coverdrone.pilots.load import load_pilot

    log = log or (Path("flights", f"{datetime.now():%Y-%m-%d-%H%M%S}.jsonl") if arm else None)
    if log and log.exists():
        raise InputError(f"--log {log} is there already: choose a new name")
    bounds = (read_fence(fence) if fence else Fence()).changed(
        {} if radius is None else {"radius_m": radius}, "--radius"
    )
    asked: dict[str, Any] = {
        "log": log,
        "arm": arm,
        "altitude_m": altitude,
        "fence": bounds,
        "time_limit_s": time_limit,
        "seed": seed,
    }
    asked |= {"least_battery_percent": min_battery, "listen_s": listen, "changes": settings_of(changes)}
    orders = Orders.parse(asked | {"origin_deg": origin.split(",") if origin else None}, "fly")
    try:
        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(sys.stderr))  # a user's pilot may print
            loaded = load_pilot(pilot, "flight", drone=drone, settings=orders.changes)
            described = wired(loaded.settings.drone, drone)
            bounds.require_room(described)
            warm_up(loaded, bounds)
            simulated = stack.enter_context(closing(_vehicle(lockstep, described, seed))) if lockstep else None
            url, time = (simulated.url, simulated) if simulated else (connect or "", clock.WallClock())
            opened = stack.enter_context(link.connect(url, time, described.wiring.system_id))
            flight = Flight(opened, loaded, described, orders, _watcher(status_ticks=100 if lockstep else 10))
            with _on_signals(flight.interrupt):
                result = flight.run()
    except KeyboardInterrupt:
        return _INTERRUPTED
    values = asdict(result) | {"checks": [check._asdict() for check in result.checks]}
    values["log"] = str(log) if log and log.exists() else None
    if as_json:
        print_json(values | ({"vehicle": simulated.outcome()} if simulated else {}))
    elif simulated and arm:
        print(_describe(simulated.outcome()))
    if values["log"]:
        notify(f"Wrote {log}")
    return int(not result.went_well)


def vehicle(
    maps: str,
    /,
    *,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**16))] = 14550,
    drone: DroneFile = None,
    seed: Seed = 0,
    fault: FaultName = None,
    loss: float = 0,
    delay: float = 0,
    param: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    seconds: float | None = None,
    resolution: Resolution = None,
    start: Start = None,
    as_json: Json = False,
) -> int:
    """Serve a simulated ArduPilot quadrotor on loopback, for one flight. Exits with 1 if it crashes.

    Parameters
    ----------
    maps
        The map. Of a suite or a folder, the first is flown.
    port
        The UDP port to listen on, or 0 for any that is free.
    seed
        Chooses the start, which is that of eval's first episode.
    loss
        The share of packets lost, each way.
    delay
        Seconds of delay, each way.
    param
        An autopilot parameter, as NAME=VALUE. Repeatable.
    seconds
        Stop after this long, whatever is happening.
    """
    from coverdrone.core.extras import require_extra

    require_extra("vehicle", "coverdrone vehicle")
    from coverdrone.core import drone_file
    from coverdrone.hardware.clock import WallClock

    if not (0 <= loss <= 1 and 0 <= delay <= 10):
        raise InputError("--loss is a share from 0 to 1, and --delay is from 0 to 10 seconds")
    described = drone_file.read_drone_file(drone) if drone else drone_file.DroneFile()
    with closing(_vehicle(maps, described, seed, fault, port, resolution, start)) as served:
        served.set_parameters(settings_of(param))
        served.radio.loss_in = served.radio.loss_out = loss
        served.radio.delay_s = delay
        with suppress(KeyboardInterrupt), _on_signals(_raise_interrupt):
            notify(f"Ready. Fly it with: coverdrone fly default --arm --connect {served.url}")
            served.serve(WallClock(), math.inf if seconds is None else seconds)
    if as_json:
        print_json(served.outcome())
    else:
        print(_describe(served.outcome()))
    return int(bool(served.scene.crash))


def _vehicle(
    maps: str,
    drone: "drone_file.DroneFile",
    seed: int,
    fault: str | None = None,
    port: int = 0,
    resolution_m: float | None = None,
    start: str | None = None,
) -> "Vehicle":
    from coverdrone.evaluation.trial import Trial
    from coverdrone.hardware.vehicle.server import Vehicle
    from coverdrone.world.flight.faults import Fault

    plan = read_maps([maps], resolution_m, start)[0]
    return Vehicle(plan, drone, Trial([plan], seed=seed).world_seed(plan, 0), Fault.parse(fault or "none", drone), port)


def _describe(outcome: dict[str, Any]) -> str:
    state = f"crashed: it {outcome['crash']}" if outcome["crash"] else "landed" if outcome["landed"] else "did not land"
    return (
        f"The vehicle {state}. It covered {outcome['coverage']:.1%} of the floor in {outcome['seconds']:.0f} s, "
        f"and came within {max(outcome['closest_m'], 0):.2f} m of a wall."
    )


def _raise_interrupt(name: str) -> None:
    raise KeyboardInterrupt


@contextmanager
def _on_signals(handle: Callable[[str], None]) -> Iterator[None]:
    def handler(number: int, frame: Any) -> None:
        handle(f"interrupted by {signal.Signals(number).name}")

    # A hang-up that nohup has asked to ignore stays ignored.
    wanted = [each for each in _SIGNALS if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, handler) for each in wanted}
    try:
        yield
    finally:
        for each, old in before.items():
            signal.signal(each, old)


def _status_line(status: "Status") -> str:
    setpoint = status.setpoint
    ranges = " ".join("   ?" if math.isnan(m) else "   -" if math.isinf(m) else f"{m:4.2f}" for m in status.ranges_m)
    asks = f"{setpoint.forward_mps:+.2f} {setpoint.left_mps:+.2f} m/s {setpoint.yaw_rate_dps:+3.0f}°/s"
    return (
        f"{status.time_s:3.0f} s {status.doing:<10} at {status.x_m:+.1f} {status.y_m:+.1f} {status.height_m:.1f} m "
        f"{status.heading_deg:3.0f}° | {ranges} | {'land' if setpoint.land else asks} | {status.battery_percent:.0f}%"
    ).replace("nan%", "?%")


def _watcher(status_ticks: int) -> "Watcher":
    """A terminal has one line that is rewritten. Anything else gets a new one every so many ticks."""
    from itertools import count
    from shutil import get_terminal_size

    from coverdrone.hardware.flying.orders import Watcher

    wipe, ticks = _WIPE_LINE * sys.stderr.isatty(), count()

    def show_checks(checks: Any) -> None:
        for check in checks:
            notify(f"{check.verdict.replace('fail', 'FAIL'):<4}  {check.name:<18}  {check.text}")

    def show_status(status: "Status") -> None:
        if wipe:
            print(wipe + _status_line(status)[: get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
        elif next(ticks) % status_ticks == 0:
            notify(_status_line(status))

    return Watcher(show_checks, lambda text: notify(wipe + text), show_status)
