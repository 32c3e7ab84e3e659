"""Frames and special values against figures worked out by hand, and the wires."""

import math
import os
import select
import socket
from contextlib import closing

import numpy as np
import pytest

from coverdrone.core.drone_file import DroneFile
from coverdrone.core.errors import InputError
from coverdrone.vehicles.frames import TakeOffFrame
from coverdrone.vehicles.mavlink.codec import Codec, mavlink
from coverdrone.vehicles.mavlink.ranges import RangeDecoder, require_wiring
from coverdrone.vehicles.mavlink.telemetry import Telemetry
from coverdrone.vehicles.wire import SocketWire, open_wire

INF, NAN, ROOT_3 = math.inf, math.nan, math.sqrt(3)
DRONE, AUTOPILOT = DroneFile(), mavlink.MAVLink(None, 1, 1)


def heard(name, *fields, sender=AUTOPILOT):
    return sender.decode(bytearray(getattr(sender, f"{name}_encode")(*fields).pack(sender)))


@pytest.mark.parametrize(
    ("start_yaw_deg", "north_m", "east_m", "yaw_deg", "pose"),
    [
        (0, 13, 22, 90, (3, -2, 270)),  # facing north, east is to the right
        (90, 13, 22, 0, (2, 3, 90)),  # facing east, north is to the left
        (180, 13, 22, -170, (-3, 2, 350)),
        (30, 12, 20, -30, (ROOT_3, 1, 60)),
    ],
)
def test_poses(start_yaw_deg, north_m, east_m, yaw_deg, pose):
    telemetry = Telemetry(DRONE, 1)
    telemetry.take(heard("local_position_ned", 1000, north_m, east_m, 0, 0, 0, 0), 1)
    telemetry.take(heard("attitude", 1000, 0, 0, math.radians(yaw_deg), 0, 0, 0), 1)
    reading = telemetry.reading(1, TakeOffFrame(10 - 20j, -math.radians(start_yaw_deg)), 90, 0)
    assert (reading.x_m, reading.y_m, reading.heading_deg) == pytest.approx(pose, abs=1e-3)


@pytest.mark.parametrize(
    ("start_yaw_deg", "heading_deg", "north_east"),
    [
        (0, 0, (0.4, -0.2)),  # facing north, left is west
        (0, 90, (-0.2, -0.4)),  # facing west, left is south
        (90, 0, (0.2, 0.4)),  # facing east, left is north
        (90, 60, (0.2 * ROOT_3 + 0.1, 0.2 - 0.1 * ROOT_3)),  # 30° east of north
    ],
)
def test_setpoints(start_yaw_deg, heading_deg, north_east):
    velocity = complex(0.4, 0.2) * np.exp(1j * math.radians(heading_deg))
    sent = TakeOffFrame(10 - 20j, -math.radians(start_yaw_deg)).estimators_velocity(velocity.real, velocity.imag)
    assert (sent.real, -sent.imag) == pytest.approx(north_east)


def ranges_in(message, drone):
    return RangeDecoder(drone).ranges_in(message)


def distance(cm, number=0, orientation=0, limits_cm=(20, 120), quaternion=(0, 0, 0, 0), quality=0, stamp_ms=0):
    return heard("distance_sensor", stamp_ms, *limits_cm, cm, 0, number, orientation, 0, 0, 0, quaternion, quality)


@pytest.mark.parametrize(
    ("message", "ranges_m"),
    [
        (distance(57), {"tof0": 0.57}),
        (distance(15, 3, orientation=4), {"tof3": 0.15}),
        (distance(121), {"tof0": INF}),
        (distance(150, limits_cm=(20, 200)), {"tof0": 1.5}),  # past its reach, which shows that it reads too far
        (distance(819, limits_cm=(0, 0)), {"tof0": INF}),
        (distance(3276, limits_cm=(4, 4000)), {"tof0": INF}),
        *[(distance(cm), {"tof0": NAN}) for cm in (0, 1, 6553, 65535)],
        (distance(57, quality=1), {"tof0": NAN}),
        (distance(57, quality=2), {"tof0": 0.57}),
        (distance(750, 6, limits_cm=(20, 800)), {"luna": 7.5}),
        (distance(900, 6, limits_cm=(20, 800)), {"luna": INF}),
        *[(distance(cm, 6, limits_cm=(20, 800)), {"luna": NAN}) for cm in (0, 15)],
        (distance(57, 7), {}),
        *[(distance(57, number, orientation), {}) for number in (0, 6) for orientation in (24, 25)],
        (distance(57, 1, 100, quaternion=(ROOT_3 / 2, 0, 0, -0.5)), {"tof1": 0.57}),
        (distance(57, 1, 100, quaternion=(0.7071, 0, -0.7071, 0)), {}),
    ],
)
def test_distance_sensor(message, ranges_m):
    assert ranges_in(message, DRONE) == pytest.approx(ranges_m, nan_ok=True)


