"""The Crazyflie in lockstep. Tests that take `rig` fly the imitation, and the firmware if there is one."""

import math
import sys
from contextlib import closing
from functools import cache

import pytest

from coverdrone import InputError, load_pilot
from coverdrone.core.drone_file import DroneFile, read_drone_file
from coverdrone.missions.flight import Flight
from coverdrone.missions.orders import Orders, Watcher
from coverdrone.vehicles.connect import connect, usual_altitude_m
from coverdrone.vehicles.crazyflie.climb import Climb
from coverdrone.vehicles.crazyflie.multiranger import SIDES_DEG, Proof, Sweeps, range_m
from coverdrone.vehicles.simulated.crazyflie import NO_ANSWER, NO_ECHO
from coverdrone.vehicles.simulated.firmware import open_simulated
from coverdrone.vehicles.simulated.scene import Furniture
from coverdrone.vehicles.simulated.served import Setup
from tests.support import box
from tests.vehicles.contract import SEEDS
from tests.vehicles.crazyflie_imitation import LOCKED
from tests.vehicles.crazyflie_rig import RIGS, ImitationRig, on_firmware

ROOM = box(35, 30)


@cache
def frontier():
    return load_pilot("frontier", "flight", drone="crazyflie")


def fly(rig, each_tick=lambda status: None, **orders):
    rig.told = []
    orders = Orders(**{"arm": True, "time_limit_s": 60, "altitude_m": usual_altitude_m(rig.url)} | orders)
    with closing(rig), connect(rig.url, rig.drone, rig) as vehicle:
        return Flight(vehicle, frontier(), orders, Watcher(on_event=rig.told.append, on_status=each_tick)).run()


def at_speed(rig, strike):
    """Strike once, when it first flies fast."""
    rig.struck_s = math.inf

    def watch(status):
        if rig.struck_s == math.inf and abs(rig.truth().velocity) > 0.35:
            rig.struck_s = rig.now_s()
            strike()

    return watch


@pytest.fixture(params=[(name, seed) for name in RIGS for seed in SEEDS], ids=lambda each: "{}, {}".format(*each))
def rig(request):
    name, seed = request.param
    return RIGS[name](ROOM, seed)


def test_an_older_firmware_that_must_be_armed_covers_a_room_and_lands_at_home():
    rig = ImitationRig(box(25, 25), protocol=7, arms_itself=False)
    rig.ms = 2**24 - 9016  # its clock wraps round in the air
    result = fly(rig)
    assert (result.ending, result.went_well, rig.crash, rig.is_armed) == ("done", True, "", False)
    assert result.from_home_m == pytest.approx(abs(rig.place - (1.5 + 1.5j)), abs=0.1)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *[
            (name, {"parameters": {name: value}})
            for name, value in {
                "system.selftestPassed": 0,
                "deck.bcMultiranger": 0,
                "deck.bcFlow2": 0,
                "stabilizer.estimator": 1,
                "stabilizer.controller": 2,
                "multiranger.filterMask": 255,
                "motion.disable": 1,
                "colAv.enable": 1,
                "motorPowerSet.enable": 1,
                "velCtlPid.vyKp": 5.0,
            }.items()
        ],
        ("supervisor", {"overridden": {"supervisor.info": LOCKED}}),
        ("supervisor", {"overridden": {"supervisor.info": 0x24}}),
        ("motors", {"overridden": {"supervisor.info": 0x1E}}),
        ("cable", {"overridden": {"pm.state": 1}}),
        ("battery", {"overridden": {"pm.batteryLevel": 20}}),
        ("headroom", {"broken": {"up": 500}}),
        ("range.zrange", {"broken": {"down": NO_ANSWER}}),
        ("range.zrange", {"broken": {"down": 900}}),
        ("range.back", {"broken": {"back": 0}}),
        ("range.front", {"broken": {"left": NO_ANSWER}}),
    ],
)
def test_an_unsafe_set_up_is_refused_by_name_before_any_order(name, change):
    rig = ImitationRig(ROOM)
    for table, values in change.items():
        getattr(rig, table).update(values)
    result = fly(rig)
    assert result.reason.startswith(f"not ready to fly: {name}: ")
    assert rig.orders_since(0) == []


