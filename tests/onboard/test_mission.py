import numpy as np
import pytest

from coverdrone.maps.generate import generate_maps, validation_maps
from coverdrone.onboard.flight.mapping import WALL
from coverdrone.onboard.flight.mission import ENDINGS, EXPLORING, PHASES, note_progress, spend_credit, supervise
from tests.onboard.plain_map import DrawnMap, missions, room
from tests.support import box


def status(drawn):
    return PHASES[drawn.own["mission"]["phase"]], ENDINGS[drawn.own["mission"]["ending"]]


def test_it_turns_for_home_by_the_length_of_the_way_and_not_the_distance():
    def seconds_left_at_the_turn(flags):
        drawn = DrawnMap(flags)
        mission = drawn.own["mission"]
        mission["home_x_m"], mission["home_y_m"] = 1.0, 1.0
        drawn.put_drone(3.0, 1.0)
        for tick in range(3000):
            mission["time_left_s"] = 300 - tick / 10
            supervise(mission, drawn.params["mission"], drawn.router, drawn.own["place"], tick / 10, False)
            if mission["phase"] != EXPLORING:
                assert status(drawn) == ("going home", "battery")
                break
        return mission["time_left_s"]

    flags = room(120, 41)
    straight_s = seconds_left_at_the_turn(flags)
    flags[:110, 20] = WALL
    further_s = (2 * np.hypot(1, 10.4) - 2) / 0.5
    assert 2 / 0.5 + 5 < straight_s < 30
    assert further_s < seconds_left_at_the_turn(flags) - straight_s < 2 * further_s


@pytest.mark.parametrize(("is_blind", "left_s", "ending"), [(True, 100.0, "sensors"), (False, 3.0, "battery")])
def test_it_lands_where_it_is_within_a_second_when_it_cannot_go_on(is_blind, left_s, ending):
    drawn = DrawnMap(room(30, 30))
    drawn.put_drone(2.0, 2.0)
    drawn.own["mission"]["time_left_s"] = left_s
    for tick in range(10):
        supervise(drawn.own["mission"], drawn.params["mission"], drawn.router, drawn.own["place"], tick / 10, is_blind)
    assert status(drawn) == ("landing", ending)


@pytest.mark.parametrize(("ticks_a_sweep", "goes_on"), [(2, True), (12, False)])
def test_it_explores_for_as_long_as_that_pays(ticks_a_sweep, goes_on):
    """At the ideal pace the benchmark drone sweeps 5 cells a tick."""
    drawn = DrawnMap(room(30, 30))
    mission, params, mapping = drawn.own["mission"], drawn.params["mission"], drawn.own["mapping"]
    for tick in range(3000):
        new_cells = 5 * (tick % ticks_a_sweep == 0)
        note_progress(mission, params, mapping, new_cells)
        spend_credit(mission, params, tick / 10, 0.0)
    assert status(drawn) == (("exploring", "") if goes_on else ("going home", "done"))


def test_a_target_area_is_covered_and_little_more():
    result = missions([box(120, 120)], episodes=4, mission__target_m2=30)
    covered_m2 = result.coverage.mean() * result.outcomes["coverable_m2"].mean()
    assert result.outcomes["landed_home"].all()
    assert 30 < covered_m2 < 30 + np.hypot(12, 12)  # the way home sweeps a metre wide


def test_a_coverage_target_is_met_and_saves_time():
    plans = validation_maps("legs", 6)
    whole, part = missions(plans), missions(plans, mission__coverage_target=0.7)
    assert part.outcomes["landed_home"].all()
    assert part.coverage.min() > 0.66
    assert part.outcomes["minutes"].sum() < 0.85 * whole.outcomes["minutes"].sum()


def test_it_uses_most_of_a_battery_in_a_large_building_and_gets_home():
    outcomes = missions(generate_maps(["offices"], 2, (300, 300), seed=0), 2, drone__endurance_s=240).outcomes
    assert outcomes["landed_home"].all()
    assert (outcomes["minutes"] > 0.6 * 4).all()


def test_it_goes_home_when_long_corridors_are_done():
    result = missions(generate_maps(["passages"], 3, (200, 250), seed=0))
    assert result.outcomes["landed_home"].all()
    assert result.coverage.min() > 0.85


def test_a_wide_footprint_does_not_end_the_flight_early():
    outcomes = missions(validation_maps("legs", 6), drone__footprint_m=1.0).outcomes
    assert outcomes["finished"].all()
