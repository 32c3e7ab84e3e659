"""A pane that stands beside a door, sensed by the plain geometry below, with the drone led along a set path."""

import cmath
import math

import numpy as np
import pytest

from coverdrone import Reading, load_pilot
from coverdrone.core.grid import Grid
from coverdrone.onboard.flight.control import GO_TO
from coverdrone.onboard.flight.mapping import FREE, GLASS, WALL
from coverdrone.onboard.flight.motion import PLACE
from coverdrone.onboard.flight.settings import COURSES
from coverdrone.onboard.flight.square_flight import shy_of_edges

ROOM = [(-3 - 2j, 3 - 2j), (3 - 2j, 3 + 3j), (3 + 3j, -3 + 3j), (-3 + 3j, -3 - 2j)]
PARTITION = [(-3 + 1j, -0.9 + 1j), (1 + 1j, 3 + 1j)]  # with a door from −0.9 to 0, and a pane's place from 0 to 1
PANE = (0 + 1j, 1 + 1j)


def ray_m(origin, direction, walls):
    found = [math.inf]
    for start, end in walls:
        if cross := (direction.conjugate() * (end - start)).imag:
            along = ((start - origin).conjugate() * (end - start)).imag / cross
            share = ((start - origin).conjugate() * direction).imag / cross
            found += [along] * bool(along > 0 and 0 <= share <= 1)
    return min(found)


def fly(waypoints, pane):
    """The computer, after a path that its own setpoints do not steer. `pane` says what is there on each tick."""
    pilot, rng = load_pilot("frontier", "flight"), np.random.default_rng(0)
    computer = pilot.computer
    path = [waypoints[0]] * 60
    for goal in waypoints[1:]:
        path += np.linspace(path[-1], goal, round(abs(goal - path[-1]) / 0.04)).tolist()
    for tick, here in enumerate(path):
        heading_deg, ranges_m = 9.0 * (60 - abs(tick - 60)), []  # one reversal, from which the ranges' age shows
        opaque = ROOM + PARTITION + [PANE] * (pane(tick) == "wall")
        for axis_deg in heading_deg + np.arange(0, 360, 60):
            mount, hits_m = here + cmath.rect(0.1, math.radians(axis_deg)), []
            for ray in np.exp(1j * np.radians(axis_deg + np.linspace(-12.5, 12.5, 7))):
                is_head_on = pane(tick) == "glass" and abs(ray.imag) > math.cos(math.radians(10))
                hits_m.append(ray_m(mount, ray, opaque + [PANE] * bool(is_head_on)))
            near = 1 / np.array([m for m in hits_m if m < 1.2])
            ranges_m.append(near.sum() / (near**2).sum() if len(near) else math.inf)
        ranges_m.append(ray_m(here, cmath.rect(1, math.radians(heading_deg)), opaque))
        ranges_m += rng.normal(0, 0.005, 7)
        computer.state.readings[0] = Reading(ranges_m, 90, here.real, here.imag, heading_deg % 360, tick / 10).as_row()
        computer.perceive(0)
        computer.command(0, GO_TO)
    return computer


def glass_m(computer):
    rows, columns = np.mgrid[-30:40, -40:40]
    flags = computer.state.maps[0].take(rows * computer.layout["stride"] + columns, mode="wrap")
    return ((columns + 0.5 + 1j * (rows + 0.5)) / 10)[flags & GLASS > 0]


def gap_to_edge_m(computer):
    """From the body to the nearest thing that the shield knows of in the direction of the pane's free edge."""
    sectors, here = computer.state.sectors[0, 0, :24], complex(*computer.pose[:2])
    toward = (PANE[0] - here) / abs(PANE[0] - here)
    facing = np.isfinite(sectors["distance_m"]) & (sectors["x"] * toward.real + sectors["y"] * toward.imag > 0.9)
    return min(sectors["distance_m"][facing], default=math.inf)


PAST_THE_PANE = [1.6 + 0.55j, -0.45 + 0.55j, -0.3 + 0.72j]  # and on into the blind wedge off its edge


def test_a_pane_is_mapped_where_it_stands_and_its_edge_is_kept_when_no_sensor_can_see_it():
    computer = fly(PAST_THE_PANE, lambda tick: "glass")
    assert len(found := glass_m(computer))
    assert (abs(found.imag - 1) < 0.2).all()
    assert (abs(found.real - 0.5) < 0.7).all()
    assert gap_to_edge_m(computer) < abs(PANE[0] - PAST_THE_PANE[-1]) + 0.05


@pytest.mark.parametrize("there", ["wall", "nothing"])
def test_neither_a_plain_wall_nor_an_opening_is_glass(there):
    computer = fly(PAST_THE_PANE, lambda tick: there)
    assert not len(glass_m(computer))
    assert (gap_to_edge_m(computer) < 0.5) == (there == "wall")


def test_what_echoed_and_has_gone_is_forgotten_once_it_is_looked_through():
    there_and_back = [*PAST_THE_PANE[:2], 1.2 + 0.55j, 0.02 + 0.55j, 1.1 + 0.55j, *PAST_THE_PANE[1:]]
    computer = fly(there_and_back, lambda tick: "glass" if tick < 112 else "nothing")
    assert gap_to_edge_m(computer) > 0.5


def test_courses_slant_only_into_space_that_has_been_looked_through_head_on():
    computer = fly([-1 - 0.6j, 1 - 0.6j], lambda tick: "wall")
    own = computer.state.stages[0]
    own["mission"]["idle_ticks"] = own["control"]["option_ticks"] = 0
    computer.perceive(0)
    allowed_deg = {
        (own["control"]["course"] + turns) % COURSES * 15 for turns in np.flatnonzero(computer.state.masks[0, :-1])
    }
    assert {0, 90, 270} <= allowed_deg
    assert not allowed_deg & {30, 45, 315, 330}
    assert allowed_deg & {120, 240}


@pytest.mark.parametrize(("wall_m", "veers"), [(-0.8, True), (-0.3, False), (-2.0, False)])
def test_it_veers_from_unchecked_space_only_a_doors_width_from_a_wall(wall_m, veers):
    """It flies east along y = 0, with a wall to the south. Nothing north of y = 0.1 has been looked through."""
    rows = np.mgrid[:64, :64][0] - 32
    layer = Grid(np.where(rows < 1, -8, 0).astype(np.int8).ravel(), 64)
    grid = Grid(np.where(rows == round(10 * wall_m), WALL, FREE).astype(np.uint16).ravel(), 64)
    place = PLACE.copy()[0]
    place["x_m"], place["y_m"], place["axis_x"] = 2.0, 3.2, 1.0
    wish = complex(*shy_of_edges(layer, grid, place, 0.5, 0.0))
    assert abs(wish) == pytest.approx(0.5)
    assert -0.2 < wish.imag < -0.02 if veers else wish.imag == 0
