"""Stored packs: finding them, and where they may come from."""
