"""The estimator, flown through rooms of plain geometry that share no code with the simulator."""

import math
from dataclasses import dataclass

import numpy as np
import pytest

from coverdrone.core.drone import FlightDrone
from coverdrone.core.jit import over_drones
from coverdrone.core.range_sensor import SensorGroup
from coverdrone.core.reading import HEADING_DEG, RANGES_M, SERVO_DEG, TIME_S, X_M, Y_M
from coverdrone.onboard.flight.estimation import build_estimator, reset, spin_sign, update
from coverdrone.onboard.flight.estimation.spin import REVERSAL_PERIOD_S, REVERSAL_TIMES_S
from coverdrone.onboard.flight.estimation.state import STORED_WALLS, TRACKED_WALLS

# Points are complex numbers, and a room is its corners.
SQUARE = np.array([-3 - 2j, 4 - 2j, 4 + 3j, -3 + 3j]) * np.exp(0.4j)
PENTAGON = np.array([-3 - 2j, 3.5 - 3j, 5 + 1j, 1 + 4j, -3.7 + 1.9j])
BENCHMARK = FlightDrone()
RING = FlightDrone(has_luna=False)
LONG_CONES = FlightDrone(has_luna=False, tof_angles_deg=(0, 90, 180, 270), tof_cone_deg=27, tof_reach_m=3)
_RAYS = {"cone_deg": 0, "mount_m": 0, "reach_m": 8, "noise_m": 0.02, "noise_share": 0, "scale_error": 0}
SCANNER = FlightDrone(sensors=(SensorGroup(name="ray", count=72, step_deg=5, **_RAYS),))


@dataclass
class Flight:
    readings: np.ndarray
    path: np.ndarray

    def errors_m(self, estimates):
        return abs(estimates["x_m"] + 1j * estimates["y_m"] - self.path)


def ranges_m(room, origins, angles):
    starts, sides = room, np.roll(room, -1) - room
    rays, offsets = np.exp(1j * angles)[..., None], starts - origins[..., None]
    with np.errstate(all="ignore"):
        crossing = (rays.conj() * sides).imag
        distances, shares = (offsets.conj() * sides).imag / crossing, (offsets.conj() * rays).imag / crossing
    return np.where((distances > 0) & (shares >= 0) & (shares <= 1), distances, np.inf).min(axis=-1)


def tour(waypoints):
    """From the origin, after a look round, at 0.5 m/s."""
    points = np.array([0, *waypoints])
    flown_m = np.append(0, np.cumsum(abs(np.diff(points))))
    return np.interp(np.arange(-2.5, flown_m[-1], 0.05), flown_m, points)


def laps(room, count=5):
    return tour([*np.tile(0.8 * room, count), 0])


def fly(drone, room, path, *, spins=True, turn_scale=0.992, bias_dps=0.04, flow_scale=1.04, age_s=0.09, seed=0):
    """True turn = turn_scale × odometry's - bias × time, and true distance = flow_scale × odometry's."""
    rng, times_s = np.random.default_rng(seed), 0.1 * np.arange(len(path))
    wished_dps = 90 * spins * np.array([spin_sign(time_s) for time_s in times_s])
    rates_dps = np.convolve(wished_dps, [0, 0, *[1 / 6] * 6])[: len(path)]
    headings = np.radians(np.cumsum(rates_dps * 0.1))
    gyro = (headings + np.radians(bias_dps) * times_s) / turn_scale
    steps = np.diff(path, prepend=0) / flow_scale * np.exp(1j * (gyro - headings))
    odometry = np.cumsum(steps + 0.03 * np.sqrt(abs(steps)) * (rng.normal(size=(len(path), 2)) @ [1, 1j]))
    columns = [odometry.real, odometry.imag, np.degrees(gyro) % 360, np.full(len(path), 90.0), times_s]
    for sensor in drone.sensor_list:
        aims = np.interp(times_s - age_s, times_s, headings) + math.radians(sensor.angle_deg)
        origins = np.interp(times_s - age_s, times_s, path) + sensor.mount_m * np.exp(1j * aims)
        fan = np.radians(sensor.cone_deg) * np.linspace(-0.5, 0.5, 7 if sensor.cone_deg else 1)
        nearness = 1 / ranges_m(room, origins[:, None], aims[:, None] + fan)
        nearness[nearness < 1 / sensor.reach_m] = 0
        with np.errstate(invalid="ignore"):
            read_m = nearness.sum(axis=1) / (nearness**2).sum(axis=1)
        read_m += rng.normal(size=len(path)) * (sensor.noise_m + sensor.noise_share * read_m)
        columns.append(np.nan_to_num(read_m, nan=np.inf))
    return Flight(np.stack(columns, axis=1), path)


