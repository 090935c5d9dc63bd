"""Tables of results, as one JSON file and as a CSV file each."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.util.files import atomic_write

RESULTS_FILE = "results.json"
_FORMULA_STARTS = tuple("=+-@\t\r")


def write_tables(
    folder: Path, tables: Mapping[str, Sequence[Mapping[str, Any]]], info: Mapping[str, Any]
) -> None:
    plain = {
        name: [{column: _plain(value) for column, value in row.items()} for row in rows]
        for name, rows in tables.items()
    }
    with atomic_write(folder / RESULTS_FILE) as draft:
        draft.write_text(json.dumps({"info": info} | plain, allow_nan=False) + "\n", "utf-8")
    for name, rows in plain.items():
        with (
            atomic_write(folder / f"{name}.csv") as draft,
            draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            lines = [list(row) for row in rows[:1]] + [
                map(escape_formula, row.values()) for row in rows
            ]
            csv.writer(file).writerows(lines)


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return round(value, 5) + 0.0 if isinstance(value, float) else value


def escape_formula(value: Any) -> Any:
    """A spreadsheet would run a file's name that looks like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
