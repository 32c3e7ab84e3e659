import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from PIL import Image
from scipy.spatial import KDTree

from coverdrone import InputError, Reading, Setpoint, load_pilot, replay
from coverdrone.core.drone import FlightDrone
from coverdrone.core.files import locked
from coverdrone.core.zones import Fence
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.episodes import start
from coverdrone.evaluation.trial import Trial
from coverdrone.maps.load import load_maps
from coverdrone.maps.plan import FloorPlan
from coverdrone.missions.closest_approach import closest_approach
from coverdrone.missions.flight_log import LogWriter, Tick, header_for, read_log
from coverdrone.missions.orders import Orders
from coverdrone.missions.replay import debrief
from coverdrone.missions.shielded_pilot import ShieldedPilot
from coverdrone.onboard.rules import VERSIONS
from coverdrone.world.faults import Fault
from coverdrone.world.flight.motion import apply_setpoint
from coverdrone.world.flight.sensors import sense

FREE = np.pad(np.ones((35, 55), bool), 1)
FREE[20:, 35:] = False  # an L, which no flip or turn leaves as it was
ELL = FloorPlan.from_free("ell", FREE)
WIDE = Fence()
STORED = Path(__file__).parents[1] / "stored" / "flight-log-format-1.jsonl"


@cache
def simulate(fence=WIDE, fault=Fault(), ticks=3000, name="default"):
    """A flight in our simulator. True points are complex, and in the log's frame."""
    pilot = load_pilot(name, "flight")
    task = start(pilot, Trial([ELL], 1, [Budget(ticks)], drone=pilot.settings.drone, fault=fault), [(0, 0)])
    body, row, shielded = task.world.bodies[0], task.computer.state.readings[0], ShieldedPilot(pilot, fence, 0)
    body["fault_tick"] = 100  # well before the flight ends
    origin, turn = complex(body["x_m"], body["y_m"]), np.exp(-1j * np.radians(body["heading_deg"]))
    flown, path = [], []
    while len(flown) < ticks and not body["landing_ticks"]:
        reading = Reading.from_row(row.tolist())
        if body["tick"] == body["fault_tick"] and np.isinf(reading.ranges_m[2]):
            body["fault_tick"] += 1  # frozen with no echo would be the fault `clear`
        flown.append(Tick(reading, shielded.act(reading)))
        path.append((complex(body["x_m"], body["y_m"]) - origin) * turn)
        apply_setpoint(task.world, 0, np.array(astuple(flown[-1][1]), float))
        sense(task.world, 0, row)
    header = header_for(pilot, Orders(arm=True, fence=fence), datetime.now())
    floor, walls = ((centres(mask, (0, 0)) - origin) * turn for mask in (FREE, ~FREE))
    return SimpleNamespace(header=header, flown=flown, path=np.array(path), floor=floor, walls=walls, body=body)


def centres(mask, corner_m):
    rows, columns = np.nonzero(mask)
    return (columns + 0.5) / 10 + corner_m[0] + 1j * ((rows + 0.5) / 10 + corner_m[1])


def gaps_m(points, others):
    return KDTree(np.c_[others.real, others.imag]).query(np.c_[points.real, points.imag])[0]


def logged(flight, path=Path("flight.jsonl"), ending="landed at home", **header):
    writer = LogWriter(path, flight.header.changed(header))
    for tick in flight.flown:
        writer.tick(tick)
    writer.event(len(flight.flown) / 10, "end", ending)
    writer.close()
    return path


