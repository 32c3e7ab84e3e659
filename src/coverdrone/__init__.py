"""Teach a small indoor drone to cover a floor it has never seen."""
