"""Serving engines that a worker's operator has configured, started on loopback to answer for a pack."""


class RunnerFault(Exception):
    """A runner crashed, hung or served other files. The attempt ends with no verdict, and is tried again."""
