"""Ranges from a microcontroller's lines of text, and from a user's object."""

import math
import os
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import coverdrone
from coverdrone import InputError
from coverdrone.core.drone_file import DroneFile
from coverdrone.vehicles import clock
from coverdrone.vehicles.ranging import Ranging
from coverdrone.vehicles.sources.feed import open_feed
from coverdrone.vehicles.sources.lines import LineSource, ranges_in
from tests.vehicles.rig import Rig

DRONE = DroneFile()
SENSORS = {sensor.name: sensor for sensor in DRONE.sensor_list}
RING = {"tof0": 0.412, "tof1": math.inf, "tof2": math.nan, "tof3": 0.95, "tof4": math.nan, "tof5": math.inf}
PAIR = {"tof0": 0.412, "tof1": math.inf}


@pytest.mark.parametrize(
    ("line", "ranges_m"),
    [
        ("412,8190,65535,950,0,8191", RING),
        ("412 8190\t-1 950 7 inf", RING),
        ("412; 8190; nan; 950; 0; 8191; 2500;", RING | {"luna": 2.5}),
        ("4.12e2;8.190;65 535;950.00;0;8191", RING),
        ("412;8190;nan;950,0;0;8191", RING),
        ("412\t8190\tnan\t950,0\t0\t8191", RING),
        ('{"tof0": null, "tof1": Infinity, "tof2": 412}', {"tof0": math.nan, "tof1": math.inf, "tof2": 0.412}),
        ("412,0 8190,0 0,5 950,0 0,0 8191,0", RING),
        ("412.00,\t8190.00,\tnan,\t950.00,\t0.00,\t8191.00", RING),
        ("412,8190,65535,950,0", {}),
        ("412,8190,,950,0,8191,2500", {}),
        ("tof0:412 tof1:8190", PAIR),
        ("tof0:412,tof1:8190,", PAIR),
        ("09:15:00.250 -> ToF 0: 41.2 cm | ToF 1: out of range", PAIR),
        ('{"t": 1250, "tof0_m": 0.412, "tof1": 8190}', PAIR),
        ("tof0=412mm tof1=8190mm vbat=3700", PAIR),
        ("tof0:65535 TIMEOUT tof1:412", {"tof0": math.nan, "tof1": 0.412}),
        ("tof2: timeout", {"tof2": math.nan}),
        ("luna:150", {"luna": math.nan}),
        ("Failed to boot tof0", {}),
        ("tof0 ready at address 48", {}),
        ("", {}),
    ],
)
def test_a_line(line, ranges_m):
    assert ranges_in(line, SENSORS) == pytest.approx(ranges_m, nan_ok=True)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_a_stream_cut_anywhere_gives_only_whole_lines(ending):
    lines = [b"12,500,500,500,500,500", b"tof0:401", b"tof0:4\xff2", b"x" * 9000 + b" tof0:99", b"tof1:403", b"tof0:40"]
    stream = ending.join(lines)
    for seed in range(10):
        cuts = np.sort(np.random.default_rng(seed).integers(len(stream), size=4))
        chunks = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        source = LineSource(SimpleNamespace(read=lambda chunks=chunks: [(chunks.pop(0), None)]), DRONE)
        assert [pair for _ in range(5) for pair in source.read().items()] == [("tof0", 0.401), ("tof1", 0.403)]


def test_a_range_from_outside_overrules_the_vehicles_own_and_its_delay_is_allowed_for():
    ranging = Ranging(DroneFile(wiring={"range_delay_s": 0.05}))
    ranging.add_from_outside("tof0", 1.0, 0.5, 1.0)
    ranging.add("tof0", 1.01, 0.9, 1.01, 0)
    moment_s, ranges_m = ranging.take(1.0)
    assert (moment_s, ranges_m[0]) == (pytest.approx(0.93), 0.5)


