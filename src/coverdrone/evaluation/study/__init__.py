"""Train recipes × seeds, score them on identical starts, and compare them."""
