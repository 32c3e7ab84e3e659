"""What a sortie's pilots knew when it ended, from its logs."""

from dataclasses import replace

from coverdrone.core.errors import InputError
from coverdrone.missions.flight_log import logged_pilot
from coverdrone.missions.job.bounds import judged
from coverdrone.missions.job.history import Sortie
from coverdrone.missions.job.sortie import MemberPilot
from coverdrone.pilots.team.brief import Brief
from coverdrone.pilots.team.survey import Survey
from coverdrone.pilots.team.team import Team


def flown_again(sortie: Sortie, todays: Brief, before: Survey | None) -> Survey | None:
    """A new team is given the same zones, and the same readings in the same order. With no readings, it is `None`."""
    turns = [(tick, flight) for flight in sortie.flights for tick in flight.log.ticks]
    if not turns:
        return None
    first = sortie.flights[0].log
    part = sortie.flights[0].part
    brief = replace(todays, cover=part.cover, keep_out=part.keep_out)
    # A log cannot hold a user's own pilot, and the readings say where that one went.
    pilot = logged_pilot(first, None if first.header.holds_pilot else "frontier")
    team = Team(pilot.with_settings({"fence": first.header.fence}), brief, before, sortie.marks)
    members = [MemberPilot(member, mark) for member, mark in zip(team.pilots, sortie.marks, strict=True)]
    seeds = {flight.drone: flight.log.header.seed for flight in sortie.flights}
    for drone, member in enumerate(members, 1):
        member.pilot.reset(seeds.get(drone, 0))
    for tick, flight in sorted(turns, key=lambda turn: turn[0].turn):
        try:
            members[flight.drone - 1].act(tick.reading, tick.time_left_s)
        except InputError as error:
            raise InputError(f"{flight.log.path}: at {tick.reading.time_s:.1f} s, {error}") from None
    for member in members:
        member.misfit()  # some come to light only when they are asked for
    survey = judged(team.survey(), brief, sortie.marks, first.header.fence)
    return replace(survey, is_done=survey.is_done and brief == todays)
