"""Whatever becomes of `fly`, a Crazyflie gets setpoints and then lands. The processes here are real, and so is time."""

import os
import signal
import subprocess
from itertools import pairwise

import pytest

from coverdrone import InputError
from coverdrone.vehicles.crazyflie.dead_man import DeadMan, Steering
from coverdrone.vehicles.crazyflie.wire import RelayWire
from tests.support import box
from tests.vehicles.contract import SEEDS
from tests.vehicles.crazyflie_rig import ImitationRig, on_firmware
from tests.vehicles.real_time import flown_by, serve_until

STEERING = Steering(b"go", b"hover", b"land", b"hand over")
FLY_AHEAD = """
import sys
from coverdrone.core.drone_file import read_drone_file
from coverdrone.vehicles.clock import WallClock
from coverdrone.vehicles.connect import connect

with connect(sys.argv[1], read_drone_file("crazyflie"), WallClock()) as vehicle:
    next(vehicle.take_off(0.4))
    while True:
        vehicle.tick()
        vehicle.move(0.4 * (vehicle.state.height_m > 0.2), 0, 2 * (0.4 - vehicle.state.height_m))
"""


def test_a_silent_flight_is_hovered_and_then_landed_for_good():
    sent, now_s = [], 0.0
    dead_man = DeadMan(lambda packet: sent.append((now_s, packet)))
    dead_man.steer(STEERING, now_s)
    for now_s in (step / 100 for step in range(1000)):
        dead_man.step(now_s)
        if now_s > 4.5:
            dead_man.steer(STEERING, now_s)
    first_s = {packet: when_s for when_s, packet in reversed(sent)}
    assert first_s == pytest.approx({b"go": 0, b"hover": 0.2, b"land": 4.05, b"hand over": 4.25}, abs=0.08)
    setpoints_s = [when_s for when_s, packet in sent if packet in (b"go", b"hover")]
    assert max(setpoints_s) < first_s[b"land"]
    assert max(late - early for early, late in pairwise(setpoints_s)) < 0.25
    assert (sent[-1][0] < first_s[b"land"] + 1.5, dead_man.is_idle) == (True, True)


def flown_over_udp(rig, *arguments, **options):
    return flown_by(rig, *arguments, f"udp://127.0.0.1:{rig.port}", **options)


def strike_and_see_it_land(rig, process, number):
    serve_until(rig, lambda truth: abs(truth.velocity) > 0.3 or process.poll() is not None, 200)
    struck_s, place = rig.now_s(), rig.truth().place
    os.killpg(process.pid, number)
    serve_until(rig, lambda truth: not truth.motors_run, 12)
    truth = rig.truth()
    print(f"down after {rig.now_s() - struck_s:.1f} s, moved {abs(truth.place - place):.2f} m")
    assert (truth.crash, truth.height_m < 0.02, abs(truth.place - place) < 0.5) == ("", True, True)


def test_after_kill_9_the_radios_own_process_lands_it():
    rig = ImitationRig(box(60, 60), start=3 + 3j)
    with flown_over_udp(rig, "-c", FLY_AHEAD) as process:
        strike_and_see_it_land(rig, process, signal.SIGKILL)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT", "SIGSTOP"])
def test_the_firmware_lands_when_the_command_gets_a_signal(name, seed, tmp_path):
    rig = on_firmware(box(35, 30), seed)
    command = "-m", "coverdrone", "fly", "default", "--drone", "crazyflie", "--arm", "--connect"
    with flown_over_udp(rig, *command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        strike_and_see_it_land(rig, process, getattr(signal, name))
        down_s = rig.now_s()
        process.send_signal(signal.SIGCONT)
        serve_until(rig, lambda truth: process.poll() is not None or truth.motors_run, 30)
        assert not rig.truth().motors_run, f"it took off again {rig.now_s() - down_s:.1f} s later"
        assert process.returncode == (-signal.SIGKILL if name == "SIGKILL" else 1)


def test_a_radio_that_is_not_there_is_named_in_one_line():
    with pytest.raises(InputError, match=r"^cannot open radio://NOSUCHRADIO/80/2M: [^\n]+$"):
        RelayWire("radio://NOSUCHRADIO/80/2M")
