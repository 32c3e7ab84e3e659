import cmath
import math

import numpy as np
import pytest

from coverdrone.core.drone import FlightDrone
from coverdrone.onboard.flight import evidence
from coverdrone.onboard.flight.evidence import ARC, BAND_SHIFT, CLOSE_BAND, PLACE_MASK, PROBABLE, SURE, Window
from coverdrone.onboard.flight.sight import sight_table
from coverdrone.onboard.flight.wedges import Aim, Bands, bands_of, list_cells, survey

SIDE = 128


def new_window():
    return Window(np.zeros(SIDE**2, np.int8), SIDE)


def centres_near(place):
    """For each place in the window, the centre of the cell that it stands for, as x + y·i."""
    x_m, y_m = (
        ((np.arange(SIDE) - middle + SIDE // 2) % SIDE + middle - SIDE // 2 + 0.5) * 0.05
        for middle in (place.real // 0.05, place.imag // 0.05)
    )
    return (x_m + 1j * y_m[:, None]).ravel()


def cone(cone_deg=25, reach_m=1.2, **drone):
    return sight_table(FlightDrone(tof_cone_deg=cone_deg, tof_reach_m=reach_m, **drone))[0]


def wedge(window, sensor, place, axis, bands):
    cells = np.zeros(SIDE**2, np.uint32)
    return cells[: list_cells(window, sensor, Aim(place.real, place.imag, axis.real, axis.imag), bands, cells)]


def is_beside_edge(point, cone_deg):
    """Of a cone along the x axis."""
    return abs(point) * np.sin(math.radians(cone_deg / 2) - abs(np.angle(point))) < 0.03


def after(*bands, explained=False):
    """What a cell that was unknown is taken for, after a look in each band."""
    cell = 0
    for band in bands:
        cell = int(evidence.transitions()[int(explained), band, cell])
    if evidence.is_clear(cell):
        return "clear" if evidence.is_seen_closely(cell) else "unverified"
    return "solid" if evidence.is_solid(cell) else "unknown"


def test_only_a_close_look_verifies_a_cell_or_erases_what_a_close_look_saw():
    assert [after(), after(SURE), after(CLOSE_BAND + SURE)] == ["unknown", "unverified", "clear"]
    assert after(CLOSE_BAND + ARC, *[SURE, PROBABLE] * 100) == "solid"
    assert after(ARC, *[SURE] * 10) == "unverified"
    assert after(*[CLOSE_BAND + ARC] * 100, *[CLOSE_BAND + SURE] * 10) == "clear"


def test_a_new_obstacle_shows_at_once_and_a_wall_outlasts_a_few_false_readings():
    long_clear = [CLOSE_BAND + SURE] * 100
    assert after(*long_clear, CLOSE_BAND + ARC) == "solid"
    assert after(*long_clear, CLOSE_BAND + ARC, explained=True) == "clear"
    assert after(*[CLOSE_BAND + ARC] * 100, *[CLOSE_BAND + SURE] * 3) == "solid"


@pytest.mark.parametrize("seed", range(5))
def test_the_window_keeps_what_stays_in_it_and_forgets_what_has_left(seed):
    rng, window, middle = np.random.default_rng(seed), new_window(), evidence.EVIDENCE.copy()[0]
    place, cleared = 0j, np.zeros(0, complex)
    for _ in range(40):
        place += complex(*rng.normal(0, rng.choice([0.1, 1, 10], p=[0.6, 0.3, 0.1]), 2))
        evidence.follow(window, middle, place.real, place.imag)
        evidence.clear_under(window, place.real, place.imag, 0.2)
        centres = centres_near(place)
        expected = np.isin(centres, cleared) | (abs(centres - place) < 0.2)
        np.testing.assert_array_equal(window.cells != 0, expected)
        cleared = centres[expected]


def test_a_hit_is_solid_at_once_and_one_outside_the_window_does_not_wrap_into_it():
    window, middle = new_window(), evidence.EVIDENCE.copy()[0]
    evidence.clear_under(window, 0.0, 0.0, 3.0)
    for x_m in 1.02, 4.02:
        evidence.weigh_hit(window, middle, x_m, -0.51, True)
    assert centres_near(0j)[window.cells >> 1 >= evidence.SOLID_AT] == pytest.approx([1.025 - 0.525j])


@pytest.mark.parametrize("seed", range(40))
def test_a_wedge_lists_the_cells_whose_centres_are_in_it_each_in_its_band(seed):
    rng = np.random.default_rng(seed)
    cone_deg, place, bands = rng.uniform(10, 60), complex(*rng.normal(0, 50, 2)), np.sort(rng.uniform(0.2, 2.8, 4))
    # Some have an edge, or their axis, exactly along the grid.
    axis = cmath.rect(1, math.radians(rng.choice([rng.uniform(0, 90), 0, cone_deg / 2]) + 90 * rng.integers(4)))
    sensor = cone(cone_deg)
    cells = wedge(new_window(), sensor, place, axis, Bands(*bands.tolist()))

    seen = (centres_near(place) - place) / axis
    inside = np.flatnonzero((abs(np.angle(seen, deg=True)) < cone_deg / 2) & (abs(seen) < bands[3]))
    far_m, sure_m = abs(seen[inside]), np.where(is_beside_edge(seen[inside], cone_deg), bands[0], bands[1])
    expected = np.select([far_m < sure_m, far_m < bands[2]], [SURE, PROBABLE], ARC)
    expected += CLOSE_BAND * (far_m < sensor["close_m"])
    assert sorted(zip(cells & PLACE_MASK, cells >> BAND_SHIFT, strict=True)) == list(zip(inside, expected, strict=True))


def plain_cone(cone_deg, reach_m, post, wall_m):
    """Along the x axis, at a round post 10 cm thick before a wall: the range, and whether a ray hit the post."""
    rays = np.exp(1j * np.radians(np.linspace(-cone_deg / 2, cone_deg / 2, 7)))
    along, aside = (post / rays).real, (post / rays).imag
    hits = abs(aside) < 0.05
    ranges_m = np.where(hits, along - np.sqrt(np.maximum(0.05**2 - aside**2, 0)), wall_m / rays.real)
    ranges_m = ranges_m[ranges_m <= reach_m]
    return float(np.average(ranges_m, weights=ranges_m**-2)) if len(ranges_m) else math.inf, hits.any()


@pytest.mark.parametrize(("cone_deg", "reach_m"), [(25, 1.2), (27, 3), (10, 4), (60, 2)])
def test_a_thin_post_before_a_wall_is_never_where_a_cone_is_sure_of_clear_space(cone_deg, reach_m):
    rng, sensor, misled = np.random.default_rng(0), cone(cone_deg, reach_m, speed_mps=2), 0
    for _ in range(2000):
        post_m = rng.uniform(0.15, reach_m)
        post = cmath.rect(post_m, math.radians(rng.uniform(-cone_deg / 2, cone_deg / 2)))
        range_m, was_hit = plain_cone(cone_deg, reach_m, post, post_m * rng.uniform(1.1, 5) + 0.05)
        bands = bands_of(sensor, range_m)
        sure_m = bands.edge_m if is_beside_edge(post, cone_deg) else bands.sure_m
        assert post_m > (sure_m if was_hit else min(sure_m, sensor["close_m"])), (post, range_m)
        misled += range_m > post_m + 0.1
    assert misled > 50  # readings that, taken at their word, would have cleared the post


def test_a_wall_that_a_cone_has_read_lies_on_its_arc_and_a_later_reading_through_it_is_noticed():
    window, sensor, centres = new_window(), cone(), centres_near(0j)
    cells = wedge(window, sensor, 0j, 1 + 0j, bands_of(sensor, 0.3))
    for _ in range(10):
        evidence.weigh_cells(window, cells, evidence.transitions()[0])
    solid = abs(centres[window.cells >> 1 >= evidence.SOLID_AT])
    assert 0.25 < solid.min() < 0.3 + 0.035  # at most half a cell's diagonal behind the echo
    assert 0.3 < solid.max() < 0.36
    assert survey(window, cells) == (0, len(solid), len(solid))
    assert survey(window, wedge(window, sensor, 0j, 1 + 0j, bands_of(sensor, math.inf))) == (len(solid), 0, 0)
