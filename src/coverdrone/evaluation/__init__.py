"""Fly episodes, score them, and find out why."""
