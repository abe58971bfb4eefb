"""Training an adapter on a dataset, and the loop that surgeries share."""
