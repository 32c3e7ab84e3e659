"""Onboard code for the flight rules."""
