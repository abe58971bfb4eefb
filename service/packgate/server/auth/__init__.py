"""Who is calling: tokens, and browsers' sessions."""
