import csv
import io
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from coverdrone.evaluation.statistics import Estimate
from coverdrone.reports.table import Table
from tests.pilots.test_policy_file import SHIPPED
from tests.support import box

NAMES = ["<script>", "=1+1", "$x_{$", "[bold]"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("analysis", ["actions", "channels"])
def test_names_stay_text_in_the_page_the_csv_and_the_terminal(cli, analysis):
    for name in NAMES:
        Path(name).write_bytes(SHIPPED.read_bytes())
    np.save("<script>alert(1).npy", ~box(8, 8).free)
    printed = cli("analyze", analysis, *NAMES, "--maps", "<script>alert(1).npy", "--budget", 9, "--out", "r")
    page = Page(Path("r/report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert all(name in page.text and name in printed for name in [*NAMES, "<script>alert(1)"])
    assert {"table", "img"} <= page.tags
    assert all(link.startswith("data:") for link in page.links)
    for path in Path("r").glob("*.csv"):
        names = {row[0] for row in csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig")))}
        assert names == {"pilot", "<script>", "'=1+1", "$x_{$", "[bold]"}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_no_text_begins_a_formula_and_numbers_stay_numbers(text):
    table = Table("t", "T", {"name": "", "change": ".1f"}, [[text, Estimate(-1.5, -2.0, -1.0)]])
    heading, row = csv.reader(io.StringIO(table.csv()))
    assert heading == ["name", "change", "change low", "change high"]
    assert re.match("'", row[0])
    assert row[1:] == ["-1.5", "-2.0", "-1.0"]
    assert table.texts()[0][1] == "-1.5 ± 0.5"
