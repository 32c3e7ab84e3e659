"""`coverdrone fly` and `coverdrone vehicle`."""

import sys
from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from coverdrone.api import flying
from coverdrone.cli.options import (
    Changes,
    Drawing,
    DroneFile,
    FaultName,
    Flag,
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
from coverdrone.cli.output import print_json, print_lines
from coverdrone.core.errors import InputError
from coverdrone.core.notices import notify

if TYPE_CHECKING:
    from coverdrone.missions.endings import FlightResult
    from coverdrone.missions.job.result import SortieResult

_INTERRUPTED = 130


def fly(
    pilot: str = "default",
    /,
    *,
    connect: Repeatable = (),
    lockstep: Annotated[list[str] | None, Parameter(consume_multiple=(0, 1))] = None,
    firmware: Path | None = None,
    arm: Flag = False,
    job: Path | None = None,
    marks: Marks = (),
    drones: int | None = None,
    source: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    payload: Path | None = None,
    drone: Repeatable = (),
    ranges: Repeatable = (),
    altitude: float | None = None,
    radius: float | None = None,
    fence: Path | None = None,
    time_limit: float | None = None,
    min_battery: float = 20,
    origin: str | None = None,
    listen: float = 10,
    log: Path | None = None,
    seed: Seed = 0,
    changes: Changes = (),
    parts: Parts = (),
    resolution: Resolution = None,
    drawing: Drawing = False,
    scale: Scale = None,
    start: Start = None,
    as_json: Json = False,
) -> int:
    """Fly an ArduPilot, PX4 or Crazyflie drone. Without --arm it only listens, and shows what it would command.

    With --arm it exits with 0 only if the drone landed at home, with the floor done or its time or battery used.

    Parameters
    ----------
    pilot
        A pilot, as for eval. Each flies behind the shield.
    connect
        udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, a serial port such as /dev/ttyUSB0,57600,
        or a Crazyflie's radio://0/80/2M. With --job, once for each drone.
    lockstep
        In place of --connect: fly the simulated vehicle on this map, faster than real time.
        With --job and no map, it flies in the job's plan.
    firmware
        With --lockstep: your own simulator build of a real firmware, to fly the simulated vehicle.
    arm
        Arm, take off and fly, if every check passes.
    job
        Fly one sortie of the job in this folder. By default the drones take off from the job's marks, in order.
    drones
        With --job and --lockstep: how many fly. By default one for each mark.
    source
        With --job and --lockstep: X,Y of a simulated gas leak.
    payload
        With --source: the CSV file that the simulated gas sensor adds its samples to.
    drone
        crazyflie, camera, lidar, or a TOML file that describes the drone.
        With --job, only its calibration and wiring count, and it may be given once for each drone.
    ranges
        Take ranges from a microcontroller's lines of text, at an address such as /dev/ttyACM0,115200.
    altitude
        Metres above the take-off point. By default 1, or 0.4 for a Crazyflie.
    radius
        The fence, in metres from the take-off point. By default 20, or the fence file's.
        A job with a plan has none by default.
    fence
        A TOML file of polygons to stay in and keep out of.
    time_limit
        Seconds. The pilot turns for home in good time, and lands where it is if they run out.
        By default 600, or none for a job that knows its battery.
    min_battery
        The reserve, as a percentage. The pilot is home before it, and lands where it is if it is reached.
    origin
        LATITUDE,LONGITUDE of the building, for an autopilot that has no GPS and no EKF origin.
    listen
        Without --arm, the seconds to listen for.
    log
        A new file for the flight log. By default it is in flights/, and is kept only with --arm.
    seed
        Chooses the pilot's draws.
    """
    try:
        from coverdrone.cli.flight_display import Display

        display = Display(status_every_s=1 if lockstep is None else 10)
        if lockstep and len(lockstep) > 1:
            raise InputError("--lockstep takes one map")
        with redirect_stdout(sys.stderr), closing(display):  # a user's pilot may print
            supply(parts)
            result = flying.fly(
                pilot,
                connect=connect,
                lockstep=None if lockstep is None else next(iter(lockstep), True),
                firmware=firmware,
                arm=arm,
                job=job,
                marks=marks,
                drones=drones,
                source=source,
                payload=payload,
                drone=drone,
                ranges=ranges,
                altitude=altitude,
                radius=radius,
                fence=fence,
                time_limit=time_limit,
                min_battery=min_battery,
                origin=origin,
                listen=listen,
                log=log,
                seed=seed,
                settings=settings_of(changes),
                resolution=resolution,
                drawing=drawing,
                scale=scale,
                start=start,
                watcher=display.watcher,
            )
    except KeyboardInterrupt:
        return _INTERRUPTED
    if as_json:
        print_json(result.to_json())
    elif result.armed:
        print_lines(*_lines_of(result))
    for flight in getattr(result, "flights", [result]):
        if flight.log:
            notify(f"Wrote {flight.log}")
    return int(not result.went_well)


def _lines_of(result: "FlightResult | SortieResult") -> Iterator[str]:
    from coverdrone.missions.endings import FlightResult

    if isinstance(result, FlightResult):
        yield result.summary
        yield from [_describe(result.vehicle)] if result.vehicle else []
        return
    for outcome, flight in zip(result.outcomes, result.flights, strict=True):
        yield f"{outcome} {_describe(flight.vehicle)}" if flight.vehicle else outcome
    yield result.progress


def vehicle(
    maps: str,
    /,
    *,
    firmware: Path | None = None,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**16))] = 14550,
    drone: DroneFile = None,
    seed: Seed = 0,
    fault: FaultName = None,
    loss: float = 0,
    delay: float = 0,
    param: Repeatable = (),
    seconds: float | None = None,
    resolution: Resolution = None,
    drawing: Drawing = False,
    scale: Scale = None,
    start: Start = None,
    as_json: Json = False,
) -> int:
    """Serve a simulated quadrotor on loopback, for one flight. Exits with 1 if it crashes.

    Parameters
    ----------
    maps
        The map. Of a suite or a folder, the first is flown.
    firmware
        Your own simulator build of a real firmware. Without one, an imitation of ArduPilot flies.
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
    outcome = flying.serve_vehicle(
        maps,
        firmware=firmware,
        port=port,
        drone=drone,
        seed=seed,
        fault=fault,
        loss=loss,
        delay=delay,
        parameters=settings_of(param),
        seconds=seconds,
        resolution=resolution,
        drawing=drawing,
        scale=scale,
        start=start,
    )
    if as_json:
        print_json(outcome)
    else:
        print(_describe(outcome))
    return int(bool(outcome["crash"]))


def _describe(outcome: dict[str, Any]) -> str:
    state = f"crashed: it {outcome['crash']}" if outcome["crash"] else "landed" if outcome["landed"] else "did not land"
    return (
        f"In truth the vehicle {state}. It covered {outcome['coverage']:.1%} of the floor "
        f"in {outcome['seconds']:.0f} s, and came within {max(outcome['closest_m'], 0):.2f} m of a wall."
    )
