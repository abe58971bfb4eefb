"""What an operator runs: gc, verify, backup and restore."""
