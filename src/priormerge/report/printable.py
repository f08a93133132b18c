"""Users' text, made safe to show."""

import unicodedata

# Controls, line separators, direction overrides, surrogates and unassigned characters.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # part of the spelling in several scripts


def printable(text: str) -> str:
    """The text with each character that could steer a terminal or a layout spelled out."""
    if text.isprintable():
        return text
    return "".join(
        ascii(each)[1:-1]
        if unicodedata.category(each) in _UNPRINTABLE and each not in _JOINERS
        else each
        for each in text
    )