@pytest.mark.parametrize("phase_s", np.arange(10) / 100 + 0.0005)
def test_a_burst_that_a_slow_link_spreads_out_loses_no_sensor(phase_s):
    ranging = Ranging(DRONE)
    arrivals = [(burst / 10 + 0.009 * n, name, burst / 10) for burst in range(200) for n, name in enumerate(SENSORS)]
    missed = []
    for tick_s in np.arange(199) / 10 + phase_s:
        while arrivals[0][0] <= tick_s:
            now_s, name, stamp_s = arrivals.pop(0)
            ranging.add(name, stamp_s, 1 + stamp_s, now_s, 0)
        moment_s, ranges_m = ranging.take(tick_s - 0.05)
        missed.append(np.isnan(ranges_m))
        assert not (abs(np.array(ranges_m) - 1 - moment_s) > 0.001).any()
    assert np.mean(missed, axis=0).max() < 0.05


class Board:
    """On a pseudo-terminal. As a clock, it prints a line whenever it is waited on."""

    def __init__(self, line, inner=None):
        tty = pytest.importorskip("tty")
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        self.address = f"{os.ttyname(self.slave)},115200"
        self.line, self.inner, self.time_s = line, inner, 0.0

    def now_s(self):
        return self.time_s

    def sleep_until(self, moment_s):
        if self.inner:
            self.inner.sleep_until(moment_s)
        if moment_s // 0.033 > self.time_s // 0.033 and (line := self.line()):
            os.write(self.master, line.encode() + b"\r\n")
            time.sleep(0.0002)  # for the kernel to pass it on
        self.time_s = moment_s

    def close(self):
        os.close(self.master)
        os.close(self.slave)


def test_a_ring_on_a_serial_port_is_flown_until_it_falls_silent(monkeypatch, tmp_path):
    def line():
        ranges_mm = [65535 if math.isnan(m) else round(min(1000 * m, 8190)) for m in rig.scene.ranges_m()[:6]]
        return ",".join(map(str, ranges_mm)) * (rig.now_s() < 20)

    with closing(Rig()) as rig, closing(Board(line, rig)) as board:
        monkeypatch.setattr(clock, "WallClock", lambda: board)
        result = coverdrone.fly("frontier", connect=rig.url, ranges=board.address, arm=True, log=tmp_path / "log")
    rates_hz = {check.name: int(check.text.split()[0]) for check in result.checks if check.name in ("tof0", "luna")}
    assert rates_hz == pytest.approx({"tof0": 30, "luna": 10}, rel=0.2)
    assert (result.ending, result.landed, rig.outcome()["crash"]) == ("stale ranges", True, None)
    assert result.covered_m2 > 2


def test_calibrate_records_from_the_port_alone(monkeypatch, tmp_path):
    random, answers = np.random.default_rng(0), iter(["tof1 0.3", ""])
    with closing(Board(lambda: f"tof1:{random.normal(320, 3):.0f}")) as board:
        monkeypatch.setattr(clock, "WallClock", lambda: board)
        fits = coverdrone.calibrate(tmp_path / "log", ranges=board.address, seconds=2, ask=lambda _: next(answers))
    assert fits["tof1"].offset_m == pytest.approx(0.02, abs=0.002)


@pytest.mark.parametrize(("line", "words"), [("", "nothing came"), ("Distance 412", "was 'Distance 412'")])
def test_a_port_that_gives_no_range_is_refused_with_what_it_said(line, words):
    with (
        closing(Board(lambda: line)) as board,
        pytest.raises(InputError, match=words),
        open_feed(board.address, DRONE, board),
    ):
        pass


@pytest.mark.parametrize(
    ("read", "words"), [(lambda: {"front": 1}, "'front', and this drone has tof0"), (lambda: 1 / 0, "ZeroDivision")]
)
def test_an_object_that_fails_is_refused_with_the_cause(read, words):
    with (
        closing(Board(lambda: "")) as board,
        pytest.raises(InputError, match=words),
        open_feed(SimpleNamespace(read=read), DRONE, board),
    ):
        pass


def test_an_object_that_hangs_holds_up_no_flight():
    def read():
        time.sleep(3 * bool(calls))
        calls.append(1)
        return {"tof0": 0.5}

    calls, heard = [], []
    with open_feed(SimpleNamespace(read=read), DRONE, clock.WallClock()) as feed:
        feed.hear = lambda *pair: heard.append(pair)
        feed.sleep_until(feed.now_s() + 0.1)
        assert (calls, heard) == ([1], [])
