"""CSV cells as spreadsheets treat them: numbers in any locale, and text that is like a formula."""

import re
from typing import Any

from epviewer.formats.common.parsing import parse_number

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SEPARATORS = ".,"
# As 1.200 is, whose separator may be for decimals or for thousands.
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '\u00a0\u202f](?=\d{3}(?!\d))")


def escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run, as it might a file's name."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS):
        return text[1:]
    return text


class SpreadsheetNumberParser:
    """Parses one file's numbers, in which 1.200 may be over a thousand or under two.

    The unambiguous numbers show the file's decimal separator, which then decides the others.
    """

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._decimal_separators: set[str] = set()

    def observe(self, text: str, may_be_thousands: bool) -> None:
        """Learn from one number. Call it with all of the file's, before parsing any."""
        if separator := _decimal_separator(text, may_be_thousands):
            self._decimal_separators.add(separator)

    def parse(self, text: str, may_be_thousands: bool) -> float:
        """The number in a cell. Raises ValueError, also if it remains ambiguous."""
        text = _GROUPING_SPACE.sub("", text)
        if may_be_thousands and _AMBIGUOUS_NUMBER.fullmatch(text):
            decimal_separator = self._observed_separator(text)
        else:
            decimal_separator = _decimal_separator(text, may_be_thousands)
        grouped = _GROUPED_NUMBER.fullmatch(text)
        if grouped and grouped[1] != decimal_separator:
            text = text.replace(grouped[1], "")
        return parse_number(text.replace(",", "."))

    def _observed_separator(self, text: str) -> str:
        if len(self._decimal_separators) == 1:
            return next(iter(self._decimal_separators))
        if not self._decimal_separators and self._delimiter == ",":
            return "."
        raise ValueError(
            f"{text} may have decimals or a mark for thousands; save it without such marks"
        )


def _decimal_separator(text: str, may_be_thousands: bool) -> str:
    """The one that the number itself shows, or ""."""
    if may_be_thousands and _AMBIGUOUS_NUMBER.fullmatch(text):
        return ""
    separators = [character for character in text if character in _SEPARATORS]
    if separators and separators.count(separators[-1]) == 1:
        return separators[-1]
    return ""
