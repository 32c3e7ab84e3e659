"""Bags are read back by rosbags, with its own copy of ROS 2's message definitions."""

import cmath
import math
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from coverdrone import Job, report_job
from coverdrone.core.drone_file import read_drone_file
from coverdrone.core.reading import TIME_S
from coverdrone.evaluation.ray_ends import ray_ends_m
from coverdrone.maps.plan import Frame
from coverdrone.missions.flight_log import read_log
from coverdrone.reports.ros_bag import flight_bag
from tests.reports.job_site import FREE, HALL, add_sortie, mask, plan, survey, sweep

JAZZY = get_typestore(Stores.ROS2_JAZZY)
STORED_LOG = Path(__file__).parents[1] / "stored/flight-log-format-1.jsonl"


def read_bag(path):
    """The messages of each topic."""
    messages = defaultdict(list)
    with Reader(path) as bag:
        for connection in bag.connections:
            for name, definition in get_types_from_msg(connection.msgdef.data, connection.msgtype).items():
                assert definition == JAZZY.fielddefs[name]
        for connection, _, data in bag.messages():
            messages[connection.topic].append(JAZZY.deserialize_cdr(data, connection.msgtype))
    return messages


def in_map(transforms, frame, point):
    links = {each.child_frame_id: each for each in transforms.transforms}
    while frame != "map":
        move = links[frame].transform
        point = complex(move.translation.x, move.translation.y) + point * complex(move.rotation.w, move.rotation.z) ** 2
        frame = links[frame].header.frame_id
    return point


def test_a_replayed_flight_keeps_its_times_poses_and_ranges(cli):
    cli("replay", STORED_LOG, "--out", "r", "--mcap")
    bag = read_bag("r/flight.mcap")
    log = read_log(STORED_LOG)
    readings = np.array([tick.reading.as_row() for tick in log.ticks])
    stamps_s = [each.header.stamp.sec + each.header.stamp.nanosec / 1e9 for each in bag["/odom"]]
    assert stamps_s == pytest.approx(
        datetime.fromisoformat(log.header.started).timestamp() + readings[:, TIME_S], abs=1e-3
    )
    assert [each.pose.pose.position.y for each in bag["/odom"]] == [tick.reading.y_m for tick in log.ticks]
    path = np.loadtxt("r/path.csv", delimiter=",", skiprows=1)
    assert [each.pose.position.x for each in bag["/pose"]] == pytest.approx(path[:, 1], abs=1e-4)
    assert [each.msg for each in bag["/rosout"]] == [event.text for event in log.events]
    for number, name in enumerate(log.header.settings.drone.sensor_names):
        logged = [tick.reading.ranges_m[number] for tick in log.ticks]
        assert [each.range for each in bag[f"/range/{name}"]] == pytest.approx(logged, nan_ok=True)


@pytest.mark.parametrize("drone", [None, "lidar"])
def test_the_transforms_put_each_range_where_the_estimated_pose_does(tmp_path, drone):
    log = read_log(STORED_LOG)
    drone = read_drone_file(drone)
    ranges_m = np.linspace(0.3, 1.1, len(drone.sensor_names))
    odometry = replace(log.ticks[0].reading, ranges_m=ranges_m, x_m=1.0, y_m=-2.0, heading_deg=70.0, servo_deg=30.0)
    header = log.header.model_copy(update={"settings": log.header.settings.model_copy(update={"drone": drone})})
    log = replace(log, header=header, ticks=[log.ticks[0]._replace(reading=odometry)])
    (tmp_path / "a.mcap").write_bytes(flight_bag(log, [(5.0, 3.0, 200.0)], FREE, ~FREE, Frame()))
    bag = read_bag(tmp_path / "a.mcap")

    if "/scan/lidar" in bag:
        (scan,) = bag["/scan/lidar"]
        rays = [cmath.rect(each, scan.angle_min + n * scan.angle_increment) for n, each in enumerate(scan.ranges)]
        ends = [in_map(bag["/tf"][0], scan.header.frame_id, ray) for ray in rays]
    else:
        ranges = [bag[f"/range/{name}"][0] for name in drone.sensor_names]
        ends = [in_map(bag["/tf"][0], each.header.frame_id, each.range) for each in ranges]
    placed = replace(odometry, x_m=5.0, y_m=3.0, heading_deg=200.0)
    assert ends == pytest.approx(ray_ends_m(drone, np.array([placed.as_row()]))[0] @ [1, 1j], abs=1e-5)


def test_a_sortie_has_the_jobs_map_and_frame(tmp_path):
    frame = Frame((-1.0, 2.0), 0.3)
    job = Job.create(tmp_path / "job", plan(frame))
    add_sortie(job, [sweep(HALL)[:3]], survey(mask(HALL), frame=frame))
    report_job(job, out=tmp_path / "r", mcap=True)
    bag = read_bag(tmp_path / "r/sortie-1-drone-1.mcap")
    (grid,) = bag["/map"]
    assert np.array_equal(grid.data.reshape(grid.info.height, grid.info.width) == 0, FREE)
    assert (grid.info.origin.position.x, grid.info.origin.orientation.z) == pytest.approx((-1, math.sin(0.15)))
    assert [each.pose.position.x for each in bag["/pose"]] == pytest.approx([0.6, 0.65, 0.7])
    assert bag["/odom"][-1].twist.twist.linear.x == pytest.approx(0.5)
