"""The tables of a job's floor."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from string import ascii_uppercase

from coverdrone.reports.job.changes import Change
from coverdrone.reports.job.floor import LEAST_PATCH_M2, OUT_OF_REACH, Fate, FloorAccount, share_within_reach
from coverdrone.reports.table import Cell, Table

MOST_LISTED = 20  # places of one kind, in a table and on the plan
_PLACE = {"x m": ".1f", "y m": ".1f"}
_MEANINGS = {
    Fate.COVERED: "It was under the drone's footprint.",
    Fate.MISSED: "The drone could reach it, and has not covered it.",
    Fate.TOO_NARROW: "The gaps that lead to it are too small to fly through safely.",
    Fate.SHUT_OFF: "The plan shows a way to it, but something stands on it or in the way.",
    Fate.KEPT_OUT: "It is in a zone to keep out of, or the only way to it is.",
    Fate.NOT_ASKED: "The job leaves it out.",
}


def floor_table(floor: FloorAccount) -> Table:
    areas_m2 = {fate: floor.area_m2(fate) for fate in _MEANINGS}
    whole_m2 = sum(areas_m2.values())
    rows: list[list[Cell]] = [
        [floor.label(fate), area_m2, 100 * area_m2 / whole_m2 if whole_m2 else None, _MEANINGS[fate]]
        for fate, area_m2 in areas_m2.items()
        if area_m2 or fate in (Fate.COVERED, Fate.MISSED)
    ]
    note = "" if floor.brief.plan else "There is no plan, so floor that the drone has never seen is not counted."
    return Table("floor", "The floor", {"floor": "", "m²": ",.1f", "%": ".1f", "meaning": ""}, rows, note)


def gaps_table(floor: FloorAccount) -> Table:
    rows: list[list[Cell]] = [
        [number, floor.label(fate), patch.area_m2, patch.x_m, patch.y_m]
        for number, (fate, patch) in enumerate(floor.gaps[:MOST_LISTED], 1)
    ]
    size = f"of {LEAST_PATCH_M2:g} m² or more"
    note = f"Patches {size}, numbered as on the plan." if rows else f"There is no patch {size}."
    if unlisted := floor.gaps[MOST_LISTED:]:
        note += f" {len(unlisted):,} smaller ones hold another {sum(patch.area_m2 for _, patch in unlisted):,.1f} m²."
    return Table("gaps", "Floor that was not covered", {"no.": "d", "why": "", "m²": ",.1f"} | _PLACE, rows, note)


def zones_table(floor: FloorAccount, names: Sequence[str]) -> Table:
    """`names` are those of the zones to cover."""
    rows: list[list[Cell]] = []
    for number, (name, zone) in enumerate(zip(names, floor.zones, strict=True), 1):
        areas_m2 = floor.areas_m2(zone)
        whole_m2 = sum(areas_m2)
        covered_m2 = areas_m2[Fate.COVERED]
        parts_m2 = covered_m2, areas_m2[Fate.MISSED], sum(areas_m2[fate] for fate in OUT_OF_REACH)
        of_floor = 100 * covered_m2 / whole_m2 if whole_m2 else None
        is_shut = covered_m2 + areas_m2[Fate.MISSED] < min(LEAST_PATCH_M2, whole_m2 / 2)  # but for its threshold
        of_reach = None if is_shut else 100 * share_within_reach(areas_m2)
        rows.append([f"Z{number}", name, whole_m2, *parts_m2, of_floor, of_reach])
    columns = {"no.": "", "zone": ""} | dict.fromkeys(
        ["floor m²", "covered m²", "missed m²", "out of reach m²"], ",.1f"
    )
    columns |= dict.fromkeys(["% of floor", "% of floor within reach"], ".1f")
    return Table("zones", "Zones", columns, rows)


def change_letters() -> Iterator[str]:
    """A to Z, then AA and so on."""
    return ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))


def changes_table(changes: Sequence[Change]) -> Table:
    rows: list[list[Cell]] = [
        [letter, change.kind, change.length_m, change.width_m, change.patch.x_m, change.patch.y_m]
        for letter, change in zip(change_letters(), changes, strict=False)
    ]
    note = "Sizes are of what the sensors saw at flying height." if rows else "None was found where the drone has been."
    note += " Anything under about half a metre across is left out, since it may have been a passer-by."
    columns = {"no.": "", "difference": "", "length m": ".1f", "width m": ".1f"} | _PLACE
    return Table("differences", "Differences from the plan", columns, rows, note)
