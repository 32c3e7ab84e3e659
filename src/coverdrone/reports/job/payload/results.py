"""What a report says of the samples: a heat map and a peak for each quantity, and the samples as CSV."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import shapely

from coverdrone.core.numeric import Floats
from coverdrone.pilots.team.brief import Corners
from coverdrone.reports.job.floor import Fate, FloorAccount
from coverdrone.reports.job.payload.heat import REACH_M, Place, heat_map
from coverdrone.reports.job.payload.join import Samples
from coverdrone.reports.job.pictures import heat_picture
from coverdrone.reports.page import Plot
from coverdrone.reports.table import Cell, Table, csv_text

_MOST_MAPS = 40
_FIGURE = ".6g"
_COLUMNS = {"measurement": "", "samples": ",d", "lowest": _FIGURE, "median": _FIGURE, "highest": _FIGURE}
_COLUMNS |= {"peak x m": ".1f", "peak y m": ".1f", "zone": ""}
_NOTE = (
    "The peak is the top of a round hill fitted to the highest patch of samples, so it may lie beside the drone's "
    f"path. A heat map is smoothed along the floor, and is blank more than {REACH_M:g} m from a sample."
)
_FILE_COLUMNS = {"file": "", "samples": ",d", "placed": ",d", "outside the sorties": ",d", "place unknown": ",d"}
_FILE_COLUMNS |= {"clock": ""}
_OWN_HEADINGS = "time", "sortie", "drone", "x_m", "y_m"


class PayloadResults(NamedTuple):
    peaks: list[str]  # sentences
    warnings: list[str]
    parts: list[Table | Plot]


def payload_results(files: Sequence[Samples], floor: FloorAccount, zones: Mapping[str, Corners]) -> PayloadResults:
    """Columns with the same heading, in several files, make one map."""
    peaks = []
    rows: list[list[Cell]] = []
    plots: list[Plot] = []
    open_floor = floor.free & (floor.fates != Fate.SHUT_OFF)  # a shut door is sensed with gaps in it
    for name, (points_m, values) in _quantities(files).items():
        figures: list[Cell] = [None] * 3 if not len(values) else np.quantile(values, [0, 0.5, 1]).tolist()
        place: list[Cell] = [None, None, ""]
        if len(values) and np.ptp(values) and floor.has_floor:
            heat = heat_map(floor.frame, open_floor, points_m, values)
            place = [*heat.peak, _zone_at(heat.peak, zones)]
            peak = f"peaks at {_named(heat.peak, zones)}"
            doubt = " Floor beside the peak has no samples, so the true peak may lie there." * heat.is_peak_at_edge
            doubt += " The samples there form no clear hill, so that place is uncertain." * (not heat.is_hill)
            if len(plots) < _MOST_MAPS:
                peaks.append(f"{name} {peak}. Its highest sample is {values.max():{_FIGURE}}.{doubt}")
                note = f"It {peak}, and is lowest at {_named(heat.trough, zones)}.{doubt}"
                plots.append(Plot(f"Heat map: {name}", heat_picture(floor, heat.cells, heat.peak), note))
        rows.append([name, len(values), *figures, *place])
    note = _NOTE + f" Only the first {_MOST_MAPS} are drawn." * (len(plots) == _MOST_MAPS < len(rows))
    if len(plots) < min(len(rows), _MOST_MAPS):
        note += " A measurement that never changed has no map."
    measurements = Table("measurements", "Measurements", _COLUMNS, rows, note)
    return PayloadResults(peaks, _left_out(files), [measurements, *plots, _files_table(files)])


def _left_out(files: Sequence[Samples]) -> list[str]:
    total = sum(len(each.file.stamps.seconds) for each in files)
    counts = {
        "outside every sortie, or during a take-off or a landing": sum(each.outside for each in files),
        "where the drone's place is not known": sum(each.unplaced for each in files),
    }
    return [f"Left out: {count:,} of the {total:,} samples, taken {when}." for when, count in counts.items() if count]


def _quantities(files: Sequence[Samples]) -> dict[str, tuple[Floats, Floats]]:
    """By name, the points and the values."""
    found = defaultdict(list)
    for samples in files:
        for name, values in samples.file.quantities.items():
            table = np.column_stack([samples.points_m, values[samples.rows]])
            found[name].append(table[~np.isnan(table[:, 2])])
    joined = {name: np.concatenate(tables) for name, tables in found.items()}
    return {name: (table[:, :2], table[:, 2]) for name, table in joined.items()}


def _zone_at(place: Place, zones: Mapping[str, Corners]) -> str:
    return next((name for name, corners in zones.items() if shapely.contains_xy(shapely.Polygon(corners), *place)), "")


def _named(place: Place, zones: Mapping[str, Corners]) -> str:
    zone = _zone_at(place, zones)
    return f"({place.x_m:.1f}, {place.y_m:.1f}) m" + f", in {zone}" * bool(zone)


def _files_table(files: Sequence[Samples]) -> Table:
    rows: list[list[Cell]] = [
        [each.file.path.name, len(each.file.stamps.seconds), len(each.rows), each.outside, each.unplaced, _clock(each)]
        for each in files
    ]
    notes = [f"{each.file.path.name}: {note}" for each in files for note in each.file.notes]
    return Table("payloads", "Where the samples came from", _FILE_COLUMNS, rows, " ".join(notes))


def _clock(samples: Samples) -> str:
    """All that was assumed of it."""
    stamps = samples.file.stamps
    offset, zone, _ = samples.logger
    words = [stamps.source]
    if not isinstance(offset, float | int):
        return f"{words[0]}, counted from {offset.isoformat()}"
    if stamps.is_local.any():
        words.append(f"taken as {zone or samples.flights[0][1].started.tzinfo}")
    return ", ".join(words + [f"{offset:+.12g} s"] * bool(offset))


def samples_csv(files: Sequence[Samples]) -> str:
    """Each placed sample, with its time by the flight's clock."""
    headings = list({heading: None for each in files for heading in (*each.file.quantities, *each.file.texts)})
    rows: list[Sequence[Any]] = [
        [*_OWN_HEADINGS, *(f"logged {each}" if each in _OWN_HEADINGS else each for each in headings)]
    ]
    for samples in files:
        cells = zip(*(_cells(samples, heading) for heading in headings), strict=True)
        places = zip(samples.times_s.tolist(), samples.points_m.round(3).tolist(), strict=True)
        for (sortie, flight), (time_s, point_m), own in zip(samples.flights, places, cells, strict=True):
            moment = (flight.started + timedelta(seconds=time_s)).isoformat(timespec="milliseconds")
            rows.append([moment, sortie.number, flight.drone, *point_m, *own])
    return csv_text(rows)


def _cells(samples: Samples, heading: str) -> Sequence[Any]:
    file = samples.file
    if heading in file.quantities:
        return [None if np.isnan(value) else value for value in file.quantities[heading][samples.rows].tolist()]
    return [file.texts[heading][row] if heading in file.texts else None for row in samples.rows.tolist()]
