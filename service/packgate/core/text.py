"""Text that others wrote, made safe to show."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """A model's output, or a user's text, cannot move a cursor, set a colour or spoil an XML file."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))
