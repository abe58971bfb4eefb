"""What users write, and what the API answers."""
