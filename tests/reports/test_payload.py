"""Whichever way a logger wrote them, samples land where the drone was."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from coverdrone import InputError, Job
from coverdrone.maps.plan import Frame
from coverdrone.reports.job.payload.file import read_payload
from coverdrone.reports.job.payload.heat import REACH_M, heat_map
from coverdrone.reports.job.payload.join import Logger, join
from tests.reports.job_site import FREE, HALL, OFFICE, STARTED, STORE, add_sortie, mask, plan, survey, sweep

TIMES_S = 1, 2, 4, 5  # on the hall's first lane, where x_m is 0.6 + time_s / 2
VALUES = 412.5, 980, 1034, -3.25
TEAM, WRONG_MARK = STARTED + timedelta(hours=2), STARTED + timedelta(hours=5)


@pytest.fixture(scope="module")
def sorties(tmp_path_factory):
    job = Job.create(tmp_path_factory.mktemp("job"), plan())
    add_sortie(job, [sweep(HALL)], survey(mask(HALL)))
    add_sortie(job, [sweep(OFFICE), sweep(STORE)], survey(FREE), TEAM)
    add_sortie(job, [sweep(HALL)], survey(FREE), WRONG_MARK, "wrong mark")
    return job.sorties


@pytest.fixture
def joined(sorties, tmp_path):
    def joined(text, **logger):
        Path(tmp_path, "gas.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return join(read_payload(tmp_path / "gas.csv", [STARTED.date()]), Logger(**logger), sorties)

    return joined


def table(header, stamp=datetime.isoformat, values=VALUES, delimiter=",", started=STARTED):
    moments = (started + timedelta(seconds=time_s) for time_s in TIMES_S)
    stamp = stamp if callable(stamp) else f"{{:{stamp}}}".format
    return "\n".join([header, *(f"{stamp(at)}{delimiter}{value}" for at, value in zip(moments, values, strict=True))])


def assert_in_place(samples, name="gas"):
    assert samples.points_m == pytest.approx(np.array([(0.6 + time_s / 2, 2.7) for time_s in TIMES_S]), abs=0.002)
    assert {name: tuple(values) for name, values in samples.file.quantities.items()} == {name: VALUES}


@pytest.mark.parametrize(
    ("headings", "stamp"),
    [
        ("time", datetime.isoformat),
        ("when", lambda at: f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"),
        ("time", lambda at: f"{at.astimezone(ZoneInfo('America/St_Johns')):%Y-%m-%d %H:%M:%S %z}"),
        ("time_utc", lambda at: f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"),
        ('"Date Time, GMT-05:00"', lambda at: f"{at - timedelta(hours=6):%m/%d/%y %I:%M:%S %p}"),
        ("time", "%Y-%m-%d %H:%M:%S"),
        ("time", lambda at: f"{at.year}/{at.month}/{at.day} {at.hour}:{at.minute}:{at.second}"),
        ("time", "%Y%m%dT%H%M%S"),
        ("time", "%Y%m%d%H%M%S"),
        ("time", "%d/%m/%Y %H:%M:%S"),
        ("time", "%m/%d/%Y %I:%M:%S %p"),
        ("time", "%a %b %d %H:%M:%S %Y"),
        ("time", "%d-%b-%y %H:%M:%S"),
        ("time", "%H:%M:%S"),
        ("Datum,Uhrzeit", "%d.%m.%Y,%H:%M:%S"),
        ("date,time", "45720,%H:%M:%S"),
        ("time,date", "%H:%M:%S,%Y%m%d"),
        ("year,month,day,hour,minute,second", "%Y,%m,%d,%H,%M,%S"),
        ("timestamp", datetime.timestamp),
        ("ms", lambda at: round(at.timestamp() * 1e3)),
        ("stamp_ns", lambda at: round(at.timestamp() * 1e9)),
        ("time", lambda at: (at.replace(tzinfo=None) - datetime(1899, 12, 30)) / timedelta(days=1)),
        ("millis,time", lambda at: f"{at.second * 1000},{at.isoformat()}"),
    ],
)
def test_stamps_as_loggers_write_them(joined, headings, stamp):
    assert_in_place(joined(table(f"{headings},gas", stamp)))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (table("time;gas", values=["412,5", 980, "1.034", "-3,25"], delimiter=";"), "gas"),
        (table("time,gas", values=[412.5, 980, '"1,034"', "−3.25"]), "gas"),
        (table("time\tgas", values=["4.125E+02", 980, "1 034", -3.25], delimiter="\t"), "gas"),
        ("\ufeff" + table("time,CO₂ [µg/m³]").replace("\n", "\r\n"), "CO₂ [µg/m³]"),
        (table("time,gas", values=[f"{value} ppm" for value in VALUES]), "gas (ppm)"),
        (table("Logger 7,\nStart time,2025-03-04 09:00:00\n\ntime,gas\n,ppm") + "\n,\nMean,605.8", "gas (ppm)"),
        (table("sep=;\ntime;gas;remark;", values=[f"{value};=ok;" for value in VALUES], delimiter=";"), "gas"),
        (table(",time,gas", lambda at: f"{TIMES_S.index(at.second)},{at}"), "gas"),
        ("\n".join(np.array(table("time,gas").split("\n"))[[0, 3, 1, 4, 2]]), "gas"),
    ],
)
def test_files_as_spreadsheets_save_them(joined, text, name):
    assert_in_place(joined(text), name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found no header"),
        (table("").strip(), "found no header"),
        ("gas,heat\n1,2\n3,4", "no column of time stamps"),
        (table("time,gas", "%d/%m/%Y %H:%M"), "does not give the hour, the minute and the second"),
        (table("time,gas", "%M:%S.0"), "does not give the hour, the minute and the second"),
        (table("time,gas", lambda at: f"{at.timestamp():.5E}"), "has lost its last digits"),
        (table("time,gas", "01/02/2025 %H:%M:%S"), "01/02/2025 can be read in two ways"),
        (table("time,gas", "%Y-%m-%d %H:%M:%S CST"), "CST may be one of several zones"),
        (table("time,gas", values=['"1,034"'] * 4), "may be a fraction or thousands"),
        (
            table("time,gas", values=["1 ppm", "2 ppm", "900 ppb", "1 ppm"]),
            "no column of measurements.*both ppb and ppm",
        ),
        (table("time,gas", values=["1,5"] * 4), "line 2 has 3 cells"),
        (table("time,gas").encode("utf-16"), "not UTF-8"),
        (table("time,gas", started=TEAM), "2 drones flew sortie 2: say which carried it"),
        (table("time,drone,gas", values=["0,5"] * 4), "names drone 0, and the sorties' drones count from 1"),
        (table("time,gas", started=WRONG_MARK), "wrong mark"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(joined, text, cause):
    with pytest.raises(InputError, match=f"gas.csv: .*{cause}"):
        joined(text)


def test_a_clock_in_another_zone_is_put_right_by_the_offset_that_is_suggested(joined):
    text = table("time,gas", "%Y-%m-%d %H:%M:%S", started=STARTED.astimezone(UTC))
    with pytest.raises(InputError, match=r"none of its 4 samples .* 1 h behind.* --clock-offset=3600$"):
        joined(text)
    assert_in_place(joined(text, clock_offset=3600))
    assert_in_place(joined(text, zone=UTC))


def test_a_clock_that_was_never_set_is_matched_with_the_start_of_a_sortie(joined):
    text = table("time,gas", started=STARTED - timedelta(seconds=123_456_789))
    with pytest.raises(InputError, match=r"began with sortie 1, give --clock-offset=123456788$"):
        joined(text)


def test_stamps_that_count_from_the_loggers_start_need_that_moment(joined):
    text = table("time (ms),gas", lambda at: 1000 * (at.second + 60))
    with pytest.raises(InputError, match=r"--clock-offset 2025-03-04T09:30:00.000\+01:00"):
        joined(text)
    assert_in_place(joined(text, clock_offset=datetime(2025, 3, 4, 9, 29)))
    assert_in_place(joined(text, clock_offset=STARTED.timestamp() - 60))


def test_a_teams_samples_follow_the_drone_that_carried_them(joined):
    assert joined(table("time,gas", started=TEAM), carrier=2).points_m[0] == pytest.approx([9.3, 2.7])
    both = joined(table("time,drone,gas", values=["1,5", "2,6", "2,7", "1,5"], started=TEAM))
    assert both.points_m[:, 0] == pytest.approx([5.2, 9.8, 10.8, 7.2])


def test_samples_with_no_place_are_counted_and_blank_cells_are_no_readings(joined):
    later = [table("", started=each) for each in (STARTED + timedelta(minutes=5), WRONG_MARK)]
    samples = joined(table("time,gas", values=[1, "", "ERR", 0]) + "".join(later))
    assert (len(samples.rows), samples.outside, samples.unplaced) == (4, 4, 4)
    assert samples.file.quantities["gas"][samples.rows] == pytest.approx([1, np.nan, np.nan, 0], nan_ok=True)
    assert "'ERR' on line 4" in samples.file.notes[0]


def test_a_column_that_gets_no_map_is_named(joined):
    samples = joined(table("time,gas,room", values=["1,1st", "5,2nd", "2,2nd", "7,1st"]))
    assert list(samples.file.quantities) == ["gas"]
    assert samples.file.notes == ["The column 'room' has both nd and st after its numbers, so it is kept as text."]


def test_each_network_of_a_scan_is_a_quantity_of_its_own(joined):
    samples = joined(table("time,ssid,rssi", values=["home,-40", "guest,-80", "home,-42", "guest,-75"]))
    means = {name: np.nanmean(values) for name, values in samples.file.quantities.items()}
    assert means == {"rssi: home": -41, "rssi: guest": -77.5}


def test_rows_that_share_a_whole_second_are_spread_across_it(joined):
    samples = joined(table("time,gas", "09:30:02"))
    assert samples.times_s == pytest.approx([2, 2.25, 2.5, 2.75])


def test_heat_stays_behind_walls_and_near_the_samples():
    points_m = np.concatenate([sweep(HALL)[:70, 1:3], sweep(OFFICE)[:70, 1:3]])  # one lane in each
    cells = heat_map(Frame(), FREE, points_m, np.where(points_m[:, 0] < 4.1, 100.0, 0.0)).cells
    assert np.nanmin(cells[HALL]) == pytest.approx(100)
    assert np.nanmax(cells[OFFICE]) == 0
    shown_m = (np.argwhere(~np.isnan(cells))[:, ::-1] + 0.5) / 10
    assert np.linalg.norm(shown_m[:, None] - points_m, axis=2).min(axis=1).max() == pytest.approx(REACH_M, abs=0.1)
    assert np.isnan(cells[:22, 30:]).all()  # the closet, 0.6 m from the hall's lane and well away from its door


@pytest.mark.parametrize(
    "field", [lambda r: np.exp(-(r**2)), lambda r: np.exp(-r / 1.5), lambda r: -np.log10(r + 0.3) / 2]
)
def test_the_peak_is_found_between_the_lanes(field):
    rng = np.random.default_rng(0)
    points_m = sweep(HALL)[::5, 1:3]
    for source_m in rng.uniform((0.4, 2.5), (3.8, 5.9), (6, 2)):
        values = field(np.linalg.norm(points_m - source_m, axis=1)) + rng.normal(0, 0.02, len(points_m))
        assert np.linalg.norm(heat_map(Frame(), FREE, points_m, values).peak - source_m) < 0.25


def test_noise_has_no_hill():
    points_m = sweep(HALL)[::5, 1:3]
    noise = np.random.default_rng(0).normal(size=len(points_m))
    assert not heat_map(Frame(), FREE, points_m, noise).is_hill
    assert heat_map(Frame(), FREE, points_m, noise - 10 * np.linalg.norm(points_m - (2, 4), axis=1)).is_hill


def test_a_peak_beside_floor_with_no_samples_is_marked_as_doubtful():
    points_m = sweep(HALL)[::5, 1:3]
    values = np.exp(-np.linalg.norm(points_m - (2, 4.7), axis=1))
    assert not heat_map(Frame(), FREE, points_m, values).is_peak_at_edge
    assert heat_map(Frame(), FREE, points_m[:30], values[:30]).is_peak_at_edge
