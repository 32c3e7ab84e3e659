import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from coverdrone import load_pilot
from coverdrone.calibration.bench_log import Readings
from coverdrone.calibration.fit import fit_sensor
from coverdrone.core.drone_file import read_drone_file

REAL_LOG = Path(__file__).parents[3] / "shared/sensor-logs/vl53l0x_static_1h_50hz.csv"
DISTANCES_M = (0.1, 0.3, 0.6, 0.9, 1.15)


def bench(distances_m=DISTANCES_M, each=200, scale=1.05, offset_m=-0.02, noise_m=0.003, share=0.02, seed=0):
    true_m = np.repeat(distances_m, each)
    noise = np.random.default_rng(seed).normal(size=len(true_m)) * (noise_m + share * true_m)
    return true_m, (scale * true_m + offset_m + noise).round(3)


def write_log(**sensors):
    rows = [
        f"{name},{true},{measured}\n" for name, pair in sensors.items() for true, measured in zip(*pair, strict=True)
    ]
    Path("log.csv").write_text("sensor,true_m,measured_m\n" + "".join(rows))
    return "log.csv"


@pytest.mark.parametrize("seed", range(12))
def test_the_line_the_noise_and_the_dropouts_are_found_among_outliers(seed):
    rng = np.random.default_rng(100 + seed)
    scale, offset_m, dropout = rng.uniform(0.9, 1.1), rng.uniform(-0.03, 0.03), rng.uniform(0, 0.3)
    sliding = seed % 3 == 0
    distances_m, each = (rng.uniform(0.1, 1.2, 2000), 1) if sliding else (DISTANCES_M, 400)
    true_m, measured_m = bench(distances_m, each, scale, offset_m, seed=seed)
    wild, lost = rng.random(2000) < 0.2, rng.random(2000) < dropout
    measured_m[wild] += rng.uniform(0.2, 0.8, wild.sum())
    measured_m[lost] = np.nan
    fit = fit_sensor(Readings(true_m, measured_m))
    assert (fit.scale, fit.offset_m) == pytest.approx((scale, offset_m), abs=0.005)
    for distance_m in 0.2, 1.0:
        assert fit.noise_m + fit.noise_share * distance_m == pytest.approx(0.003 + 0.02 * distance_m, rel=0.15)
    assert (fit.dropout, fit.outliers) == pytest.approx((lost.mean(), wild[~lost].mean()), abs=0.015)


@pytest.mark.parametrize("beyond_reach_m", [np.nan, 0.3])
def test_what_a_sensor_says_beyond_its_reach_is_neither_a_dropout_nor_part_of_the_line(beyond_reach_m):
    true_m, measured_m = bench((0.2, 0.4, 0.6, 0.8, 1.0, 1.2))
    measured_m[true_m > 0.7] = beyond_reach_m
    measured_m[(true_m == 0.8) & (np.arange(1200) % 2 == 0)] = 0.8  # the edge, where only low readings get through
    measured_m[::20] = np.nan
    fit = fit_sensor(Readings(true_m, measured_m))
    assert (fit.seen_to_m, fit.blind_at_m, fit.dropout) == (0.6, 0.8, 0.05)
    assert fit.scale == pytest.approx(1.05, abs=0.01)


def test_a_mistyped_distance_is_named_and_left_out():
    true_m, measured_m = bench()
    fit = fit_sensor(Readings(np.where(true_m == 0.6, 0.8, true_m), measured_m))
    assert fit.scale == pytest.approx(1.05, abs=0.005)
    assert "at 0.8 m are off the line" in fit.notes[0]


def test_noise_smaller_than_a_step_is_not_taken_for_outliers():
    measured_m = np.random.default_rng(0).normal(0.5, 0.004, 5000).round(2)
    fit = fit_sensor(Readings(None, measured_m))
    assert (fit.noise_m, fit.outliers) == pytest.approx((measured_m.std(ddof=1), 0))


@pytest.mark.parametrize(
    ("readings", "cause"),
    [
        (bench(scale=0, offset_m=0.4, noise_m=0, share=0), "0 m more for each true metre"),
        (bench(scale=10), "units"),
        (bench(offset_m=0.7), "too far out"),
        ((np.repeat([0.2, 0.5, 0.8], 50), np.repeat([0.2, 0.7, 0.8], 50)), "do not lie on a line"),
        (bench((0.3, 0.5), each=2, noise_m=0.02), "too few readings for a scale"),
        (bench((0.3, 0.9), each=1), "takes 3 good readings"),
        ((None, bench()[1]), "its target moved"),
        ((None, np.full(100, 0.4)), "frozen"),
        ((None, np.random.default_rng(0).uniform(0, 1.2, 500)), "scatter too widely"),
        ((None, np.full(100, np.nan)), "none of its readings"),
    ],
)
def test_readings_that_support_no_line_get_none(readings, cause):
    fit = fit_sensor(Readings(*readings))
    assert (fit.scale, fit.offset_m) == (None, None)
    assert cause in fit.notes[0]


