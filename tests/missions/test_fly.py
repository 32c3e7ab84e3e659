import cmath
import math
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from coverdrone import FloorPlan, load_pilot
from coverdrone.core.drone_file import DroneFile, read_drone_file
from coverdrone.core.zones import Fence
from coverdrone.missions.flight_log import logged_pilot, read_log
from coverdrone.missions.shielded_pilot import ShieldedPilot
from coverdrone.vehicles.connect import connect
from coverdrone.vehicles.mavlink.codec import mavlink
from tests.support import box
from tests.vehicles.rig import Rig


def fly_again(log):
    flier = ShieldedPilot(logged_pilot(log), log.header.fence, log.header.seed)
    return [flier.act(tick.reading, tick.time_left_s) for tick in log.ticks]


STORED = Path(__file__).parents[1] / "stored" / "flight-log-format-1.jsonl"


def test_a_flight_covers_a_room_lands_at_home_and_replays(tmp_path):
    rig = Rig()
    assert rig.fly(log=tmp_path / "log", altitude_m=1.4, seed=3).went_well
    outcome, log = rig.outcome(), read_log(tmp_path / "log")
    assert (outcome["finished"], outcome["landed"]) == (True, True)
    assert outcome["from_start_m"] < 0.6
    assert rig.autopilot.parameters["GUID_TIMEOUT"] == 3
    times_s = [when_s for when_s, message in rig.heard if message.get_type() == "SET_POSITION_TARGET_LOCAL_NED"]
    assert np.median(np.diff(times_s)) == pytest.approx(0.1)
    heights_m = [height_m for when_s, *_, height_m in rig.path if times_s[20] < when_s < times_s[-1]]
    assert heights_m == pytest.approx([1.4] * len(heights_m), abs=0.08)
    assert fly_again(log) == [tick.setpoint for tick in log.ticks]


def test_without_arm_it_only_listens(tmp_path):
    rig = Rig()
    result = rig.fly(arm=False, listen_s=2, log=tmp_path / "log")
    assert result.went_well
    assert rig.orders_heard() == []
    assert all(message.get_srcSystem() != 255 for _, message in rig.heard)
    assert any(tick.setpoint.yaw_rate_dps for tick in read_log(tmp_path / "log").ticks)


def test_the_pilot_plans_inside_the_fence():
    rig = Rig(box(120, 120), seed=2)
    body = rig.scene.airframe
    start, turn = body.place, cmath.exp(-1j * body.heading_rad)
    corners = [(-0.7, -1), (2.5, -1), (2.5, 1.6), (-0.7, 1.6)]
    fence = Fence(radius_m=2.2, stay_in=corners, keep_out=[[(0.8, 0.6), (3, 0.6), (3, 2), (0.8, 2)]])
    assert rig.fly(fence=fence).ending == "done"
    path = (np.array([place for _, place, *_ in rig.path]) - start) * turn
    x_m, y_m = path.real, path.imag
    assert (abs(path) < 2.05).all() and (x_m > -0.55).all() and (y_m > -0.85).all() and (y_m < 1.45).all()
    assert not ((x_m > 0.7) & (y_m > 0.5)).any()
    assert x_m.max() > 1.3 and y_m.max() > 0.8


def test_calibration_is_undone(tmp_path):
    def ranges_m(drone, name):
        Rig(drone=drone).fly(arm=False, listen_s=1, log=tmp_path / name)
        return np.array([tick.reading.ranges_m for tick in read_log(tmp_path / name).ticks])

    errors = {name: {"scale": 1.3, "offset_m": 0.1} for name in DroneFile().sensor_names}
    true_m = ranges_m(DroneFile(), "true")
    assert np.isfinite(true_m).any()
    assert ranges_m(DroneFile(calibration=errors), "skewed") == pytest.approx(true_m, abs=0.011, nan_ok=True)


def test_a_ring_from_a_companion_is_flown_while_other_systems_are_ignored():
    def others(rig):
        if round(rig.now_s() * 100) % 10 == 3:
            ring_cm = [65535 if math.isnan(m) else round(min(m, 1.21) * 100) for m in rig.scene.ranges_m()[:6]]
            clockwise_cm = [ring_cm[n] for n in (0, 5, 4, 3, 2, 1)] + [65535] * 66
            unix_us = round((1.8e9 + rig.now_s()) * 1e6)
            rig.say(1, 196, "obstacle_distance", unix_us, 0, clockwise_cm, 60, 3, 120, 0, 0, 12)
            rig.say(1, 154, "heartbeat", mavlink.MAV_TYPE_GIMBAL, mavlink.MAV_AUTOPILOT_INVALID, 0, 9, 0)
            rig.say(2, 1, "heartbeat", mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4, 0, 5, 0)
            rig.say(2, 1, "local_position_ned", 10**8, 50, 50, -9, 0, 0, 0)
            rig.say(2, 1, "distance_sensor", 10**8, 3, 120, 12, 0, 0, 0, 0)
            rig.say(2, 1, "sys_status", 0, 0, 0, 0, 9000, -1, 1, 0, 0, 0, 0, 0, 0)

    rig = Rig(always=others)
    rig.streams.silenced.add("DISTANCE_SENSOR")
    rig.streams.set_all(10)
    rig.streams.set_interval = lambda number, interval_us: False  # so the heartbeat stays at 1 Hz
    assert rig.fly(time_limit_s=30).went_well
    assert rig.outcome()["coverage"] > 0.4


