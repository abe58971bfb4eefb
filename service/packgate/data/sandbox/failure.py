"""How a program ends with a reason of its own."""


class Failed(Exception):
    """Its arguments are a reason and a detail."""
