"""A flight as an MCAP file of ROS 2 messages. The frames are REP 105's, and all is at height 0."""

import io
import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from mcap_ros2.writer import Writer
from numpy.typing import NDArray

from coverdrone.core.drone import TICK_S
from coverdrone.core.range_sensor import Sensor, SensorGroup
from coverdrone.core.reading import Reading
from coverdrone.core.rigid import Rigid
from coverdrone.core.sensors import SERVO_AHEAD_DEG
from coverdrone.core.units import CELL_M
from coverdrone.maps.plan import Frame
from coverdrone.missions.flight_log import Event, FlightLog, Tick
from coverdrone.reports.ros_messages import INFO, INFRARED, schema

Fields = dict[str, Any]
_FREE, _OCCUPIED, _UNKNOWN = 0, 100, -1


class _Message(NamedTuple):
    topic: str
    kind: str
    fields: Fields  # any that is left out is zero


def flight_bag(
    log: FlightLog, poses: Sequence[Any], free: NDArray[np.bool_], walls: NDArray[np.bool_], frame: Frame
) -> bytes:
    """`poses` are each tick's x_m, y_m and heading_deg in the frame `map`, where `frame` places the two masks."""
    file = io.BytesIO()
    started_ns = _started_ns(log)
    drone = log.header.settings.drone
    sensors = [(group, group.members()) for group in drone.sensor_groups]
    with Writer(file) as bag:
        schemas: dict[str, Any] = {}
        timeline: list[tuple[float, int, Event | Tick]] = [(event.time_s, -1, event) for event in log.events]
        timeline += [(tick.reading.time_s, number, tick) for number, tick in enumerate(log.ticks)]
        for place, (time_s, number, entry) in enumerate(sorted(timeline, key=lambda each: each[:2])):
            time_ns = max(started_ns + round(time_s * 1e9), 0)
            stamp = dict(zip(("sec", "nanosec"), divmod(time_ns, 10**9), strict=True))
            messages = [] if place else [_map(stamp, free, walls, frame)]
            if isinstance(entry, Tick):
                before = log.ticks[max(number - 1, 0)].reading
                messages += _of_tick(stamp, entry, before, Rigid.of_pose(*poses[number]), sensors)
            else:
                said = {"stamp": stamp, "level": INFO, "name": f"coverdrone.{entry.kind}", "msg": entry.text}
                messages.append(_Message("/rosout", "rcl_interfaces/Log", said))
            for topic, kind, fields in messages:
                if kind not in schemas:
                    schemas[kind] = bag.register_msgdef(*schema(kind))
                bag.write_message(topic, schemas[kind], fields, time_ns)
    return file.getvalue()


def _started_ns(log: FlightLog) -> int:
    """1970, for a log that does not say."""
    try:
        return round(datetime.fromisoformat(log.header.started).timestamp() * 1000) * 10**6
    except ValueError:
        return 0


def _pose(pose: Rigid, place: str = "position", turn: str = "orientation") -> Fields:
    quaternion = {"z": math.sin(pose.angle / 2), "w": math.cos(pose.angle / 2)}
    return {place: {"x": pose.shift_m.real, "y": pose.shift_m.imag}, turn: quaternion}


def _header(stamp: Fields, frame: str) -> Fields:
    return {"header": {"stamp": stamp, "frame_id": frame}}


def _map(stamp: Fields, free: NDArray[np.bool_], walls: NDArray[np.bool_], frame: Frame) -> _Message:
    origin = _pose(Rigid.of_pose(*frame.origin_m, math.degrees(frame.yaw_rad)))
    height, width = free.shape
    info = {"map_load_time": stamp, "resolution": CELL_M, "width": width, "height": height, "origin": origin}
    cells = np.select([walls, free], [_OCCUPIED, _FREE], _UNKNOWN).ravel().tolist()
    return _Message("/map", "nav_msgs/OccupancyGrid", _header(stamp, "map") | {"info": info, "data": cells})


def _twist(velocity_mps: complex, yaw_rate_dps: float) -> Fields:
    linear = {"x": velocity_mps.real, "y": velocity_mps.imag}
    return {"twist": {"linear": linear, "angular": {"z": math.radians(yaw_rate_dps)}}}


