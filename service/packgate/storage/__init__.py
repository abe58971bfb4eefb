"""The database, and files by their hashes."""