def test_a_drone_that_is_faster_than_its_autopilot_can_follow_is_flown_slower_and_keeps_off_the_walls():
    free = np.pad(np.ones((30, 61), bool), 1)
    free[:11, 31] = free[20:, 31] = False
    rig = Rig(FloorPlan.from_free("door", free), drone=read_drone_file("lidar"))
    rig.set_parameters({"PSC_JERK_XY": 10})
    result = rig.fly(load_pilot("frontier", "flight", drone="lidar"), time_limit_s=60)
    assert result.went_well
    assert {check.name: check.verdict for check in result.checks}["speed"] == "note"
    sent = [each for each in rig.orders_heard() if each.get_type() == "SET_POSITION_TARGET_LOCAL_NED"]
    assert max(math.hypot(each.vx, each.vy) for each in sent) == pytest.approx(0.45 * 0.15 * 10, abs=0.001)
    assert rig.outcome()["closest_m"] > 0.05


def test_the_servo_follows_the_pilot_on_the_wired_channel(tmp_path):
    wiring = {"system_id": 7, "servo_channel": 11, "servo_0_deg_us": 2400, "servo_180_deg_us": 600, "ids": {"tof0": 20}}

    rig = Rig(drone=DroneFile(wiring=wiring, faces_course=True))  # a drone that may not spin sweeps its servo
    assert rig.fly(load_pilot("frontier", "flight", drone="camera"), time_limit_s=30, log=tmp_path / "log").went_well
    servo = [each for each in rig.orders_heard() if getattr(each, "command", 0) == mavlink.MAV_CMD_DO_SET_SERVO]
    asked_deg = {tick.setpoint.servo_deg for tick in read_log(tmp_path / "log").ticks} | {90}
    sent_deg = [(2400 - each.param2) / 10 for each in servo]
    assert {each.param1 for each in servo} == {11}
    assert set(sent_deg) <= asked_deg
    assert np.ptp(sent_deg) > 90
    assert rig.scene.servo_deg == pytest.approx(sent_deg[-1])


def test_a_drone_of_many_rays_and_no_servo_is_checked_and_heard():
    group = {"name": "ray", "count": 24, "step_deg": 15, "cone_deg": 0, "reach_m": 8, "blind_m": 0.2, "mount_m": 0}
    rig = Rig(drone=DroneFile(sensors=[group]))
    rig.set_parameters({"SERVO9_FUNCTION": 33})
    with connect(rig.url, rig.drone, rig) as vehicle:
        checks = {check.name: check.verdict for check in vehicle.run_checks(None)}
        vehicle.point_servo(30)
        vehicle.tick()
        ranges_m = np.array(vehicle.reading(0).ranges_m)
    assert (checks["ray0 to ray23"], "fail" in checks.values(), rig.orders_heard()) == ("ok", False, [])
    assert np.nanmedian(abs(ranges_m / rig.scene.ranges_m() - 1)) < 0.1
    rig.close()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "there is no default"),
        (("--connect", "flight.tlog"), "write udpin:HOST:PORT"),
        (("--connect", "udp:127.0.0.1:70000"), "write udpin:HOST:PORT"),
        (("--connect", "/dev/no-such-port"), "no-such-port"),
        (("--lockstep", "homes", "--altitude", "nan"), "altitude"),
        (("--lockstep", "homes", "--time-limit", 0), "time_limit"),
        (("--lockstep", "homes", "--radius", 0.3), "around the take-off point"),
        (("--lockstep", "homes", "--origin", "95,0"), "origin"),
        (("--connect", "udpin:127.0.0.1:14550", "--resolution", 0.05), "a real vehicle has none"),
        (("--lockstep", "homes", "--log", "."), "is there already"),
    ],
)
def test_bad_options_are_refused_in_one_line(cli, words, cause):
    cli("fly", "frontier", *words, status=2)
    assert cause in cli.err and cli.err.count("\n") == 1


def test_the_command_flies_a_fence_file_and_logs_it(cli):
    Path("fence.toml").write_text("radius_m = 3\nkeep_out = [[[1, 1], [2, 1], [2, 2]]]\n")
    result = cli(
        "fly", "frontier", "--lockstep", "homes", "--arm", "--fence", "fence.toml", "--time-limit", 30, "--json"
    )
    assert (result["ending"], result["landed"], result["vehicle"]["crash"]) == ("time limit", True, None)
    assert re.search(r"m/s [+-]90°/s", cli.err)
    assert read_log(Path(result["log"])).header.fence == Fence(radius_m=3, keep_out=[[(1, 1), (2, 1), (2, 2)]])


def test_lockstep_flies_the_chosen_room_of_an_image(cli):
    free = np.pad(np.ones((60, 160), bool), 2)
    free[:, 60:64] = False
    Image.fromarray(np.uint8(255 * free)).save("plan.png")
    words = "fly", "frontier", "--lockstep", "plan.png", "--resolution", 0.05, "--arm", "--time-limit", 1, "--json"
    truth = cli(*words, "--start", "1.5,1.5", status=1)["vehicle"]
    assert truth["covered_m2"] / truth["coverage"] == pytest.approx(2.9 * 3, rel=0.1)


def test_a_log_cut_off_anywhere_keeps_its_whole_lines(tmp_path):
    content, whole = STORED.read_bytes(), read_log(STORED)
    for length in np.random.default_rng(0).integers(content.index(b"\n"), len(content), 30):
        (tmp_path / "log").write_bytes(content[:length])
        lines = content[: length + 1].split(b"\n")[:-1]
        ticks = read_log(tmp_path / "log").ticks
        assert str(ticks) == str(whole.ticks[: sum(line.startswith(b'{"reading"') for line in lines)])
