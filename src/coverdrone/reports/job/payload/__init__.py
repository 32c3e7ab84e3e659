"""What an instrument on the drone measured: its CSV file, where each sample was taken, and a heat map of them."""
