"""What an evaluation's tables are made of, and picking rows and columns out of one."""

from collections.abc import Iterable
from typing import Any

ResultRow = dict[str, Any]  # by column
ResultTables = dict[str, list[ResultRow]]  # by name


def rows_where(rows: Iterable[ResultRow], **values: object) -> list[ResultRow]:
    """The rows that have the given values in the named columns."""
    return [row for row in rows if values.items() <= row.items()]


def column_values(rows: Iterable[ResultRow], column: str) -> list[Any]:
    return [row[column] for row in rows]


def distinct_values(rows: Iterable[ResultRow], column: str) -> list[Any]:
    """A column's values, each once, in the order in which they first appear."""
    return list(dict.fromkeys(column_values(rows, column)))
