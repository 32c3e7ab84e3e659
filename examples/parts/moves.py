"""Your own actions. Try: coverdrone train quick+examples/parts/moves.py"""

from coverdrone.parts import LEFT, SWEEP, Move, action


@action
def forward_4(drones):
    return Move(cells=4)


@action
def turn_45(drones):
    return Move(turn_deg=45)


@action(allowed=lambda drones: drones.room() > 6)
def stop_short(drones):
    """Sweep, but stop 6 cells short of the wall on the drone's own map."""
    return Move(cells=drones.room() - 6)


@action
def next_lane(drones):
    """Three ticks, or one if the side step was refused."""
    x_m, y_m = drones.x_m, drones.y_m
    yield LEFT
    drones.stop((drones.x_m == x_m) & (drones.y_m == y_m))
    yield Move(turn_deg=180)
    yield SWEEP