def ring(distances_cm, increment=60, increment_f=0, offset_deg=0, frame=12):
    padded_cm = [*distances_cm, *[65535] * 72][:72]
    return heard("obstacle_distance", 0, 0, padded_cm, increment, 4, 120, increment_f, offset_deg, frame)


@pytest.mark.parametrize(
    ("message", "ranges_m"),
    [
        (ring([10, 20, 30, 121, 65535, 60]), [0.1, 0.6, NAN, INF, 0.3, 0.2]),
        (ring([10, 20, 30, 40, 50, 60], 0, -60), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]),
        (ring([10, 20, 30, 40, 50, 60], offset_deg=-120), [0.3, 0.2, 0.1, 0.6, 0.5, 0.4]),
        (ring(range(10, 82), 5), [0.1, 0.7, 0.58, 0.46, 0.34, 0.22]),
        (ring([10, 20, 30, 40, 50, 60], offset_deg=30), []),
        (ring([10, 20, 30, 40, 50, 60], frame=0), []),
    ],
)
def test_obstacle_distance(message, ranges_m):
    assert ranges_in(message, DRONE) == pytest.approx({f"tof{n}": m for n, m in enumerate(ranges_m)}, nan_ok=True)


def test_wiring_chooses_ids_and_messages():
    drone = DroneFile(wiring={"ids": {"tof0": 11, "luna": 0}, "ranges": "distance_sensor"})
    messages = distance(57, 11), distance(57, 0), ring([10] * 6)
    assert [ranges_in(message, drone) for message in messages] == [{"tof0": 0.57}, {"luna": 0.57}, {}]
    drone = DroneFile(wiring={"ranges": "obstacle_distance"})
    assert [ranges_in(distance(57, number), drone) for number in (0, 6)] == [{}, {"luna": 0.57}]
    with pytest.raises(InputError, match="tof0 and tof1 both have id 1"):
        DroneFile.parse({"wiring": {"ids": {"tof0": 1}}}, "mine.toml")


def rays(count, step_deg, **keys):
    group = {"name": "ray", "count": count, "step_deg": step_deg, "cone_deg": 0, "reach_m": 8}
    return DroneFile(sensors=[group], **keys)


def test_each_element_of_a_scan_stands_for_one_ray():
    scan = ring(range(10, 82), 5)
    assert ranges_in(scan, rays(72, 5)) == {f"ray{n}": (10 + -n % 72) / 100 for n in range(72)}
    assert ranges_in(scan, rays(144, 2.5)) == {f"ray{2 * n}": (10 + -n % 72) / 100 for n in range(72)}


def test_more_sensors_than_the_wiring_carries_are_refused_by_name():
    with pytest.raises(InputError, match="at most 255 ranges, and this drone has 360"):
        require_wiring(rays(360, 1))
    with pytest.raises(InputError, match="OBSTACLE_DISTANCE holds 72"):
        require_wiring(rays(90, 4, wiring={"ranges": "obstacle_distance"}))


