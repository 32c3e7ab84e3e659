"""Ranges that reach a flight by another way than through its vehicle."""