def test_a_whole_flight_replays_and_its_map_and_path_match_the_truth(cli):
    flight = simulate()
    results = cli("replay", logged(flight, ending="<b>done</b>"), "--out", "out", "--json")
    (figures,) = results["flight"]
    assert (figures["commands"], figures["ticks"], results["faults"]) == ("same", len(flight.flown), [])
    assert figures["covered m²"] == pytest.approx(flight.body["visited"] / 100, rel=0.07)
    assert -0.1 < figures["closest m"] - flight.body["closest_m"] < 0.005
    assert figures["open edge m"] == 0
    assert "&lt;b&gt;done" in Path("out/report.html").read_text(encoding="utf-8")

    # As ROS's map server reads it: the image's last row is at the origin.
    header = yaml.safe_load(Path("out/map.yaml").read_text())
    occupancy = 1 - np.asarray(Image.open(Path("out") / header["image"]))[::-1] / 255
    free = centres(occupancy < header["free_thresh"], header["origin"])
    walls = centres(occupancy > header["occupied_thresh"], header["origin"])
    assert (header["resolution"], header["origin"][2], header["negate"]) == (0.1, 0, 0)
    assert abs(free.mean() - flight.floor.mean()) < 0.05
    assert max(gaps_m(free, flight.floor).max(), gaps_m(flight.floor, free).max()) < 0.3
    assert np.median(gaps_m(walls, flight.walls)) < 0.08
    (plan,) = load_maps(["out/map.yaml"])
    assert centres(plan.free, plan.frame.origin_m) == pytest.approx(free)

    path = np.genfromtxt("out/path.csv", delimiter=",", names=True)
    np.testing.assert_allclose(path["time_s"], np.arange(len(flight.path)) / 10)
    assert abs(path["x_m"] + 1j * path["y_m"] - flight.path).max() < 0.2
    assert path["covered_m2"][-1] == pytest.approx(figures["covered m²"])


def test_a_short_flight_shows_what_it_missed_and_that_there_is_more(tmp_path):
    flight = simulate(ticks=150)
    floor = debrief(read_log(logged(flight, tmp_path / "log"))).floor
    covered, missed = (centres(mask, floor.origin_m) for mask in (floor.covered, floor.missed))
    assert len(covered) == pytest.approx(np.count_nonzero(gaps_m(flight.floor, flight.path) <= 0.5), rel=0.1)
    assert gaps_m(covered, flight.path).max() < 0.6
    assert len(missed) > 100
    assert gaps_m(missed, flight.path).min() > 0.4
    assert gaps_m(missed, flight.floor).max() < 0.2
    assert floor.open_edge.sum() > 10


def test_a_fence_is_no_wall_and_floor_beyond_it_is_not_missed(tmp_path):
    flight = simulate(Fence(radius_m=1.3))
    replayed = debrief(read_log(logged(flight, tmp_path / "log")))
    floor = replayed.floor
    assert replayed.difference is None
    line = 1.35 * np.exp(1j * np.radians(np.arange(360)))
    in_the_open = line[gaps_m(line, flight.walls) > 0.4]
    assert len(in_the_open) > 100
    assert gaps_m(in_the_open, centres(floor.free, floor.origin_m)).max() < 0.08
    assert abs(centres(floor.covered | floor.missed, floor.origin_m)).max() < 1.3
    assert np.count_nonzero(abs(centres(floor.free, floor.origin_m)) > 1.4) > 50


@pytest.mark.parametrize(("kind", "cause"), [("zero", "no valid"), ("frozen", "frozen"), ("garbage", "random|contra")])
def test_a_faulty_sensor_is_named_and_makes_up_no_close_approach(tmp_path, kind, cause):
    flight = simulate(fault=Fault(kind, "tof2"))
    replayed = debrief(read_log(logged(flight, tmp_path / "log")))
    assert {outage.sensor for outage in replayed.outages} == {"tof2"}
    assert re.search(cause, replayed.outages[0].cause)
    assert 0 <= replayed.outages[0].first_tick - flight.body["fault_tick"] < 60
    assert -0.1 < replayed.closest.gap_m - flight.body["closest_m"] < 0.005


