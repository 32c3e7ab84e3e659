"""The kernels that a job adds to the flight stages: matching to known surfaces, and distances over a whole building."""
