"""Tasks: reading them from files, storing them as suites and datasets, and grading answers to them."""
