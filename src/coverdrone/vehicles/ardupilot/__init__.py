"""ArduPilot Copter: how it is flown, and how it must be set up."""
