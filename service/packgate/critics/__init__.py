"""Critic loops, the endpoints that they ask, and the labels that they give."""
