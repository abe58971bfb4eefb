"""Training production on its failures while it keeps what it knows."""
