"""When an effect is called."""

FLOOR_LAID = 0  # once for a floor, however many sorties are flown over it
TAKE_OFF = 1  # with the drones at their starts, and no discs
TICK = 2  # after every drone has moved, and before any senses
