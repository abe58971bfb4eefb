"""`packgate demo`, and the suites that it uses."""
