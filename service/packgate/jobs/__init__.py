"""The queue: what may be submitted, a job's states, and the workers that take it."""
