"""A MuJoCo quadrotor in a building, flown by an imitation of ArduPilot or by a real firmware."""
