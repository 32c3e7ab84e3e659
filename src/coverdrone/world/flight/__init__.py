"""The flight and field rules: a body with lag, noisy sensors, drifting odometry, faults, surfaces and people."""
