"""The loop under the lab rules."""