def test_a_tf_luna_that_is_blank_for_a_turn_of_its_servo_has_no_fault(tmp_path):
    log = read_log(logged(simulate(ticks=150), tmp_path / "log"))
    for number in (*range(9), *range(60, 130)):
        reading, setpoint, *_ = log.ticks[number]
        log.ticks[number] = Tick(replace(reading, ranges_m=(*reading.ranges_m[:-1], np.nan)), setpoint)
    assert debrief(log).outages == [("luna", 99, 129, "no valid readings")]


def test_the_first_command_that_differs_is_named(cli):
    log = logged(simulate(ticks=150))
    lines = log.read_text().splitlines()
    for tick in 70, 90:
        values = json.loads(lines[1 + tick])
        values["setpoint"][1] += 0.001
        lines[1 + tick] = json.dumps(values)
    log.write_text("\n".join(lines))
    assert "first differs on tick 70, at 7.0 s" in cli("replay", log, status=1)
    assert Path("reports/flight/report.html").exists()


def test_a_name_that_ends_in_html_gets_the_page_alone(cli):
    log = logged(simulate(ticks=5))
    cli("replay", log, "--out", "flight.html")
    assert Path("flight.html").is_file()
    cli("replay", log, "--out", "flight.html", status=2)
    assert "add --overwrite" in cli.err
    cli("replay", log, "--out", "bag.html", "--mcap", status=2)
    assert "must be a folder" in cli.err


def test_a_log_cut_in_mid_line_is_replayed_as_far_as_it_goes(cli):
    log = logged(simulate(ticks=150))
    log.write_bytes(b"\n".join(log.read_bytes().splitlines()[:3])[:-40])
    results = cli("replay", log, "--json")
    assert (results["flight"][0]["ticks"], results["flight"][0]["commands"]) == (1, "same")
    assert "cut short" in results["summary"][1]


def test_a_run_that_never_armed_covers_nothing(tmp_path):
    floor = debrief(read_log(logged(simulate(ticks=150), tmp_path / "log", armed=False))).floor
    assert (floor.covered.any(), floor.free.any()) == (False, True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda lines: lines[:1], "before the pilot's first tick"),
        (lambda lines: ["sensor,true_m,measured_m"], "not a flight log"),
        (lambda lines: [lines[0].replace('"format":4', '"format":99'), *lines[1:]], "upgrade"),
        (lambda lines: [*lines[:5], lines[5][:30], *lines[6:]], "line 6 is damaged"),
        (lambda lines: [lines[0], lines[1].replace("[0.0,", "[900.0,", 1), *lines[2:]], "spans more than 700 m"),
    ],
)
def test_a_bad_log_is_refused_in_one_line(cli, spoil, cause):
    log = logged(simulate(ticks=150))
    log.write_text("\n".join(spoil(log.read_text().splitlines())))
    cli("replay", log, status=2)
    assert cause in cli.err
    assert cli.err.count("\n") == 1
    assert not Path("reports").exists()


def test_a_map_in_the_folder_is_not_overwritten_unasked(cli):
    log = logged(simulate(ticks=150))
    Path("map.yaml").write_text("mine")
    cli("replay", log, "--out", ".", status=2)
    assert Path("map.yaml").read_text() == "mine"
    cli("replay", log, "--out", ".", "--overwrite")
    assert "map.pgm" in Path("map.yaml").read_text()


def test_a_folder_that_another_command_is_writing_is_left_alone(tmp_path):
    with locked(tmp_path), ThreadPoolExecutor() as pool, pytest.raises(InputError, match="another coverdrone command"):
        pool.submit(replay, STORED, out=tmp_path).result()
    assert not (tmp_path / "map.yaml").exists()


def test_a_corner_that_is_passed_between_two_looks_is_the_closest_approach():
    """Along x at 0.5 m/s. One range, at 60°, meets a corner at (0.25 / tan 60°, 0.25)."""
    readings = np.array([Reading([np.inf] * 7, 90, tick / 20, 0, 0, tick / 10).as_row() for tick in range(20)])
    readings[0, -6] = 0.25 / np.sin(np.pi / 3) - 0.1
    closest = closest_approach(readings, np.ones((20, 7), bool), FlightDrone())
    assert closest == (pytest.approx(0.05, abs=0.001), 3, "tof1", pytest.approx(0.089, abs=0.001))


