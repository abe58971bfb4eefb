"""A pack's graded answers, paired with production's, and the report on them."""
