"""Speed measurements, and the plain peers that they run beside."""