def test_a_log_in_format_1_opens_whole_and_gives_its_report_map_and_path(cli):
    log, lines = read_log(STORED), STORED.read_text().splitlines()
    assert (len(log.ticks), len(log.events), log.ending) == (len(lines) - 4, 3, "interrupted by SIGINT")
    assert (log.header.fence.radius_m, log.header.settings.drone.lag_s) == (1.2, 0.45)
    (figures,) = cli("replay", STORED, "--out", "out", "--json")["flight"]
    assert figures["commands"] == ("same" if set(VERSIONS["flight"].values()) == {1} else "not checked")
    path = np.genfromtxt("out/path.csv", delimiter=",", names=True)
    assert (path["x_m"][-1], path["y_m"][-1]) == pytest.approx((0.53, -0.26), abs=0.1)
    assert figures["covered m²"] > 1 and load_maps(["out/map.yaml"])[0].free.sum() > 200


@pytest.mark.parametrize(("version", "range_delay_s"), [(2, 0), (3, 0.01)])
def test_a_log_in_a_later_format_opens_whole(version, range_delay_s):
    stored = STORED.with_name(f"flight-log-format-{version}.jsonl")
    log, (header, *lines) = read_log(stored), map(json.loads, stored.read_text().splitlines())
    assert (log.header.versions, log.header.started) == (header["versions"], header["started"])
    assert (log.header.fence.radius_m, log.header.settings.drone.radius_m) == (1.5, 0.07)
    assert log.header.range_delay_s == range_delay_s
    ticks = [line for line in lines if "reading" in line]
    assert [(list(tick.pose), tick.time_left_s) for tick in log.ticks] == [(t["pose"], t["time_left_s"]) for t in ticks]
    assert len(log.events) == len(lines) - len(ticks) > 0
    replayed = debrief(log)
    assert replayed.poses[-1, :2] == pytest.approx(ticks[-1]["pose"][:2], abs=0.1)
    assert replayed.floor.covered_m2[-1] > 1


def test_a_log_from_other_onboard_code_is_reported_on_but_its_commands_are_not_checked(cli):
    flight = simulate(ticks=150, name="frontier")  # the pilot that such a log's map is drawn with
    same = cli("replay", logged(flight), "--json")
    other = SimpleNamespace(header=flight.header, flown=[Tick(tick.reading, Setpoint()) for tick in flight.flown])
    log = logged(other, Path("other.jsonl"), versions={"flight memory": 99}, policy="unreadable here")
    results = cli("replay", log, "--json")
    (figures,), (checked,) = results["flight"], same["flight"]
    assert (figures.pop("pilot"), figures.pop("commands")) == ("frontier", "not checked")
    assert figures == {name: checked[name] for name in checked.keys() - {"pilot", "commands"}}
    assert "other onboard code (flight memory)" in results["summary"][0]


def test_a_flight_across_the_widest_fence_is_replayed(tmp_path):
    pilot = load_pilot("frontier", "flight")
    across_m = [*np.arange(0, 295, 0.5), *np.arange(295, -295, -0.5)]
    flown = [Tick(Reading([np.inf] * 7, 90, x_m, 0, 9 * n % 360, n / 10), Setpoint()) for n, x_m in enumerate(across_m)]
    header = header_for(pilot, Orders(arm=True, fence=Fence(radius_m=300)), datetime.now())
    log = logged(SimpleNamespace(header=header, flown=flown), tmp_path / "log", versions={"flight memory": 99})
    assert debrief(read_log(log)).floor.covered_m2[-1] == pytest.approx(590 * 1.0, rel=0.2)
