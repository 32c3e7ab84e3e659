import csv
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import coverdrone
from coverdrone import InputError
from coverdrone.evaluation.budget import Budget
from coverdrone.evaluation.curves import Curve, mean_curves
from coverdrone.evaluation.score import score
from coverdrone.evaluation.trial import Trial
from coverdrone.reports.charts import Chart
from coverdrone.reports.curves import curve_charts
from coverdrone.reports.page import Report
from tests.reports.test_text_stays_text import Page
from tests.support import box

LABELS = ["=_Ours $x_{$ <script>", "_theirs & co"]


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Pacing:
    """Turns left, scans, and steps ahead and back."""

    def reset(self, seed):
        pass

    def act(self, reading):
        return (4, 6, 0, 1)[int(reading.time_s) % 4]


def test_eval_writes_each_episode_and_curves_that_agree_with_its_table_and_keeps_labels_as_text(cli):
    labels = [word for label in LABELS for word in ("--label", label)]
    options = "--maps", "validation-lab:2", "--episodes", 3, "--budget", "100,400", "--seen"
    printed = cli("eval", "frontier", "random", *labels, *options, "--out", "r", "--plots", "svg", "--json")
    episodes, points = rows("r/episodes.csv"), rows("r/curves.csv")
    assert [(each["pilot"], each["label"]) for each in printed] == [("frontier", LABELS[0]), ("random", LABELS[1])]
    for result, cell in zip(printed, ["'" + LABELS[0], LABELS[1]], strict=True):
        own = [row for row in episodes if row["pilot"] == cell]
        assert len({(row["map"], row["episode"]) for row in own}) == len(own) == 6
        for measure, column in ("coverage", "% at 100"), ("seen", "% seen at 100"):
            assert np.mean([float(row[column]) for row in own]) == pytest.approx(100 * result[measure]["100"])
            (point,) = (row for row in points if [*row.values()][:4] == [cell, measure, "ticks", "100.0"])
            band = [float(point[name]) / 100 for name in ("%", "% low", "% high")]
            assert band == pytest.approx([result[measure]["100"], *result[f"{measure}_interval"]["100"]])
        assert result["seen"]["100"] > result["coverage"]["100"]
    assert len(list(Path("r").glob("*.svg"))) == 6
    picture = ElementTree.parse("r/coverage-metres.svg").getroot()
    assert {*LABELS, "metres flown"} <= {text.text for text in picture.findall(".//{*}text")}
    assert picture.get("width") == "244.8pt"
    page = Page(Path("r/report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags and all(label in page.text for label in LABELS)


def test_metres_and_seconds_are_those_of_the_moves_and_of_the_benchmark_drone():
    trial = Trial([box(300, 300)], episodes=1, budgets=[Budget(400)])
    curves = score(coverdrone.load_pilot(Pacing()), trial, with_curves=True).curves
    assert curves["coverage-ticks"].known_until == 400
    assert curves["coverage-metres"].known_until == pytest.approx(20)
    assert curves["coverage-seconds"].known_until == pytest.approx(20 / 0.5 + 100 * 15 / 90 + 100 * 30 / 300)


def test_the_lawnmower_covers_a_cell_in_each_tenth_of_a_metre_and_is_not_cut_off():
    curve = score(coverdrone.load_pilot("lawnmower"), Trial([box(20, 20)], 1), with_curves=True).curves[
        "coverage-metres"
    ]
    assert curve.shares[curve.spent == 1, 0] == pytest.approx(11 / 400)
    assert (curve.known_until, curve.shares[-1, 0]) == (math.inf, 1)


def test_curves_of_different_lengths_are_averaged_at_their_common_points_and_an_ended_one_is_held():
    short = Curve(1.0, math.inf, np.linspace(0, 0.7, 8)[:, None])
    long = Curve(5.0, 15.0, np.array([[0.0], [0.2], [0.4], [0.6]]))
    mean = mean_curves([[{"c": short}, {"c": long, "its own": long}]])
    assert list(mean) == ["c"] and mean["c"][:2] == (5, 15)
    np.testing.assert_allclose(mean["c"].shares[:, 0], [0, 0.35, 0.55, 0.65])
    low, _ = stats.ttest_1samp([0.7, 0.6], 0).confidence_interval()
    np.testing.assert_allclose(mean["c"].shares[-1, 1:], [low, 1])


@pytest.fixture
def chart():
    curve = Curve(1.0, 2.0, np.linspace(0, 1, 15).reshape(5, 3))
    return curve_charts({"Ours": {"coverage-ticks": curve}}, Trial([box(3, 3)]), "episodes")[0]


def test_a_curve_is_dotted_from_where_an_episode_was_cut_off(chart):
    solid, dotted = chart.figure.axes[0].lines
    assert (solid.get_xdata().tolist(), dotted.get_xdata().tolist()) == ([0, 1, 2], [2, 3, 4])
    assert dotted.get_linestyle() == ":"


def test_a_pdf_has_its_text_in_a_truetype_font_and_is_a_column_wide(chart):
    pdf = chart.render("pdf")
    assert b"/FontFile2" in pdf and b"/ToUnicode" in pdf and b"/Type3" not in pdf
    assert re.search(rb"/MediaBox \[ 0 0 244\.8 ", pdf)


def test_a_plot_is_replaced_unless_the_user_has_changed_it(chart, tmp_path):
    for name in "ours", "edited":
        Report("T", [], [Chart(name, "C", chart.figure)]).write(tmp_path, "svg")
    (tmp_path / "edited.svg").write_text("mine")
    chart.figure.axes[0].set_title("again")
    Report("T", [], [Chart(name, "C", chart.figure) for name in ("ours", "edited")]).write(tmp_path, "svg")
    assert "again" in (tmp_path / "ours.svg").read_text()
    assert (tmp_path / "edited.svg").read_text() == "mine"


def test_eval_names_the_lone_page_that_it_wrote(cli):
    cli("eval", "frontier", "--maps", "lab/open", "--episodes", 1, "--budget", 2, "--out", "scores.html")
    assert cli.err.endswith("Wrote scores.html\n")
    assert Path("scores.html").is_file()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "one"}, "there are 2, and 1 label"),
        ({"label": ["same", "same"]}, "must differ"),
        ({"label": ["a", " "]}, "1 to 80 characters"),
        ({"plots": "svg"}, "needs --out"),
        ({"plots": "svg", "out": "r.html"}, "must be a folder"),
        ({"plots": "eps", "out": "r"}, "svg, pdf or png"),
        ({"noise": math.nan}, "from 0 to 100"),
        ({"noise": 1, "rules": "flight"}, "for the lab rules"),
        ({"fault": "harsh"}, "for flights"),
    ],
)
def test_bad_options_are_refused_by_their_cause(cli, options, cause):
    with pytest.raises(InputError, match=cause):
        coverdrone.evaluate("frontier", "default", **options)
    assert not Path("r").exists()
