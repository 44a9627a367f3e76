"""Users' names and labels, made safe to show."""

import unicodedata

_UNSAFE = ("Cc", "Cs", "Zl", "Zp")


def printable(text: str) -> str:
    """With escapes for what a terminal would obey, and for a file name's undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE else c for c in text)
