"""The field simulator beside IR-SIM, a robot simulator in Python, on one core each. It needs `pip install ir-sim`."""

import importlib.util
import json
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import shapely

import coverdrone
from benchmarks.measure import apart, rates, rounded
from coverdrone.core.drone import TICK_S
from coverdrone.core.units import CELL_M
from coverdrone.task.batch import OPTION_TICKS, RESET

RAYS = 43  # as many as the standard drone's sensors cast in a tick: six cones of seven, and one more
REACH_M = 1.2  # of those cones
PEER_TICKS = 1500
_AHEAD, _TURNING_M = slice(RAYS // 4, -RAYS // 4), 0.5
BATCH = 16
DECISIONS = 400  # 160 s, which is about a whole flight in a flat


def outlines(plan):
    """The faces of its walls as closed lines, with as few corners as draw them."""
    rows, columns = np.nonzero(plan.region)
    floor = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1)).simplify(0)
    return [(CELL_M * shapely.get_coordinates(ring)).tolist() for ring in shapely.get_rings(shapely.get_parts(floor))]


def peer_work(plan):
    """One robot drives until a wall is ahead, and then turns. It only moves and senses, and nothing is drawn."""
    import irsim
    from scipy import ndimage

    row, column = np.unravel_index(ndimage.distance_transform_edt(plan.region).argmax(), plan.region.shape)
    height_m, width_m = (CELL_M * cells for cells in plan.region.shape)
    world = {
        "world": {"height": height_m, "width": width_m, "step_time": TICK_S},
        "robot": {
            "kinematics": {"name": "diff"},
            "shape": {"name": "circle", "radius": 0.2},
            "state": [column * CELL_M, row * CELL_M, 0],
            "sensors": [{"name": "lidar2d", "number": RAYS, "range_max": REACH_M, "angle_range": 2 * np.pi}],
        },
        "obstacle": [
            {"shape": {"name": "linestring", "vertices": line}, "state": [0, 0, 0]} for line in outlines(plan)
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "world.yaml").write_text(json.dumps(world))
        env = irsim.make(str(path), headless=True, log_level="CRITICAL")

    def work():
        for _ in range(PEER_TICKS):
            is_near = env.get_lidar_scan()["ranges"][_AHEAD].min() < _TURNING_M
            env.step(np.array([[0.0], [1.0]] if is_near else [[0.5], [0.0]]))
        assert not env.robot.collision_flag
        return PEER_TICKS

    return work


def flight_work(plan, drones):
    """Ticks under the field rules, from take-off. The `frontier` pilot decides, and its time is counted too."""
    task = gym.make_vec("coverdrone:Field-v0", drones, maps=plan).arena.task
    decide = coverdrone.load_pilot("frontier", "field").take_control(task.computer, range(drones))
    everyone = np.arange(drones)

    def work():
        task.reset(everyone)
        ticks = 0
        for _ in range(DECISIONS):
            task.advance(np.where(task.episodes["ended"], RESET, decide(everyone)))
            ticks += int(task.state.outcomes[:, OPTION_TICKS].sum())
        return ticks

    return work


def tick_rates(maps):
    import numba

    numba.set_num_threads(1)
    plan = coverdrone.load_maps(maps)[0]
    return rates(peer_work(plan), flight_work(plan, BATCH), flight_work(plan, 1), rounds=3)


def print_table(maps):
    if not importlib.util.find_spec("irsim"):
        print("IR-SIM is not installed, so it is not timed. `pip install ir-sim` adds it.\n")
        return
    (peer, batch, alone), _ = apart(tick_rates, maps["floors"]["flat"])
    print("| ticks/s on one core | ours | IR-SIM | ratio |\n|---|--:|--:|--:|")
    for name, ours in (f"a batch of {BATCH} drones", batch), ("one drone", alone):
        print(f"| {name} | {rounded(ours)} | {rounded(peer)} | {rounded(ours / peer)}× |")
    print()