def test_late_uneven_and_lost_telemetry_gives_even_poses_and_ranges_that_fit_their_headings():
    """North at 0.5 m/s, turning left at 90°/s. Each range is the number of its own message."""
    rng, arrivals = np.random.default_rng(0), []
    for ms in range(1000, 9000, 50):
        yaw_rad = math.remainder(-math.pi / 2 * ms / 1000, math.tau)
        messages = [
            heard("local_position_ned", ms, ms / 2000, 0, -1, 0.5, 0, 0),
            heard("attitude", ms, 0, 0, yaw_rad, 0, 0, -math.pi / 2),
            *[distance(ms // 100, stamp_ms=ms + 20)] * 2 * (ms % 100 == 0),
        ]
        arrivals += [(500 + ms / 1000 + rng.uniform(0.2, 0.23), each) for each in messages if rng.random() > 0.2]
    arrivals.sort(key=lambda arrival: arrival[0])
    telemetry, readings = Telemetry(DRONE, 1), []
    for now_s in np.arange(502, 509, 0.1):
        while arrivals[0][0] <= now_s:
            telemetry.take(*reversed(arrivals.pop(0)))
        telemetry.settle(now_s)
        readings.append(telemetry.reading(now_s, TakeOffFrame(), 90, now_s))
    assert np.diff([reading.x_m for reading in readings[10:]]) == pytest.approx(0.05, abs=0.002)
    ranged = [(reading.ranges_m[0], reading.heading_deg) for reading in readings if reading.ranges_m[0] > 0]
    assert len(set(ranged)) == len({range_m for range_m, _ in ranged}) > 55
    for range_m, heading_deg in ranged:
        assert math.remainder(heading_deg - 90 * (10 * range_m + 0.02), 360) == pytest.approx(0, abs=0.01)


def test_the_autopilots_own_rangefinders_are_older_than_their_stamps():
    """It turns left at 1 rad/s, and a range of 40 ms before 1.2 s was measured at 1.16 rad."""
    telemetry = Telemetry(DRONE, 1, range_age_s=0.04)
    for ms in range(1000, 1300, 50):
        telemetry.take(heard("local_position_ned", ms, 0, 0, -1, 0, 0, 0), ms / 1000)
        telemetry.take(heard("attitude", ms, 0, 0, -ms / 1000, 0, 0, -1), ms / 1000)
    telemetry.take(distance(57, stamp_ms=1200), 1.25)
    reading = telemetry.reading(1.25, TakeOffFrame(), 90, 0)
    assert (reading.ranges_m[0], reading.heading_deg) == (0.57, pytest.approx(math.degrees(1.16), abs=0.01))


@pytest.mark.parametrize(
    ("orientation", "cm", "up_and_down_m"),
    [(25, 57, [NAN, 0.57]), (24, 57, [0.57, NAN]), (24, 130, [INF, NAN]), (25, 130, [NAN, NAN]), (25, 5, [NAN, NAN])],
)
def test_vertical_ranges_count_while_they_are_valid_and_new(orientation, cm, up_and_down_m):
    telemetry = Telemetry(DRONE, 1)
    telemetry.take(distance(cm, orientation=orientation), 5)
    assert telemetry.up_and_down_m(5.2) == pytest.approx(up_and_down_m, nan_ok=True)
    assert np.isnan(telemetry.up_and_down_m(5.4)).all()


def receive(codec):
    """Waits on the wire itself, so a busy machine only makes it slower."""
    messages = []
    while not messages:
        assert select.select([getattr(codec.wire, "socket", None) or codec.wire._port], [], [], 30)[0]
        messages = codec.receive()
    return messages[0]


BEAT = AUTOPILOT.heartbeat_encode(2, 3, 0, 4, 0).pack(AUTOPILOT)


def exchange(codec, write, read):
    write(b"noise" + BEAT)
    message, codec.peers[0] = receive(codec)
    assert message.custom_mode == 4
    codec.send.heartbeat_send(6, 8, 0, 0, 0)
    assert read(99)[0] == 0xFD  # MAVLink 2


def test_tcp():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with closing(open_wire(f"tcp:127.0.0.1:{server.getsockname()[1]}")) as wire, server.accept()[0] as far:
            exchange(Codec(wire, 255, 190), far.sendall, far.recv)
        assert wire.read() == []


def test_a_stream_that_takes_part_of_a_packet_is_sent_whole_packets_only():
    class Narrow(bytearray):
        def setblocking(self, blocking):
            pass

        def send(self, packet):
            self.extend(packet[:3])
            return len(packet[:3])

    wire = SocketWire(sent := Narrow())
    for packet in b"aaaaaaaa", b"bbbbbbbb", b"ccc":
        wire.write(packet, None)
    assert sent == b"aaaaaaaaccc"


def test_udp_that_listens():
    with socket.socket(type=socket.SOCK_DGRAM) as far:
        with socket.socket(type=socket.SOCK_DGRAM) as spare:
            spare.bind(("127.0.0.1", 0))
            address = spare.getsockname()
        with closing(open_wire(f"udp://127.0.0.1:{address[1]}")) as wire:
            exchange(Codec(wire, 255, 190), lambda packet: far.sendto(packet, address), far.recv)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_serial():
    far, near = os.openpty()
    with closing(open_wire(f"{os.ttyname(near)},115200")) as wire:
        exchange(Codec(wire, 255, 190), lambda packet: os.write(far, packet), lambda count: os.read(far, count))
        os.close(far)
        assert wire.read() == []  # unplugged
    os.close(near)
