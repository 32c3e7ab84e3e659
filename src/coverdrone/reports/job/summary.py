"""The sentences at the top of a job's report. Whatever would make its figures mislead is said here."""

from collections.abc import Collection, Sequence

from coverdrone.missions.job.history import Sortie
from coverdrone.reports.job.floor import LEAST_PATCH_M2, OUT_OF_REACH, Fate, FloorAccount


def summary_of(floor: FloorAccount, sorties: Sequence[Sortie], counted: Collection[int]) -> list[str]:
    """`counted` are the numbers of the sorties that the survey has taken in."""
    sentences = []
    if simulated := [sortie.number for sortie in sorties if sortie.is_simulated]:
        which = "Every sortie" if len(simulated) == len(sorties) else _numbered(simulated)
        sentences.append(f"{which} was flown in simulation, and not in the building.")
    sentences += _of_the_floor(floor, has_flown=bool(sorties or counted))
    if unlogged := [*set(counted) - {sortie.number for sortie in sorties}]:
        sentences.append(f"{_numbered(unlogged)} is counted, though its logs are gone: `job rebuild` leaves it out.")
    flights = [(sortie.number, flight) for sortie in sorties for flight in sortie.flights]
    if misplaced := [number for number, flight in flights if flight.is_misplaced]:
        sentences.append(f"{_numbered(misplaced)} had a wrong mark, scale or floor, and that flight is left out.")
    if cut_short := [number for number, flight in flights if flight.ending == "cut short"]:
        sentences.append(f"{_numbered(cut_short)} was cut short or is still flying, and counts as far as its log goes.")
    return sentences


def places(count: int) -> str:
    return f"{count:,} place" + "s" * (count != 1)


def _of_the_floor(floor: FloorAccount, has_flown: bool) -> list[str]:
    has_plan = floor.brief.plan is not None
    areas_m2 = floor.areas_m2(floor.asked)
    whole_m2 = sum(areas_m2)
    missed_m2 = areas_m2[Fate.MISSED]
    within_reach_m2 = areas_m2[Fate.COVERED] + missed_m2
    within_reach = f"{within_reach_m2:,.1f} m² that the drone {'can' if has_plan else 'has seen and can'} reach"
    where = " in the zones" * bool(floor.brief.cover)
    reasons = [
        f"{areas_m2[each]:,.1f} m² {floor.label(each)}" for each in OUT_OF_REACH if areas_m2[each] >= LEAST_PATCH_M2
    ]

    covered = f"{floor.area_m2(Fate.COVERED):,.1f} m² is covered."
    if within_reach_m2:
        of_all = f", and {areas_m2[Fate.COVERED] / whole_m2:.1%} of all {whole_m2:,.1f} m²" * bool(reasons)
        covered += (
            f" {'In the zones, the share' if where else 'That'} is {floor.share:.1%} of the {within_reach}{of_all}."
        )
    if not has_flown:
        sentences = [
            "No sortie has been flown, so nothing is covered." + f" The plan has{where} {within_reach}." * has_plan
        ]
    elif floor.is_done:
        sentences = [covered, f"The job is finished, with {missed_m2:,.1f} m² missed."]
    else:
        left = f": {missed_m2:,.1f} m²{where} is missed or still to fly" * bool(within_reach_m2)
        unknown = "" if has_plan else " With no plan, the size of the rest is not known."
        sentences = [covered, f"The job is not finished{left}.{unknown}"]
    if reasons:
        sentences.append(f"Out of reach{where}: {'; '.join(reasons)}.")
    if floor.openings:
        sentences.append(
            f"The floor goes on unseen at {places(len(floor.openings))}, so there is more than is counted."
        )
    return sentences


def _numbered(sorties: Sequence[int]) -> str:
    """The subject of a singular verb."""
    *others, last = sorted(set(sorties))
    return f"Each of sorties {', '.join(map(str, others))} and {last}" if others else f"Sortie {last}"
