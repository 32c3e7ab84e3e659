"""What the world and the drone both speak: readings, the drone, geometry, random numbers."""
