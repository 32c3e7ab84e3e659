"""`coverdrone vehicle`: a MuJoCo quadrotor behind an autopilot that behaves as ArduPilot is documented to."""
