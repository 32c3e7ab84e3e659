"""What a building holds besides its walls. An effect is one function in a file of its own, named below.

It is called at each of the `moments`, draws from its site's stream, and acts by marking cells of the floor or by
placing and moving discs. Sensors and bodies know only those. Its settings are keys of `WorldSettings`, which it reads
from `world.spec[0]`.
"""

from coverdrone.core.jit import inlined
from coverdrone.world.flight.effects.dark import dark_surfaces
from coverdrone.world.flight.effects.glass import glass_panes
from coverdrone.world.flight.effects.people import people
from coverdrone.world.flight.records import FlightWorld


@inlined
def apply_effects(world: FlightWorld, site: int, moment: int) -> None:
    dark_surfaces(world, site, moment)
    glass_panes(world, site, moment)
    people(world, site, moment)
