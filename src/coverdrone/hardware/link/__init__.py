"""MAVLink: the wire, the autopilot at its far end, and what its range messages mean."""
