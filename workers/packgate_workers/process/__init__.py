"""A worker's processes: the supervisor that holds a job's lease, and the child that computes."""
