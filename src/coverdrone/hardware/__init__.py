"""Real vehicles: the MAVLink link, flight logs and sensor calibration."""
