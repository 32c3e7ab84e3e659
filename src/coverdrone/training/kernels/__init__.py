"""What PPO does with a network's outputs, a row at a time. As torch's small operations, it outlasts the network."""
