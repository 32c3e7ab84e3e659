"""What can be flown: the `Vehicle` protocol, the vehicles behind it, and a simulated one."""
