"""Your own actions in flight. Try: coverdrone train flight+examples/parts/in_flight.py --steps 20000"""

from coverdrone.parts import FREE, Course, Setpoint, action


@action
def hold_course(drones):
    """Straight on, for as long as there is floor to cover just past the footprint."""
    for _ in range(20):
        yield Course(turn_deg=0)
        drones.stop(drones.cells(ahead=7) != FREE)


@action
def look_round(drones):
    """Hover for half a second, turning."""
    for _ in range(5):
        yield Setpoint(yaw_rate_dps=90)
