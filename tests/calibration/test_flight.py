"""A flight's log gives back the simulator's truth."""

from functools import cache
from pathlib import Path

import pytest

from benchmarks.flight_calibration import logged_flight
from coverdrone import load_maps
from coverdrone.calibration.describe import flight_settings
from coverdrone.calibration.flight_fit import FlightFit, Measured
from coverdrone.core.drone_file import read_drone_file
from coverdrone.missions.flight_log import LogWriter

WITHIN = {"lag_s": 0.04, "gyro_scale_error": 5e-4, "yaw_drift_dpm": 1, "flow_scale_error": 0.02, "range_age_s": 0.005}


@cache
def flight():
    return logged_flight(load_maps("validation-homes:1")[0], seed=4, ticks=1200)


def save(ticks=None, **header):
    log, _ = flight()
    writer = LogWriter(Path("flight.jsonl"), log.header.changed(header))
    for number, tick in enumerate(log.ticks[:ticks]):
        if number % 200 != 150:  # as when it hovers for want of news
            writer.tick(tick)
    writer.close()
    return "flight.jsonl"


def test_the_truth_comes_back_and_is_written_beside_the_other_keys(cli):
    _, truths = flight()
    Path("mine.toml").write_text("speed_mps = 0.4\n[wiring]\nservo_channel = 10\n")
    results = cli("calibrate", save(), "--out", "mine.toml", "--overwrite", "--json")
    for name, truth in truths.items():
        assert results[name]["value"] == pytest.approx(truth, abs=WITHIN[name])
    drone = read_drone_file("mine.toml")
    written = drone.lag_s + drone.tilt_lag_s, drone.gyro_scale_error, drone.odometry_scale_error, drone.range_age_s
    for value, name in zip(written, ("lag_s", "gyro_scale_error", "flow_scale_error", "range_age_s"), strict=True):
        assert value == pytest.approx(abs(truths[name]), abs=WITHIN[name])
    assert (drone.speed_mps, drone.wiring.servo_channel) == (0.4, 10)


def test_a_drone_that_was_carried_has_no_lag_and_the_delay_that_was_allowed_for_counts(cli):
    printed = cli("calibrate", save(400, armed=False, range_delay_s=0.1)).splitlines()
    lag, age = (next(line for line in printed if words in line).split() for words in ("lag, ms", "range age"))
    assert (lag[-1], float(age[3])) == ("unsure", pytest.approx(1000 * flight()[1]["range_age_s"] + 100, abs=10))


@pytest.mark.parametrize(("age_s", "simulated_s", "delay_s"), [(0.04, 0.04, 0), (0.13, 0.1, 0.03), (-0.02, 0, -0.02)])
def test_an_age_that_the_simulator_cannot_have_is_left_to_the_wiring(age_s, simulated_s, delay_s):
    fit = FlightFit({"range_age_s": Measured(age_s, 0.002), "gyro_scale_error": Measured(0.01, 0.01)}, 0)
    assert flight_settings(fit) == {"range_age_s": {"range_age_s": simulated_s, "wiring": {"range_delay_s": delay_s}}}


@pytest.mark.parametrize(
    ("ticks", "words", "cause"),
    [(100, (), "too little"), (310, ("--drone", "crazyflie"), "another drone"), (1, ("--unit", "mm"), "bench log")],
)
def test_what_cannot_be_done_is_refused_and_nothing_is_written(cli, ticks, words, cause):
    cli("calibrate", save(ticks), "--out", "mine.toml", *words, status=2)
    assert (cause in cli.err, Path("mine.toml").exists()) == (True, False)
