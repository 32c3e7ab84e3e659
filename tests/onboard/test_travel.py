import numpy as np
import pytest
from scipy import ndimage

from coverdrone.maps.generate import validation_maps
from coverdrone.onboard.flight.mapping import FORBIDDEN, FREE, GLASS, PIERCED, STRUCK, TRAIL, WALL, set_flags
from coverdrone.onboard.flight.mission import ENDINGS, PHASES, RETURNING
from coverdrone.onboard.flight.travel import check_route, find_route, mind_glass, note_place, waypoint
from tests.onboard.plain_map import COVERED, DrawnMap, missions, room


class Traveller(DrawnMap):
    def go_home_to(self, x_m, y_m):
        self.own["mission"]["home_x_m"], self.own["mission"]["home_y_m"] = x_m, y_m
        self.own["mission"]["phase"] = self.own["travel"]["phase"] = RETURNING

    @property
    def arguments(self):
        return self.own["travel"], self.params["travel"], self.router, self.own["mission"]

    def plan(self):
        find_route(self.own["travel"], self.router, self.own["mission"], self.params["mission"], self.own["place"])

    def check(self):
        check_route(*self.arguments, self.own["place"])

    def stall(self):
        for _ in range(25):
            note_place(self.own["travel"], self.own["place"])
        self.check()

    @property
    def status(self):
        return PHASES[self.own["mission"]["phase"]], ENDINGS[self.own["mission"]["ending"]]


def at_a_door(door=COVERED, beyond=FREE | PIERCED):
    flags = room(41, 61)
    flags[1:-1, 31:-1] = beyond
    flags[:, 30] = WALL
    flags[flags == WALL] |= STRUCK
    flags[17:24, 30] = door
    return flags


def test_following_the_waypoints_leads_round_a_corner_with_room_to_spare():
    flags = room(50, 50)
    flags[:35, 25] = WALL
    drone, point, flown_m = Traveller(flags), np.array([1.0, 1.0]), 0.0
    clearance_m = ndimage.distance_transform_edt(flags != WALL) / 10
    drone.go_home_to(4.0, 1.0)
    drone.put_drone(*point)
    drone.plan()
    while np.hypot(*(point - (4.0, 1.0))) > 0.25 and flown_m < 20:
        step = waypoint(drone.router, drone.own["place"]) - point
        point, flown_m = point + 0.05 * step / np.hypot(*step), flown_m + 0.05
        drone.put_drone(*point)
        assert clearance_m[int(10 * point[1]), int(10 * point[0])] > 0.29
    # Two straight lines to 0.4 m past the wall's end.
    assert flown_m == pytest.approx(2 * np.hypot(1.5, 2.9), abs=0.4)


def test_a_route_is_dropped_when_a_wall_appears_on_it():
    drone = Traveller(at_a_door())
    drone.put_drone(2.2, 2.05)
    drone.plan()
    drone.check()
    column, row = drone.path()[6]
    set_flags(drone.chart, int(row * drone.grid.stride + column), WALL, FREE)
    drone.check()
    assert not len(drone.path())


def test_it_gives_up_on_a_door_that_stays_shut_but_not_at_the_first_try():
    drone, stalls = Traveller(at_a_door()), 0
    drone.put_drone(2.75, 2.05)
    drone.plan()
    while drone.status[0] == "exploring" and stalls < 50:
        drone.stall()
        drone.plan()
        stalls += 1
    assert drone.status == ("going home", "done")
    assert 3 < stalls < 15


def test_only_a_gap_that_it_came_in_by_is_squeezed_through():
    for trail in 0, TRAIL:
        flags = at_a_door(beyond=COVERED)
        flags[20, 5:55] |= trail
        drone = Traveller(flags)
        drone.put_drone(3.3, 2.05)
        drone.go_home_to(1.0, 2.05)
        drone.plan()
        drone.stall()
        assert drone.own["travel"]["is_squeezing"] == bool(trail)
        assert bool((drone.flags() & FORBIDDEN).any()) == (not trail)


@pytest.mark.parametrize(("home_x_m", "ending"), [(1.0, "no way home"), (2.9, "")])
def test_it_lands_when_the_way_home_stays_shut_or_someone_stands_on_home(home_x_m, ending):
    drone, stalls = Traveller(at_a_door(beyond=COVERED)), 0
    drone.put_drone(3.3, 2.05)
    drone.go_home_to(home_x_m, 2.05)
    while drone.status[0] == "going home" and stalls < 50:
        drone.plan()
        drone.stall()
        stalls += 1
    assert drone.status == ("settling", ending)
    assert stalls > 15 if ending else stalls == 1


@pytest.mark.parametrize("is_real", [False, True])
def test_glass_in_a_door_is_looked_at_squarely_and_believed_only_if_it_stays(is_real):
    flags = at_a_door()
    flags[19:22, 30] |= GLASS
    drone = Traveller(flags)
    drone.put_drone(2.4, 2.15)
    drone.plan()
    inspection = drone.own["travel"]["inspection"]
    assert mind_glass(*drone.arguments, drone.own["place"])
    while inspection["ticks_left"]:
        assert (inspection["x_m"], inspection["y_m"]) == pytest.approx((3.05 - 0.45, inspection["row"] / 10 + 0.05))
        if not is_real:
            set_flags(drone.chart, inspection["row"] * drone.grid.stride + inspection["column"], 0, GLASS)
        mind_glass(*drone.arguments, drone.own["place"])
    assert (drone.flags() & (GLASS | FORBIDDEN) == GLASS | FORBIDDEN).sum() == 3 * is_real
    assert (drone.flags() & GLASS > 0).sum() == 3 * is_real


@pytest.mark.parametrize("name", ["legs", "posts"])
def test_it_finishes_and_gets_home_among_thin_legs(name):
    outcomes = missions(validation_maps(name, 6), episodes=2).outcomes
    assert not outcomes["crashed"].any()
    assert outcomes["landed_home"].all()
    assert outcomes["finished"].mean() > 0.9
