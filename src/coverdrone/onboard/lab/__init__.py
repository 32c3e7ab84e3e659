"""Onboard code for the lab rules."""
