"""Tables of results, as one JSON file and as a CSV file each."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.common.spreadsheets import escape_formula
from epviewer.util.files import atomic_write

RESULTS_FILE = "results.json"
DECIMALS = 5

TableRow = Mapping[str, Any]  # by column


def write_tables(
    folder: Path, tables: Mapping[str, Sequence[TableRow]], info: Mapping[str, Any]
) -> None:
    """Write results.json, which has `info` and every table, and a NAME.csv for each table."""
    plain_tables = {name: [_plain_row(row) for row in rows] for name, rows in tables.items()}
    with atomic_write(folder / RESULTS_FILE) as temporary:
        text = json.dumps({"info": info} | plain_tables, allow_nan=False)
        temporary.write_text(text + "\n", "utf-8")
    for name, rows in tables.items():
        write_csv(folder / f"{name}.csv", rows)


def write_csv(path: Path, rows: Sequence[TableRow]) -> None:
    """Write one table. Text that a spreadsheet would run as a formula gets an apostrophe."""
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        if rows:
            writer.writerow(rows[0].keys())
        for row in rows:
            writer.writerow(map(escape_formula, _plain_row(row).values()))


def _plain_row(row: TableRow) -> dict[str, Any]:
    """The row with Python's numbers in place of NumPy's, rounded."""
    plain_row = {}
    for column, value in row.items():
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):
            value = round(value, DECIMALS) + 0.0  # adding zero turns -0.0 into 0.0
        plain_row[column] = value
    return plain_row