@over_drones
def _replay(estimator, i, readings, usable, estimates):
    reset(estimator, i)
    for tick in range(len(readings)):
        update(estimator, i, readings[tick], usable[tick])
        estimates[tick] = estimator.estimates[i]


def estimate(drone, readings, usable=True, estimator=None, i=0):
    estimator = estimator or build_estimator(drone, 1)
    estimates = np.zeros(len(readings), estimator.estimates.dtype)
    usable = np.broadcast_to(usable, readings[:, RANGES_M:].shape).copy()
    _replay(estimator, i, np.ascontiguousarray(readings), usable, estimates)
    return estimates


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("room", [SQUARE, PENTAGON], ids=["square", "pentagon"])
@pytest.mark.parametrize(
    ("drone", "spins", "most_m"),
    [(BENCHMARK, True, 0.08), (LONG_CONES, True, 0.25), (RING, True, 0.25), (SCANNER, False, 0.04)],
    ids=["benchmark", "long cones", "ring", "scanner"],
)
def test_walls_correct_the_drift(room, drone, spins, most_m):
    flight = fly(drone, room, laps(room), spins=spins)
    odometry = flight.readings[:, X_M] + 1j * flight.readings[:, Y_M]
    assert rms(flight.errors_m(estimate(drone, flight.readings))) < most_m < rms(abs(odometry - flight.path)) / 1.5


@pytest.mark.parametrize(
    ("turn_scale", "bias_dps", "flow_scale", "age_s"),
    [(0.99, 0.06, 1.06, 0.1), (1.01, -0.05, 0.94, 0), (1, 0, 1, 0.04)],
)
def test_the_calibration_is_learned(turn_scale, bias_dps, flow_scale, age_s):
    errors = {"turn_scale": turn_scale, "bias_dps": bias_dps, "flow_scale": flow_scale, "age_s": age_s}
    last = estimate(BENCHMARK, fly(BENCHMARK, SQUARE, laps(SQUARE), **errors).readings)[-1]
    assert last["turn_scale"] == pytest.approx(turn_scale, abs=0.0005)
    assert last["turn_bias_dps"] == pytest.approx(bias_dps, abs=0.02)
    assert last["flow_scale"] == pytest.approx(flow_scale, abs=0.012)
    assert last["range_age_s"] == pytest.approx(age_s, abs=0.003)


def test_with_no_usable_range_the_estimate_is_the_odometry_and_grows_less_sure():
    readings = fly(BENCHMARK, SQUARE, laps(SQUARE, 1)).readings
    readings[:, [X_M, Y_M, HEADING_DEG]] += 7, -3, 40
    estimates = estimate(BENCHMARK, readings, usable=False)
    assert estimates["x_m"] == pytest.approx(readings[:, X_M])
    assert estimates["y_m"] == pytest.approx(readings[:, Y_M])
    assert abs((estimates["heading_deg"] - readings[:, HEADING_DEG] + 180) % 360 - 180).max() < 1e-6
    assert estimates["position_sigma_m"][-1] > 0.03 * math.sqrt(2 * 25)  # the random walk alone, over 25 m


@pytest.mark.parametrize("seed", range(5))
def test_a_corridor_holds_the_drone_across_it_and_admits_the_doubt_along_it(seed):
    corridor = np.array([-30 - 1j, 90 - 1j, 90 + 1j, -30 + 1j])
    flight = fly(BENCHMARK, corridor, tour([60]), seed=seed)
    last = estimate(BENCHMARK, flight.readings)[-1]
    assert abs(last["y_m"]) < 60 * math.radians(1)
    assert last["flow_scale"] == pytest.approx(1, abs=0.03)  # nothing shows it, so it stays at its prior
    assert last["position_sigma_m"] == pytest.approx(0.03 * 60, rel=0.2)  # the prior of the flow's scale
    assert abs(last["x_m"] - 60) < 3 * last["position_sigma_m"]


