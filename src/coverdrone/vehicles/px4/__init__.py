"""PX4 in OFFBOARD mode."""