def _odometry(stamp: Fields, reading: Reading, before: Reading, odometry: Rigid) -> _Message:
    """The twist is that of the last step, in the body's frame."""
    step_s = reading.time_s - before.time_s or math.inf
    step_m = -odometry.inverse(complex(before.x_m, before.y_m))
    turn_deg = math.remainder(reading.heading_deg - before.heading_deg, 360)
    motion = {"pose": {"pose": _pose(odometry)}, "twist": _twist(step_m / step_s, turn_deg / step_s)}
    return _Message("/odom", "nav_msgs/Odometry", _header(stamp, "odom") | {"child_frame_id": "base_link"} | motion)


def _of_tick(
    stamp: Fields, tick: Tick, before: Reading, estimate: Rigid, sensors: list[tuple[SensorGroup, list[Sensor]]]
) -> list[_Message]:
    reading = tick.reading
    odometry = Rigid.of_pose(reading.x_m, reading.y_m, reading.heading_deg)
    links = [("map", "odom", estimate @ odometry.inverse), ("odom", "base_link", odometry)]
    ranges = []
    for mount, message in _ranges(stamp, reading, sensors):
        links.append(("base_link", message.fields["header"]["frame_id"], mount))
        ranges.append(message)
    transforms = [
        _header(stamp, parent) | {"child_frame_id": child, "transform": _pose(pose, "translation", "rotation")}
        for parent, child, pose in links
    ]
    asked = _twist(complex(tick.setpoint.forward_mps, tick.setpoint.left_mps), tick.setpoint.yaw_rate_dps)
    return [
        _Message("/tf", "tf2_msgs/TFMessage", {"transforms": transforms}),
        _Message("/pose", "geometry_msgs/PoseStamped", _header(stamp, "map") | {"pose": _pose(estimate)}),
        _odometry(stamp, reading, before, odometry),
        _Message("/cmd_vel", "geometry_msgs/TwistStamped", _header(stamp, "base_link") | asked),
        *ranges,
    ]


def _ranges(
    stamp: Fields, reading: Reading, sensors: list[tuple[SensorGroup, list[Sensor]]]
) -> Iterator[tuple[Rigid, _Message]]:
    """Each with its mount on the body. `inf` and `nan` mean what they do in REP 117."""
    all_m = map(float, reading.ranges_m)
    for group, members in sensors:
        ranges_m = list(islice(all_m, len(members)))
        servo_deg = group.on_servo * (reading.servo_deg - SERVO_AHEAD_DEG)
        if group.count > 1 and len(group.angles_deg) == 1 and not group.cone_deg:
            scan = _scan(group, ranges_m)
            yield (
                Rigid.of_pose(0, 0, servo_deg),
                _Message(f"/scan/{group.name}", "sensor_msgs/LaserScan", _header(stamp, f"{group.name}_link") | scan),
            )
            continue
        limits = {"field_of_view": math.radians(group.cone_deg), "min_range": group.blind_m, "max_range": group.reach_m}
        for sensor, range_m in zip(members, ranges_m, strict=True):
            mount = Rigid.of_pose(0, 0, sensor.angle_deg + servo_deg) @ Rigid(sensor.mount_m)
            fields = _header(stamp, f"{sensor.name}_link") | limits | {"radiation_type": INFRARED, "range": range_m}
            yield mount, _Message(f"/range/{sensor.name}", "sensor_msgs/Range", fields)


def _scan(group: SensorGroup, ranges_m: list[float]) -> Fields:
    """A scan is measured from the centre."""
    first_rad = math.radians(group.angles_deg[0])
    step_rad = math.radians(group.step_deg)
    return {
        "angle_min": first_rad,
        "angle_max": first_rad + (group.count - 1) * step_rad,
        "angle_increment": step_rad,
        "scan_time": TICK_S,
        "range_min": group.mount_m + group.blind_m,
        "range_max": group.mount_m + group.reach_m,
        "ranges": [group.mount_m + range_m for range_m in ranges_m],
    }