def test_stored_walls_close_the_loop_after_more_walls_than_the_filter_holds():
    bays = [corner + 4 * bay for bay in range(16) for corner in (-2 - 2j, 0.9 - 2j, 0.9 - 0.8j, 2 - 0.8j)]
    gallery = np.array([*bays, *np.conj(bays[::-1])])
    ends_m = []
    for seed in range(3):
        flight = fly(BENCHMARK, gallery, tour([60, 0, 0.5j, -0.5j, 0]), seed=seed)
        estimator = build_estimator(BENCHMARK, 1)
        ends_m.append(flight.errors_m(estimate(BENCHMARK, flight.readings, estimator=estimator))[-1])
        assert TRACKED_WALLS < estimator.filters["stored_count"][0] < STORED_WALLS
    assert max(ends_m) < 0.1


def test_skipped_ticks_do_no_harm():
    flight = fly(BENCHMARK, SQUARE, laps(SQUARE))
    kept = np.random.default_rng(0).random(len(flight.path)) > 0.25
    kept[0] = True
    assert rms(Flight(None, flight.path[kept]).errors_m(estimate(BENCHMARK, flight.readings[kept]))) < 0.1


@pytest.mark.parametrize("sensor", [0, 6])
@pytest.mark.parametrize("fault", ["frozen", "garbage", "biased", "zero"])
def test_a_faulty_sensor_that_is_never_flagged_does_not_lose_the_drone(sensor, fault):
    flight = fly(BENCHMARK, SQUARE, laps(SQUARE))
    read_m = flight.readings[400:, RANGES_M + sensor]
    garbage_m = np.random.default_rng(0).uniform(0, 1.2, len(read_m))
    read_m[:] = {"frozen": 0.7, "garbage": garbage_m, "biased": read_m + 0.3, "zero": 0}[fault]
    assert flight.errors_m(estimate(BENCHMARK, flight.readings))[-1] < 0.5


def test_a_flow_scale_that_changes_in_flight_is_learned_again():
    flight = fly(BENCHMARK, SQUARE, laps(SQUARE, 8), flow_scale=1)
    odometry_m = flight.readings[1500:, [X_M, Y_M]]
    flight.readings[1500:, [X_M, Y_M]] += 0.05 * (odometry_m - odometry_m[0])
    estimates = estimate(BENCHMARK, flight.readings)
    assert rms(flight.errors_m(estimates)) < 0.1
    assert estimates["flow_scale"][-1] == pytest.approx(1 / 1.05, abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_nonsense_never_spoils_the_estimate(seed):
    rng, readings = np.random.default_rng(seed), fly(BENCHMARK, SQUARE, laps(SQUARE, 2)).readings
    nonsense = [np.nan, np.inf, -np.inf, 1e308, -1e308, 1e8, 1e-300, 0, -1, 15]
    columns = [[X_M, Y_M], [HEADING_DEG], [SERVO_DEG], [TIME_S], slice(RANGES_M, None), slice(None)][seed]
    values = readings[:, columns]
    readings[:, columns] = np.where(rng.random(values.shape) < 0.05, rng.choice(nonsense, values.shape), values)
    estimates = estimate(BENCHMARK, readings)
    assert all(np.isfinite(estimates[name]).all() for name in estimates.dtype.names)
    assert ((estimates["heading_deg"] >= 0) & (estimates["heading_deg"] < 360)).all()
    assert abs(estimates["turn_scale"] - 1).max() < 0.031
    assert abs(estimates["flow_scale"] - 1).max() < 0.181
    assert ((estimates["range_age_s"] >= 0) & (estimates["range_age_s"] < 0.3)).all()


def test_a_reset_forgets_the_last_flight_and_drones_share_nothing():
    first, second = (fly(BENCHMARK, room, laps(room, 2)).readings for room in (SQUARE, PENTAGON))
    estimator = build_estimator(BENCHMARK, 2)
    estimate(BENCHMARK, first, estimator=estimator, i=1)
    again = estimate(BENCHMARK, second, estimator=estimator, i=1)
    assert again.tolist() == estimate(BENCHMARK, second).tolist()
    assert not any(array[0].tobytes().strip(b"\0") for array in estimator[2:])


def test_the_spin_reverses_at_the_stated_times():
    times_s = np.arange(0, 200, 0.5)
    signs = np.array([spin_sign(time_s) for time_s in times_s])
    later_s = np.arange(REVERSAL_TIMES_S[-1], 200, REVERSAL_PERIOD_S)[1:]
    assert signs[0] == 1
    assert times_s[1:][signs[1:] == -signs[:-1]].tolist() == [*REVERSAL_TIMES_S, *later_s]
