"""Numbers as spreadsheets save them, where 1.200 may be over a thousand or under two."""

import re

from epviewer.formats.common.parsing import parse_number

_MARKS = ".,"
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # its mark may be for decimals or thousands
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '\u00a0\u202f](?=\d{3}(?!\d))")


class SpreadsheetNumberParser:
    """A file's decimal mark, which its plain numbers show for its ambiguous ones."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._decimal_marks: set[str] = set()

    def observe(self, text: str, may_be_thousands: bool) -> None:
        """Call it with every cell of numbers, before any is read."""
        if mark := _decimal_mark(text, may_be_thousands):
            self._decimal_marks.add(mark)

    def parse(self, text: str, may_be_thousands: bool) -> float:
        """Raises ValueError."""
        text = _GROUPING_SPACE.sub("", text)
        mark = _decimal_mark(text, may_be_thousands)
        if may_be_thousands and _EITHER.fullmatch(text):
            mark = self._file_s_mark(text)
        if grouped := _GROUPED.fullmatch(text):
            text = text if grouped[1] == mark else text.replace(grouped[1], "")
        return parse_number(text.replace(",", "."))

    def _file_s_mark(self, text: str) -> str:
        if len(self._decimal_marks) == 1:
            return next(iter(self._decimal_marks))
        if not self._decimal_marks and self._delimiter == ",":
            return "."
        raise ValueError(
            f"{text} may have decimals or a mark for thousands; save it without such marks"
        )


def _decimal_mark(text: str, may_be_thousands: bool) -> str:
    """That which the number itself shows, if any."""
    if may_be_thousands and _EITHER.fullmatch(text):
        return ""
    marks = [letter for letter in text if letter in _MARKS]
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else ""
