"""The loop under the flight rules."""
