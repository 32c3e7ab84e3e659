"""An autopilot that behaves as ArduPilot is documented to, and needs no firmware."""
