"""What a drone computes from its readings alone. Training, scoring and `act` all run this code."""