def test_what_cannot_be_flown_at_all_is_an_error_that_names_the_cause():
    lacking, deaf = ImitationRig(ROOM), ImitationRig(ROOM)
    lacking.unlogged = {"range.up", "pm.vbat"}
    deaf.cut_uplink()
    for rig, cause in (
        (lacking, r"cannot log range\.up: flash"),
        (deaf, "no Crazyflie answers"),
        (ImitationRig(ROOM, protocol=5), "update the Crazyflie's firmware"),
    ):
        with pytest.raises(InputError, match=cause):
            fly(rig)
    with pytest.raises(InputError, match="add --drone crazyflie"), connect("radio://0/80/2M", DroneFile(), deaf):
        pass


@pytest.mark.parametrize("url", ["radio://", "radio://0/126/2M", "radio://0/80/2m", "udp://:14540", "udp://a:70000"])
def test_a_wrong_address_says_what_to_write(url):
    with pytest.raises(InputError, match=": write "), connect(url, read_drone_file("crazyflie"), None):
        pass


def test_a_sensor_that_is_dead_from_the_start_keeps_it_over_the_take_off_point(rig):
    rig.broken["left"] = NO_ECHO
    start = rig.truth().place
    result = fly(rig)
    assert (result.ending, result.landed, rig.truth().crash) == ("refused", True, "")
    assert "range.left" in result.reason
    assert abs(rig.truth().place - start) < 0.3


@pytest.mark.parametrize("dead", [["front", "left"], list(SIDES_DEG)], ids=" ".join)
def test_sensors_that_die_and_read_clear_land_it(rig, dead):
    result = fly(rig, at_speed(rig, lambda: rig.broken.update(dict.fromkeys(dead, NO_ECHO))))
    assert (result.ending in ("sensors", "stale ranges"), result.landed, rig.truth().crash) == (True, True, "")
    assert rig.now_s() - rig.struck_s < 16


def test_a_hand_held_just_over_it_lands_it(rig):
    result = fly(rig, at_speed(rig, lambda: rig.broken.update(up=100)))
    assert (result.ending, result.landed, rig.truth().crash) == ("altitude", True, "")


def test_a_lossy_link_is_not_taken_for_a_human():
    rig = ImitationRig(ROOM)
    rig.radio.loss_in = rig.radio.loss_out = 0.2

    def cut_for_a_while(status):
        strike(status)
        rig.radio.loss_in = 1 if rig.now_s() - rig.struck_s < 1.2 and rig.struck_s < math.inf else 0.2

    strike = at_speed(rig, lambda: None)
    result = fly(rig, cut_for_a_while, time_limit_s=25)
    assert rig.struck_s < math.inf
    assert (result.ending != "mode change", result.landed, rig.armed, rig.is_locked) == (True, True, False, False)


@pytest.mark.parametrize("seed", SEEDS)
def test_on_the_firmware_it_tells_of_a_box_and_knows_its_true_height_over_it(seed):
    rig = on_firmware(box(50, 50), seed)
    start = rig.truth().place
    corners = [complex(x, y) for x in (1.3, 3.7) for y in (1.3, 3.7)]
    rig.scene.furniture += [Furniture(place, 1.0, 0.25) for place in corners if abs(place - start) > 1]
    heights_m = []
    result = fly(rig, lambda status: heights_m.append((rig.truth().height_m, status.height_m)))
    assert (result.went_well, rig.truth().crash) == (True, "")
    assert any("furniture" in text for text in rig.told)
    assert max(heights_m)[0] > 0.55
    assert max(heights_m)[1] == pytest.approx(max(heights_m)[0], abs=0.12)


def test_on_the_firmware_a_covered_downward_sensor_does_not_send_it_to_the_ceiling():
    rig = on_firmware(ROOM, 0)
    rig.broken["down"] = 20
    heights_m = []
    fly(rig, lambda status: heights_m.append(rig.truth().height_m))
    assert any("uncover that sensor" in text for text in rig.told)
    assert (max(heights_m) < 0.3, rig.armed) == (True, False)


def test_calibrate_hears_each_level_sensor_once_a_sweep():
    rig = ImitationRig(ROOM)
    rig.broken["left"] = NO_ECHO
    with closing(rig), connect(rig.url, rig.drone, rig) as vehicle:
        heard = list(vehicle.listen_to_ranges(2))
    by_name = {name: [each for other, each in heard if other == name] for name in rig.drone.sensor_names}
    assert len(by_name["tof0"]) == pytest.approx(20, abs=2)
    assert by_name["tof0"][-1] == pytest.approx(rig.ranges_mm()[0] / 1000, abs=0.03)
    assert (by_name["tof1"][-1], rig.orders_since(0)) == (math.inf, [])


