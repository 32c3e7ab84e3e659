"""The failures that every vehicle must end as docs/hardware.md says. Each strikes as the drone flies at a wall.

COVERDRONE_REPEATS=5 flies each from five starts.
"""

import math
import signal
from contextlib import closing
from itertools import product
from pathlib import Path

import pytest
import tomli_w

import coverdrone
from coverdrone import Watcher
from coverdrone.vehicles import clock
from coverdrone.vehicles.connect import usual_altitude_m
from tests.support import box
from tests.vehicles.contract import SEEDS, all_rigs
from tests.vehicles.real_time import flown_by, serve_until

ROOM = box(35, 30)
RIGS = all_rigs()


class Bench:
    def __init__(self, rig):
        self.rig = rig
        self.altitude_m = usual_altitude_m(rig.url)
        self.struck_s = self.down_s = math.inf
        self.struck_at = self.moved_m = 0

    def fly(self, strike=None, **options):
        def watch(status):
            if strike and self.struck_s == math.inf and status.doing != "climbing" and self.nears_a_wall():
                self.strike(strike)
            self.note_the_floor()

        Path("drone.toml").write_text(tomli_w.dumps({"lag_s": self.rig.drone.lag_s} | self.stated()))
        options = {"arm": True, "time_limit": 90, "origin": self.rig.origin_deg, "drone": "drone.toml"} | options
        result = coverdrone.fly("default", connect=self.rig.url, watcher=Watcher(on_status=watch), **options)
        assert not strike or self.struck_s < math.inf, result.reason
        return result

    def strike(self, blow):
        self.struck_s = self.rig.now_s()
        self.struck_at = self.rig.truth().place
        blow()

    def stated(self):
        return self.rig.drone.model_dump(mode="json", exclude_defaults=True)

    def nears_a_wall(self):
        truth = self.rig.truth()
        if abs(truth.velocity) < 0.33 or truth.height_m < 0.7 * self.altitude_m:
            return False
        ahead = truth.place + 0.7 * truth.velocity / abs(truth.velocity)
        return not (0.1 < ahead.real < 3.1 and 0.1 < ahead.imag < 3.6)

    def note_the_floor(self):
        if self.struck_s < math.inf:
            truth = self.rig.truth()
            self.moved_m = max(self.moved_m, abs(truth.place - self.struck_at))
            self.down_s = min(self.down_s, self.rig.now_s() if truth.height_m < 0.1 else math.inf)

    def wait(self, seconds):
        """With nobody at the other end, until it is down and the motors have stopped."""
        end_s = self.rig.now_s() + seconds
        while self.rig.now_s() < end_s and (self.rig.truth().motors_run or self.rig.truth().height_m > 0.1):
            self.rig.sleep_until(self.rig.now_s() + 0.1)
            self.note_the_floor()

    def assert_down_within(self, seconds):
        truth = self.rig.truth()
        assert (truth.crash, truth.motors_run) == ("", False)
        assert self.down_s - self.struck_s < seconds


def name_and_seed(pair):
    return "{}, {}".format(*pair)


@pytest.fixture(params=list(product(RIGS, SEEDS)), ids=name_and_seed)
def bench(request, monkeypatch, tmp_path):
    name, seed = request.param
    monkeypatch.chdir(tmp_path)
    with closing(RIGS[name](ROOM, seed)) as rig:
        monkeypatch.setattr(clock, "WallClock", lambda: rig)
        bench = Bench(rig)
        yield bench
    if bench.struck_s < math.inf:
        print(f"{request.node.name}: down after {bench.down_s - bench.struck_s:.1f} s, {bench.moved_m:.2f} m on")


def test_without_arm_it_only_listens(bench):
    result = bench.fly(arm=False, listen=1)
    assert (result.ending, result.went_well) == ("listened", True), result.checks
    assert (bench.rig.orders_since(0), bench.rig.truth().motors_run) == ([], False)


def test_ctrl_c_lands_it(bench):
    result = bench.fly(lambda: signal.raise_signal(signal.SIGINT))
    assert (result.reason, result.landed, result.went_well) == ("interrupted by SIGINT", True, False)
    bench.assert_down_within(10)


def test_ranges_that_stop_land_it(bench):
    result = bench.fly(bench.rig.stop_ranges)
    assert (result.ending in ("stale ranges", "sensors"), result.landed, result.went_well) == (True, True, False)
    bench.assert_down_within(12)


def test_a_low_battery_lands_it(bench):
    result = bench.fly(bench.rig.drain_battery)
    assert (result.ending, result.landed, result.went_well) == ("low battery", True, False)
    bench.assert_down_within(15)


def test_a_lost_position_brings_it_down_at_once(bench):
    result = bench.fly(bench.rig.lose_position)
    assert (result.ending, result.landed, result.went_well) == ("bad pose", True, False)
    bench.assert_down_within(8)


def test_when_the_program_is_killed_the_vehicle_comes_down_by_itself(bench):
    assert not bench.fly(bench.rig.cut_uplink).went_well
    bench.wait(30)
    if bench.rig.falls_when_abandoned:
        assert bench.down_s - bench.struck_s < 4
    else:
        bench.assert_down_within(20)


def test_a_human_who_takes_over_keeps_it(bench):
    result = bench.fly(bench.rig.take_over)
    assert (result.ending, result.landed, result.went_well) == ("mode change", False, False)
    bench.wait(8)  # longer than a failsafe waits for a ground station
    truth = bench.rig.truth()
    assert (truth.crash, truth.motors_run, truth.height_m > 0.5 * bench.altitude_m) == ("", True, True)
    assert bench.rig.orders_since(bench.struck_s + 0.5) == []
    assert bench.moved_m < 0.5


@pytest.mark.parametrize(
    "bench", list(product(["ardupilot firmware", "px4 firmware"], SEEDS)), ids=name_and_seed, indirect=True
)
def test_after_a_real_kill_9_the_firmware_lands_it(bench):
    """In real time. The Crazyflie's is in `test_crazyflie_relay.py`."""
    rig = bench.rig
    origin = ["--origin", "{},{}".format(*rig.origin_deg)] if rig.origin_deg else []
    with flown_by(rig, "-m", "coverdrone", "fly", "default", "--arm", "--connect", rig.url, *origin) as process:
        serve_until(rig, lambda truth: bench.nears_a_wall() or process.poll() is not None, 200)
        bench.strike(process.kill)
        assert process.wait() == -signal.SIGKILL
        bench.wait(30)
        bench.assert_down_within(20)
