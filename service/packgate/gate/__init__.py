"""A model's gate: its versions, its checks, and the verdicts that they give."""
