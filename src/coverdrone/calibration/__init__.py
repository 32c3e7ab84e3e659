"""From readings at known distances to a drone file."""
