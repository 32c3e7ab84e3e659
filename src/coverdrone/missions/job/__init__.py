"""A job: one floor, covered over several batteries and drones, and kept in a folder."""
