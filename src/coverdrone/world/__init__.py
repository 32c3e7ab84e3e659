"""Ground truth: where the drone really is, and what its sensors report."""
