import re

import numpy as np
import pytest

from coverdrone import InputError
from coverdrone.calibration.bench_log import read_bench_log
from coverdrone.core.drone import FlightDrone

CLEAN = "sensor,true_m,measured_m\ntof0,0.5,0.512\ntof0,1.1,1.125\nluna,2,2.03\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "log.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_bench_log(tmp_path / "log.csv", FlightDrone().sensor_list, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nBench, 3 May;;\n;;\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;\n",
        "Prüfstand\n".encode("cp1252") + CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace("luna", "# moved\n\nsensor,true_m,measured_m\nluna"),
        'Measured (mm),Note,SENSOR,True distance [cm]\n512,"a, b",ToF 0,50\n"1,125",,TOF_0,110\n2.030,,TF-Luna,200\n',
        'sensor,true_m,measured_m\ntof0,50 cm,"0,512"\ntof0,1.1m,1125 mm\nluna,2,2.03e0',
        "sensor,true_m,measured\ntof0,0.5,512\ntof0,1.1,1125\nluna,2,203\n",
        "sensor,true,measured_mm\ntof0,50,512\ntof0,110,1125\nluna,200,2030\n",
        "sensor,true,measured\ntof0,0.5,0.512\ntof0,1.1,1.125\nluna,2,2.03\n",
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(read, content):
    tof, luna = read(content).sensors.values()
    np.testing.assert_allclose([tof.true_m, tof.measured_m], [[0.5, 1.1], [0.512, 1.125]])
    np.testing.assert_allclose([luna.true_m, luna.measured_m], [[2], [2.03]])


@pytest.mark.parametrize("sensor", ["tof3", "luna"])
@pytest.mark.parametrize(("unit", "per_mm"), [("mm", 1), ("cm", 0.1), ("m", 0.001)])
def test_error_codes_are_missed_readings_in_every_unit(read, sensor, unit, per_mm):
    codes = [f"{code * scale:g}" for code in (8190, 8191, 32767, 65535, 0, -1) for scale in (1, per_mm)]
    cells = [500 * per_mm, *codes, "", "nan", "inf", "timeout", "#N/A"]
    log = read(f"sensor,true_m,measured_{unit}\n" + "".join(f"{sensor},0.5,{cell}\n" for cell in cells))
    np.testing.assert_allclose(log.sensors[sensor].measured_m, [0.5] + [np.nan] * (len(cells) - 1))
    assert "'timeout', on line 18" in log.notes[0]


@pytest.mark.parametrize(
    ("content", "options", "name", "assumed"),
    [
        ("Fs,50.00\nLogging time,3600\nd\n75.0\n80.0\n", {}, "tof0", 2),
        ("75\n80\n", {"sensor": "tof2"}, "tof2", 1),
        ("range\n0,075\n0,08\n", {}, "tof0", 2),
        ("d\n7.5\n8\n", {"unit": "cm", "sensor": "luna"}, "luna", 0),
        ("time_s;distance_cm\n0,1;7,5\n0,2;8\n", {}, "tof0", 1),
        ("sensor,true_mm,measured_mm\ntof1,,75\ntof0,,5\ntof1,,80\n", {"sensor": "tof1"}, "tof1", 0),
    ],
)
def test_a_log_with_no_true_distances_says_what_was_assumed(read, content, options, name, assumed):
    log = read(content, **options)
    assert (list(log.sensors), log.sensors[name].true_m, len(log.notes)) == ([name], None, assumed)
    np.testing.assert_allclose(log.sensors[name].measured_m, [0.075, 0.08])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "found no header"),
        ("1,75\n2,80\n", "found no header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("sensor,true_m,measured_m\n", "no readings"),
        (CLEAN.replace(".", ","), "line 2 has 5 cells"),
        (CLEAN.replace("luna", "tof9"), "line 4: no sensor 'tof9'"),
        (CLEAN.replace("1.1,", "far,"), "line 3: true_m is 'far'"),
        (CLEAN.replace("1.1,", ","), "1 of tof0's rows have no true distance"),
        (CLEAN.replace("0.5,", "500,"), "check the column's unit"),
        (CLEAN.replace("true_m", "true_in"), "name the column 'true_in'"),
        (CLEAN.replace("tof0,0.5", '"tof0,0.5'), "not valid CSV"),
        ("true_m,measured_m\n0.5,0.5\n", "--sensor"),
        ("sensor,true_m,measured_m,measured_mm\n", "keep one"),
        ("sensor,true,measured\ntof0,30,31\n", "give --unit"),
        ("d\n7.5\n8\n", "give --unit"),
    ],
)
def test_an_unclear_log_is_refused_by_its_cause(read, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "true_mm,tof0,luna\n500,512,53\n1100,1125,112\n",
        "tof0, range\n\nt;True (m);ToF 0 (mm);tof0 status;TF-Luna [cm]\n1;0,5;512;0;53\n2;1,1;1125;0;112\n",
        "tof0_true_m\ttof0_range_m\ttrue_luna_cm\tlunaDistance_cm\n0.5\t0.512\t50\t53\n1.1\t1.125\t110\t112\n",
        'true_mm,tof0,luna\n500,512,53\n"1,100","1,125",112\n',
        "true_m,tof0,luna\nm,(mm),cm\n0.5,512,53\n1.1,1125,112\n",
        "true_m tof0_mm luna_cm\n0.5 512 53\n1.1 1125 112\n",
        "true_m,tof0_mm,luna_cm\n0.5,512,\n1.1,1125,\n0.5,,53\n1.1,,112\n",
        "10:00:00.100 -> true_m,tof0_mm,luna_cm\n10:00:00.200 -> 0.5,512,53\n10:00:00.300 -> 1.1,1125,112\n",
        "true: 500 mm, ToF 0: 512 mm, luna: 53 cm\ntrue: 1100 mm, ToF 0: 1125 mm, luna: 112 cm\n",
        "true_mm:500\ttof0:512\tluna:53\ntrue_mm:1100\ttof0:1125\tluna:112\n",
    ],
)
def test_a_column_for_each_sensor_reads_as_a_row_for_each_reading(read, content):
    tof, luna = read(content).sensors.values()
    np.testing.assert_allclose([tof.true_m, tof.measured_m], [[0.5, 1.1], [0.512, 1.125]])
    np.testing.assert_allclose([luna.true_m, luna.measured_m], [[0.5, 1.1], [0.53, 1.12]])