def test_the_decks_codes():
    assert [range_m(each) for each in (1234, 8191, 32766, 32767)] == [1.234, math.inf, math.inf, math.inf]
    assert all(math.isnan(range_m(each)) for each in (0, 65530))


def test_a_sweep_that_spans_two_packets_is_given_once_and_whole():
    sweeps, given = Sweeps(), []
    for packet in range(50):
        millimetres = {"front": 1000 + packet // 5, "back": 2000 + (packet - 1) // 5}
        given.append(sweeps.take(packet * 0.02, millimetres, at_rest=False))
    ranges_m = [sweep.ranges_m for sweep in given if sweep]
    assert ranges_m == [{"front": (1000 + n) / 1000, "back": (2000 + n) / 1000} for n in range(10)]
    assert not any(sweeps.take(1 + packet * 0.02, millimetres, at_rest=False) for packet in range(50))


def spin_east(half_width_m, metres, dies_at_m=math.inf, dead=SIDES_DEG, up_m=2.0):
    """Through a square room from 1 m off its west wall, stopping when it must. Gives each x, belief and stop."""
    proof, steps = Proof(), 0
    for tick in range(round(metres / 0.05)):
        x_m, heading_rad = 1 - half_width_m + 0.05 * steps, math.radians(9.01 * tick + 1)
        ranges_m = {"up": up_m}
        for side, angle_deg in SIDES_DEG.items():
            east, north = (axis(heading_rad + math.radians(angle_deg)) for axis in (math.cos, math.sin))
            wall_m = min((math.copysign(half_width_m, east) - x_m) / east, half_width_m / abs(north))
            ranges_m[side] = math.inf if wall_m >= 3 or (side in dead and x_m >= dies_at_m) else wall_m
        yield x_m, proof.believed(ranges_m, complex(x_m), heading_rad), proof.must_look_round
        steps += not proof.must_look_round


def test_the_middle_of_a_hall_is_clear_only_while_the_ceiling_is_heard():
    heard, unheard = ({x_m: each.values() for x_m, each, _ in spin_east(5, 8, up_m=up_m)} for up_m in (2, math.inf))
    assert list(heard[1.0]) == [math.inf] * 4
    assert all(map(math.isnan, unheard[1.0]))


def test_sound_sensors_never_stop_it_in_a_room():
    assert not any(is_stopped for *_, is_stopped in spin_east(2.5, 3.5))


@pytest.mark.parametrize("dead", [["back"], ["front", "left"], ["left", "right"], list(SIDES_DEG)], ids=" ".join)
@pytest.mark.parametrize("dies_at_m", [-0.5, 0, 0.5])
def test_sensors_that_die_in_a_room_stop_it_and_after_a_turn_are_not_believed(dies_at_m, dead):
    ticks = list(spin_east(2.5, 10, dies_at_m, dead))
    stop = next(tick for tick, (*_, is_stopped) in enumerate(ticks) if is_stopped)
    assert ticks[stop][0] < (dies_at_m + 0.6 if dead == list(SIDES_DEG) else 1.5)  # a metre from the far wall
    moves_on = next(believed for _, believed, is_stopped in ticks[stop:] if not is_stopped)
    assert {side for side, range_m in moves_on.items() if math.isnan(range_m)} >= set(dead)


def test_the_climb_follows_the_body_through_a_leap_that_the_estimator_hides():
    climb, height_m = Climb(), 0.0
    for sample in range(600):
        leap_s = min(max(sample * 0.02 - 10, 0), 0.6)
        force_mps2 = 9.81 + 0.15 + 0.25 * math.tau / 0.6**2 * math.sin(math.tau * leap_s / 0.6)  # biased
        climb.take(sample * 0.02, 0.0, force_mps2)
        height_m += climb.rate_mps * 0.02 * (sample > 450)
    assert height_m == pytest.approx(0.25, abs=0.04)


def test_the_port_as_it_comes_is_refused_for_having_no_decks(tmp_path):
    port = tmp_path / "cf2"
    call = "socket.socket(type=socket.SOCK_DGRAM).sendto(b'\\xf3', ('127.0.0.1', int(sys.argv[1])))"
    port.write_text(f"#!{sys.executable}\n# SensorImplementation_sitl\nimport socket, sys\n{call}\n")
    port.chmod(0o755)
    with pytest.raises(InputError, match="has no decks"):
        open_simulated(Setup(ROOM, read_drone_file("crazyflie"), 0), port)
