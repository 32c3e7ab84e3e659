"""`coverdrone fly`: from telemetry to readings, from setpoints to MAVLink, and everything that ends a flight."""