def test_a_blank_beside_another_sensors_reading_is_a_missed_one(read):
    log = read("true_mm,tof0_mm,tof1_mm\n500,512,505\n1100,,1110\n")
    np.testing.assert_allclose(log.sensors["tof0"].measured_m, [0.512, np.nan])


BOOT = "rst:0x1 (POWERON_RESET),boot:0x13\nload:0x3fff0030,len:1184\nVL53L0X range test ok\n21\n"


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "range = {mm} mm"),
        (BOOT, "Reading a measurement... Distance (mm): {mm}"),
        (BOOT, "09:15:0{n}.250 -> D={mm}mm"),
        ("", "09:15:0{n}.250 -> {mm}"),
        ("Ready, at last\n", "09:15:0{n}.250 -> {mm}"),
        ("", "{mm} mm"),
        ("", "tof[0] = {mm}, error = 0"),
        ("", "Distance, {mm}"),
        ("", "[09:15:0{n}] {mm}"),
        ("", "09:15:0{n},{mm}"),
        ("", "2026-03-01T09:15:0{n}.5Z,{m}"),
        ("", "2026-03-01 09:15:0{n},125 INFO height: {m} m"),
        ("", "[INFO] [169000000{n}.25] [node]: range: {m}"),
        ("", "{n}00 ms: {mm}"),
        ("", "{n}00\t{mm}"),
        ("", "{n}.5,{m}"),
        ("", "Reading {n}: {mm} mm"),
        ("", "dist = {mm}\tstrength = {noise}"),
        ("", "Status: 0, Distance: {mm} mm, Signal: {noise}.5 Mcps"),
        ("", '{{"t": {n}, "range_mm": {mm}}}'),
        ("clock,height\n", "{n}.5,{m}"),
        ("clock,height\ns,mm\n", "{n}.5,{mm}"),
        ("Zeit;Höhe\n", "{n};{mm}"),
        ("when,lidar,status\n", "09:15:0{n},{mm},{noise}"),
        ("Bench, 3 May\n\nk,ambient,gap (mm)\n", "{n},{noise},{mm}"),
    ],
)
def test_one_series_is_found_under_any_label_heading_or_stamp(read, start, line):
    series_mm = [421, 416, 423, 419, 420]
    lines = [line.format(n=n, mm=mm, m=mm / 1000, noise=mm * 7 % 90) for n, mm in enumerate(series_mm, 1)]
    (readings,) = read(start + "\r\n".join(lines)).sensors.values()
    np.testing.assert_allclose(readings.measured_m * 1000, series_mm)


def test_a_monitors_words_of_trouble_are_missed_readings(read):
    text = (
        "Failed to boot\nRange: 421 mm\n out of range \nRange: 65535 mm TIMEOUT\nRange: nan\nMoving on\nRange: 42 cm\n"
    )
    np.testing.assert_allclose(read(text).sensors["tof0"].measured_m, [0.421, np.nan, np.nan, np.nan, 0.42])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Fore,Aft\n0.42,0.72\n0.41,0.71\n", "of 'Fore', 'Aft': head each with its sensor's name"),
        ("left: 421 right: 633\nleft: 420 right: 630\n", "of 'left', 'right'"),
        ("true_mm,tof1,tof2,tof3,tof4,tof5,tof6\n" + "200," * 6 + "200\n", "no sensor 'tof6'"),
        ("Sensor 1: 421 mm\nSensor 2: 633 mm\n" * 3, "no sensor '1'"),
        ("tof0_mm,tof0_cm\n420,42\n", "keep one"),
        ("Dear diary,\ntoday 3 sensors came.\n", "found no header"),
    ],
)
def test_series_that_cannot_be_told_apart_are_refused(read, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(content)
