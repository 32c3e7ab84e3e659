"""Read, generate and transform floor plans."""
