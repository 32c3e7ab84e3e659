"""How long a setpoint stands when no other follows it, on any vehicle."""

FRESH_S = 0.2
"""The shield leaves room for the last setpoint to act about this long. Then the drone must hover."""
ABANDONED_S = 4.0
"""Longer than a flight waits for a slow pilot. Then it must land."""
