"""The flight modes that matter here."""

from coverdrone.vehicles.mavlink.codec import mavlink

STABILIZE: int = mavlink.COPTER_MODE_STABILIZE
ALT_HOLD: int = mavlink.COPTER_MODE_ALT_HOLD
GUIDED: int = mavlink.COPTER_MODE_GUIDED
LOITER: int = mavlink.COPTER_MODE_LOITER
RTL: int = mavlink.COPTER_MODE_RTL
LAND: int = mavlink.COPTER_MODE_LAND
BRAKE: int = mavlink.COPTER_MODE_BRAKE
