"""The flight rules: a body with lag, noisy sensors, drifting odometry and faults."""