def test_the_drone_file_keeps_its_other_keys_and_takes_the_shortest_reach(cli):
    Path("old.toml").write_text("lag_s = 0.4\n[wiring.ids]\nluna = 12\n[calibration.tof5]\nscale = 1.02\n")
    near_sighted, luna = bench(scale=0.9), bench((0.1, 0.5, 2, 4, 6), scale=1, offset_m=0.03, noise_m=0.01, share=0)
    near_sighted[1][near_sighted[0] > 0.8] = 8.19
    luna[1][(luna[0] < 0.2) | (luna[0] > 5)] = 0
    log = write_log(tof0=bench(), tof1=near_sighted, tof2=bench(scale=0), luna=luna)
    fits = cli("calibrate", log, "--drone", "old.toml", "--out", "new.toml", "--json")
    assert list(fits) == ["tof0", "tof1", "tof2", "luna"]
    assert (fits["luna"]["scale"], fits["luna"]["offset_m"]) == pytest.approx((1, 0.03), abs=0.002)
    assert "tof1 lost the target" in cli.err
    assert "tof_reach_m is now 0.60" in cli.err

    drone = read_drone_file("new.toml")
    assert drone.tof_reach_m == 0.6
    assert (drone.lag_s, drone.wiring.ids, drone.dropout, drone.luna_reach_m) == (0.4, {"luna": 12}, 0, 4)
    scales = {name: each.scale for name, each in drone.calibration.items()}
    assert scales == pytest.approx({"tof0": 1.05, "tof1": 0.9, "tof5": 1.02, "luna": 1}, abs=0.005)
    assert (drone.tof_noise_m, drone.tof_noise_share, drone.luna_noise_m) == pytest.approx((0.003, 0.02, 0.01), rel=0.2)
    assert Image.open("new.png").format == "PNG"
    (flown,) = cli("eval", "default", "--rules", "flight", "--drone", "new.toml", "--budget", "20s", "--json")
    assert flown["crashes"] == 0


def test_the_shipped_policy_flies_a_calibrated_drone(cli):
    cli("calibrate", write_log(tof0=bench()), "--out", "new.toml")
    drone = load_pilot("default", "flight", drone="new.toml").settings.drone
    assert (drone.tof_noise_m, drone.tof_noise_share) == pytest.approx((0.003, 0.02), rel=0.25)


def test_one_distance_gives_no_scale_and_only_a_near_offset_is_written(cli):
    log = write_log(tof0=bench([0.2]), tof1=bench([1.0]))
    fits = cli("calibrate", log, "--out", "drone.toml", "--json")
    assert [(fit["scale"], fit["noise_share"]) for fit in fits.values()] == [(None, None)] * 2
    assert [fit["offset_m"] for fit in fits.values()] == pytest.approx([-0.01, 0.03], abs=0.004)
    written = tomllib.loads(Path("drone.toml").read_text())
    assert written["calibration"] == {"tof0": {"offset_m": pytest.approx(-0.01, abs=0.002)}}
    assert "tof_noise_share" not in written


def test_a_perfect_sensor_leaves_the_drone_watching_for_frozen_ones(cli):
    cli("calibrate", write_log(tof0=bench(noise_m=0, share=0)), "--out", "drone.toml")
    assert read_drone_file("drone.toml").tof_noise_m > 0


def test_nothing_is_overwritten_unasked(cli):
    log = write_log(tof0=bench())
    for name, cause in ("drone.toml", "is there already"), ("drone.png", "did not draw it"):
        Path(name).write_text("lag_s = 0.5")
        cli("calibrate", log, "--out", "drone.toml", status=2)
        assert cause in cli.err
        assert Path(name).read_text() == "lag_s = 0.5"
        Path(name).unlink()
    cli("calibrate", log, "--out", log, "--overwrite", status=2)
    Path("drone.toml").write_text("lag_s = 0.5")
    cli("calibrate", log, "--drone", "drone.toml", "--out", "drone.toml", "--overwrite")
    assert read_drone_file("drone.toml").model_fields_set >= {"lag_s", "calibration"}


@pytest.mark.skipif(not REAL_LOG.exists(), reason="needs the sample of a real VL53L0X")
def test_a_real_log_with_no_true_distances_gives_the_noise_alone(cli):
    fit = cli("calibrate", REAL_LOG, "--out", "drone.toml", "--json")["tof0"]
    assert (fit["scale"], fit["offset_m"], fit["readings"]) == (None, None, 200_244)
    assert tomllib.loads(Path("drone.toml").read_text()) == {"format": 2, "tof_noise_m": 0.00215}
    assert all(words in cli.err for words in ("read as mm", "taken for tof0"))
