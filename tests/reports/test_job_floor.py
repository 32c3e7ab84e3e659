import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from coverdrone import load_maps
from coverdrone.core.drone import FlightDrone
from coverdrone.maps.plan import Frame
from coverdrone.pilots.team.brief import Brief
from coverdrone.reports.job.floor import Fate, account_for_floor
from coverdrone.reports.job.tables import zones_table
from coverdrone.world.flight.floor import COVERABLE, floor_flags
from tests.reports.job_site import CLOSET, FREE, HALL, MARK, OFFICE, STORE, STORE_DOOR, mask, plan, rectangle, survey

DRONE = FlightDrone()


def fate_of(floor, room):
    """Of nearly all of it."""
    counts = np.bincount(floor.fates[room].ravel())
    assert counts.max() > 0.9 * counts.sum()
    return counts.argmax()


def test_each_room_has_its_own_reason():
    floor = account_for_floor(survey(mask(HALL), added=mask(STORE_DOOR)), Brief(plan()), [MARK], DRONE)
    fates = [fate_of(floor, room) for room in (HALL, OFFICE, STORE, CLOSET)]
    assert fates == [Fate.COVERED, Fate.MISSED, Fate.SHUT_OFF, Fate.TOO_NARROW]
    assert floor.area_m2(Fate.COVERED) == pytest.approx(16)
    assert floor.share == pytest.approx(0.5, abs=0.01)
    assert sum(map(floor.area_m2, [*Fate][Fate.NOT_ASKED :])) == pytest.approx(FREE.sum() / 100)
    assert {fate: (round(patch.x_m), round(patch.y_m)) for fate, patch in floor.gaps}[Fate.SHUT_OFF] == (10, 4)


def test_a_smaller_drone_gets_through_the_narrow_door():
    floor = account_for_floor(None, Brief(plan()), [MARK], FlightDrone(radius_m=0.1))
    assert fate_of(floor, CLOSET) == Fate.MISSED


def test_before_any_sortie_the_floor_within_reach_is_what_the_rules_call_coverable():
    (flat,) = load_maps("validation-homes:1")
    floor = account_for_floor(None, Brief(flat), [], DRONE)
    assert np.array_equal(floor.fates == Fate.MISSED, floor_flags(flat, DRONE) & COVERABLE > 0)


def test_floor_behind_a_zone_to_keep_out_of_is_kept_out_in_a_turned_frame():
    frame = Frame((30.0, -7.0), math.radians(40))
    zone = tuple(frame.to_map(*corner) for corner in rectangle(4.2, 2.2, 8.2, 6.2))
    mark = (*frame.to_map(*MARK[:2]), 0.0)
    floor = account_for_floor(None, Brief(plan(frame), keep_out=(zone,)), [mark], DRONE)
    assert [fate_of(floor, room) for room in (HALL, OFFICE, STORE)] == [Fate.MISSED, Fate.KEPT_OUT, Fate.KEPT_OUT]


def test_floor_behind_a_zone_to_keep_out_of_is_not_blamed_on_what_was_seen_inside_it():
    brief = Brief(plan(), keep_out=(rectangle(4.2, 2.2, 8.2, 6.2),))
    floor = account_for_floor(survey(mask(HALL), added=mask(np.s_[41:43, 43])), brief, [MARK], DRONE)
    assert fate_of(floor, STORE) == Fate.KEPT_OUT


def test_walls_that_cones_drew_thick_shut_nothing_off():
    thick = FREE & ndimage.binary_dilation(~FREE, iterations=2)
    floor = account_for_floor(survey(mask(HALL), added=thick), Brief(plan()), [MARK], DRONE)
    assert floor.area_m2(Fate.SHUT_OFF) == 0


def test_a_room_that_was_flown_before_its_door_was_shut_is_within_reach():
    found = survey(mask(HALL, np.s_[22:42, 83:123]), added=mask(STORE_DOOR))
    assert fate_of(account_for_floor(found, Brief(plan()), [MARK], DRONE), np.s_[42:62, 83:123]) == Fate.MISSED


def test_the_share_is_of_the_zones_and_the_area_is_the_surveys():
    zones = rectangle(2.1, 2.2, 6.2, 6.2), rectangle(50, 50, 51, 51)
    floor = account_for_floor(survey(mask(HALL)), Brief(plan(), cover=zones), [MARK], DRONE)
    assert floor.area_m2(Fate.COVERED) == pytest.approx(16)
    assert fate_of(floor, STORE) == Fate.NOT_ASKED
    half, empty = zones_table(floor, ["half", "empty"]).records()
    assert (half["floor m²"], half["covered m²"]) == pytest.approx((16.1, 8))
    assert half["% of floor"] == pytest.approx(100 * 8 / 16.1)
    assert empty["% of floor"] is empty["% of floor within reach"] is None


def test_with_no_plan_the_places_where_the_floor_goes_on_unseen_are_named():
    seen = mask(np.s_[21:63, :60])
    found = replace(survey(mask(HALL)), floor=FREE & seen, walls=~FREE & seen, seen=seen)
    floor = account_for_floor(found, Brief(), [MARK], DRONE)
    assert [(round(each.x_m), round(each.y_m)) for each in floor.openings] == [(2, 2), (6, 4)]
    assert floor.area_m2(Fate.SHUT_OFF) == 0
