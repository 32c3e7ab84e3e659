"""Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coverdrone.core.notices import Progress, notify, printable

if TYPE_CHECKING:
    from coverdrone.reports.page import Report
    from coverdrone.reports.table import Table

_PIPED_WIDTH = 200


def print_json(values: Any) -> None:
    print(json.dumps(values, indent=1, allow_nan=False))


def print_lines(*lines: str) -> None:
    """Whatever names they hold, each stays one harmless line."""
    print(*map(printable, lines), sep="\n")


def print_tables(tables: "Iterable[Table]") -> None:
    from rich import box, console, table

    terminal = console.Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH
    )
    for results in tables:
        drawn = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
        for heading, spec in results.columns.items():
            drawn.add_column(printable(heading), justify="right" if spec else "left", overflow="fold")
        for row in results.texts():
            drawn.add_row(*row)
        terminal.print(printable(results.title), style="bold")
        terminal.print(drawn)
        terminal.print(printable(results.note) + "\n" * bool(results.note), style="dim")


def publish(report: "Report", out: Path | None, as_json: bool) -> None:
    """Print a report, which has been written to `out` if there is one."""
    if as_json:
        print_json(report.to_json())
    else:
        print_tables(report.tables)
        print_lines(*report.summary)
    if out:
        say_written(out)


def say_written(report_out: Path) -> None:
    from coverdrone.reports.page import page_of

    notify(f"Wrote {page_of(report_out)}")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[news]}", markup=False),
    )
    bar = progress.Progress(*columns, console=console.Console(stderr=True), refresh_per_second=4)
    task = bar.add_task(title, total=1, news="")

    def show(share: float, news: str) -> None:
        bar.update(task, completed=share, news=printable(news))
        bar.start()  # not before, so that a refusal stands alone

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
