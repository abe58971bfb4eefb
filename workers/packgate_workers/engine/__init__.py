"""Train, merge and generate. Needs only torch, transformers and peft."""


class EngineError(Exception):
    """The model or the data cannot be used, and trying again would not help."""
