"""The report of `coverdrone replay`, with the sensed map and the path beside it."""

from pathlib import Path

import numpy as np

from coverdrone.core.drone import TICK_S
from coverdrone.core.files import write_atomically
from coverdrone.core.notices import printable
from coverdrone.core.reading import RANGES_M, TIME_S, Setpoint
from coverdrone.core.units import CELL_M
from coverdrone.maps.cells import area_m2
from coverdrone.maps.plan import Frame
from coverdrone.maps.ros_writer import ros_map_files
from coverdrone.missions.replay import Debrief
from coverdrone.missions.sensed_floor import describe_openings
from coverdrone.reports.debrief_picture import debrief_picture
from coverdrone.reports.page import Plot, Report
from coverdrone.reports.ros_bag import flight_bag
from coverdrone.reports.table import Cell, Table

FILES = ["report.html", "results.json", "floor.png", "map.yaml", "map.pgm"]
FILES += [f"{name}.csv" for name in ("path", "flight", "openings", "sensors", "faults", "events")]
BAG = "flight.mcap"

_FLIGHT_COLUMNS = {"pilot": "", "commands": "", "ticks": ",", "seconds": ".1f", "metres": ".1f", "% of seen": ".1f"}
_FLIGHT_COLUMNS |= dict.fromkeys(["covered m²", "missed m²", "out of reach m²", "open edge m"], ".1f")
_FLIGHT_COLUMNS |= {"openings": "d", "closest m": ".2f"}
_FLIGHT_NOTE = (
    "All by the drone's own ranges and pose estimate. The share is of the floor that it saw inside the fence. At an "
    "open edge the floor goes on unseen. Closest is from the body's edge, and errs toward too close."
)
_OPENING_COLUMNS = {"x m": ".1f", "y m": ".1f", "seen beyond m²": ".1f", "open edge m": ".1f", "too narrow": ""}


def debrief_report(flight: Debrief) -> Report:
    floor = flight.floor
    times_s = flight.readings[:, TIME_S]
    covered_m2, missed_m2, out_of_reach_m2 = map(area_m2, (floor.covered, floor.missed, floor.out_of_reach))
    edge_m = np.count_nonzero(floor.open_edge) * CELL_M
    metres = float(np.linalg.norm(np.diff(flight.poses[:, :2], axis=0), axis=1).sum())
    commands = "not checked" if flight.log.header.why_unrepeatable else "differ" if flight.difference else "same"
    row: list[Cell] = [flight.log.header.pilot, commands, len(times_s), float(times_s[-1] - times_s[0]), metres]
    row += [100 * floor.share, covered_m2, missed_m2, out_of_reach_m2, edge_m, len(floor.openings)]
    row.append(flight.closest.gap_m if flight.closest else None)

    covering = f"It covered {covered_m2:.1f} m² and missed {missed_m2:.1f} m² of the floor that it saw."
    if floor.openings:
        covering += f" That is not the whole floor. {describe_openings(floor.openings)}"
    ending = flight.log.ending
    summary = [
        _verdict(flight),
        f"The flight ended: {ending}" if ending else f"The log is cut short at {times_s[-1]:.1f} s, with no ending.",
        covering if flight.log.header.armed else "It was not armed: no command was sent, and no floor was covered.",
        _approach(flight),
    ]
    events = Table("events", "Events", {"time s": ".1f", "kind": "", "event": ""}, flight.log.events)
    parts: list[Table | Plot] = [
        Table("flight", "Flight", _FLIGHT_COLUMNS, [row], _FLIGHT_NOTE),
        Plot("Covered and missed floor", debrief_picture(flight)),
        _openings_table(flight),
        *_sensor_tables(flight),
        events,
    ]
    title = f"Flight {printable(flight.log.path.name)}"
    return Report(title, list(map(printable, summary)), parts, failures=int(flight.difference is not None))


def write_beside(report: Report, flight: Debrief, out: Path, with_bag: bool) -> None:
    """The picture, the sensed map and the timed path."""
    write_atomically(out / "floor.png", next(part.png for part in report.parts if isinstance(part, Plot)))
    sensed = flight.floor.free, flight.floor.walls, Frame(flight.floor.origin_m)
    for name, content in ros_map_files("map", *sensed).items():
        write_atomically(out / name, content)
    if with_bag:
        write_atomically(out / BAG, flight_bag(flight.log, flight.poses.tolist(), *sensed))
    rows = np.column_stack([flight.readings[:, TIME_S], flight.poses, flight.floor.covered_m2])
    columns = dict.fromkeys(["time_s", "x_m", "y_m", "heading_deg", "covered_m2"], "f")
    write_atomically(out / "path.csv", Table("path", "Path", columns, rows.round(4).tolist()).csv())


def _verdict(flight: Debrief) -> str:
    if why := flight.log.header.why_unrepeatable:
        return f"The commands are not checked: {why}."
    if not flight.difference:
        return f"The replay gives the same command on all {len(flight.readings):,} ticks."
    tick, logged, replayed = flight.difference
    return (
        f"The replay first differs on tick {tick:,}, at {flight.readings[tick, TIME_S]:.1f} s: "
        f"the log has {_command(logged)}, and the replay {_command(replayed)}."
    )


def _command(setpoint: Setpoint) -> str:
    return "{:g} m/s forward, {:g} m/s left, {:g}°/s, servo {:g}°".format(*setpoint.as_row()) + ", land" * setpoint.land


def _approach(flight: Debrief) -> str:
    if not flight.closest:
        return "No sound sensor saw anything."
    gap_m, tick, sensor, shortest_m = flight.closest
    x_m, y_m, _ = flight.poses[tick]
    time_s = flight.readings[tick, TIME_S]
    return (
        f"It may have come within {gap_m:.2f} m of something, by {sensor}, at {time_s:.1f} s and "
        f"({x_m:.1f}, {y_m:.1f}) m. Its shortest range was {shortest_m:.2f} m past its edge."
    )


def _openings_table(flight: Debrief) -> Table:
    rows = [(*opening[:-1], "yes" if opening.too_narrow else "no") for opening in flight.floor.openings]
    note = "Ways on that the drone did not take." if rows else "The drone saw no way on that it did not take."
    return Table("openings", "Openings", _OPENING_COLUMNS, rows, note)


def _sensor_tables(flight: Debrief) -> list[Table]:
    times_s = flight.readings[:, TIME_S]
    names = flight.log.header.settings.drone.sensor_names
    rows: list[list[Cell]] = []
    for name, ranges_m in zip(names, flight.readings[:, RANGES_M:].T, strict=True):
        aside = [outage.last_tick + 1 - outage.first_tick for outage in flight.outages if outage.sensor == name]
        shares = (100 * float(each.mean()) for each in (np.isnan(ranges_m), np.isinf(ranges_m)))
        rows.append([name, *shares, len(aside), sum(aside) * TICK_S])
    columns = {"sensor": "", "invalid %": ".1f", "clear %": ".1f", "faults": "d", "set aside s": ".1f"}
    outages = [(name, float(times_s[first]), float(times_s[last]), why) for name, first, last, why in flight.outages]
    note = "Each time that the drone set a sensor aside." if outages else "The drone set no sensor aside."
    return [
        Table("sensors", "Sensors", columns, rows),
        Table("faults", "Sensor faults", {"sensor": "", "from s": ".1f", "to s": ".1f", "cause": ""}, outages, note),
    ]
