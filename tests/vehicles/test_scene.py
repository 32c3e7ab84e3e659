"""The body's sensors against figures worked out by hand, and the programs that may fly it."""

import math
import sys
from pathlib import Path

import pytest

from coverdrone.core.drone import FlightDrone
from coverdrone.core.world_settings import WorldSettings
from coverdrone.vehicles.simulated.airframe import Build
from coverdrone.vehicles.simulated.scene import Furniture, Scene
from coverdrone.world.faults import Fault
from coverdrone.world.flight.marks import marked
from tests.support import box

HOVER_N = 0.8 * 9.81 / 4


def flown(thrusts_n, seconds, **errors):
    """From a climb of half a second."""
    drone = FlightDrone(**{"draught_mps": 0, "odometry_walk_m": 0, "yaw_drift_dpm": 0} | errors)
    scene = Scene(box(200, 200), drone, Fault(), 1, WorldSettings(), Build(motor_lag_s=0.001), 0.005)
    for thrusts, steps in ([1.3 * HOVER_N] * 4, 100), (thrusts_n, round(seconds / 0.005)):
        for _ in range(steps):
            scene.step(thrusts)
    return scene


def test_it_feels_its_thrust_and_sees_the_floor_the_furniture_and_the_ceiling():
    scene = flown([HOVER_N] * 4, 0)
    height_m = 0.3 * 9.81 * 0.5**2 / 2
    assert scene.airframe.specific_force_mps2 == pytest.approx([0, 0, 1.3 * 9.81], abs=0.2)
    assert (scene.down_m(), scene.up_m()) == pytest.approx((height_m + 0.04, 2.46 - height_m), abs=0.03)
    scene.furniture.append(Furniture(scene.airframe.place + 0.2, side_m=0.5, height_m=0.25))
    assert scene.down_m() == pytest.approx(height_m + 0.04 - 0.25, abs=0.03)


def test_rotors_that_spin_anticlockwise_turn_it_clockwise_and_the_gyro_has_the_flights_scale_error():
    scene = flown([HOVER_N + 0.2] * 2 + [HOVER_N - 0.2] * 2, 0.3, gyro_scale_error=0.1)
    for _ in range(40):
        scene.step([HOVER_N] * 4)
    true_rps = scene.airframe.rates_rps[2]
    assert true_rps == pytest.approx(-4 * 0.2 * 0.016 / 0.007 * 0.3, rel=0.03)
    assert scene.gyro_rps()[2] / true_rps - 1 == pytest.approx(scene.true_errors()["gyro_scale"], rel=0.02)


def test_the_flow_is_the_rotation_and_the_travel_over_the_range():
    scene = flown([HOVER_N + each for each in (-0.02, 0.02, -0.02, 0.02)], 0.4, odometry_scale_error=0)
    body = scene.airframe  # its back rotors have pushed its nose down
    forward_mps = abs(body.velocity) * math.cos(body.pitch_rad) - body.climb_mps * math.sin(body.pitch_rad)
    assert body.pitch_rad > 0.1
    assert scene.flow_rps() == pytest.approx((0, body.rates_rps[1] - forward_mps / scene.down_m()), abs=0.002)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        ("#!/bin/sh\n", 0o755, "not a simulator build of ArduCopter"),
        ("ArduCopter", 0o644, "not a program that can be run"),
        ("", 0o755, "not a program that can be run"),
        ("ArduCopter for a flight controller", 0o755, "Exec format error"),
        ("#!/bin/sh\necho ArduCopter is broken\nexit 3\n", 0o755, "status 3; it last said: ArduCopter is broken"),
    ],
)
def test_a_firmware_that_cannot_fly_is_refused_in_one_line(cli, text, mode, cause):
    Path("program").write_text(text)
    Path("program").chmod(mode)
    cli("vehicle", "homes/home-a", "--firmware", "program", "--port", 0, status=2)
    assert cause in cli.err and cli.err.count("\n") == 1


def test_drones_in_one_world_see_each_other_only_while_both_are_aloft_and_must_not_touch():
    drone = FlightDrone(draught_mps=0, dropout=0, luna_noise_m=0)

    def pair(apart_m):
        plans = [marked(box(40, 60), (x_m, 2, 0), drone) for x_m in (1, 1 + apart_m)]
        scenes = [Scene(plan, drone, Fault(), 1, WorldSettings(), Build(), 0.005) for plan in plans]
        for scene in scenes:
            scene.share_world(scenes)
        return scenes

    def climb(scene):
        for _ in range(100):
            scene.step([1.3 * HOVER_N] * 4)

    west, east = pair(2)
    climb(west)
    assert west.ranges_m()[-1] == pytest.approx(5.1, abs=0.01)
    climb(east)
    assert west.ranges_m()[-1] == pytest.approx(2 - drone.radius_m, abs=0.01)
    west, east = pair(0.3)
    climb(west)
    climb(east)
    assert (west.crash, east.crash) == ("", "hit another drone")
