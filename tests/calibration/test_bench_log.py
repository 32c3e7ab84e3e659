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
        return read_bench_log(tmp_path / "log.csv", FlightDrone().sensor_names, **options)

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
