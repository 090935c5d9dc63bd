"""Corners, sizes and homographies as CSV, with a row a photo."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.formats.common.extension import EMPTY_PHOTO_EXTENSION, parse_extension
from epviewer.formats.common.parsing import parse_frame
from epviewer.formats.common.plane_sizes import check_plane_sizes
from epviewer.formats.common.spreadsheets import SpreadsheetNumberParser
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto, parse_photo_name
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.formats.results.tables import escape_formula, unescape_formula
from epviewer.outputs.guard import OutputGuard
from epviewer.records.labels import LabelledPhoto
from epviewer.util.errors import UserError
from epviewer.util.text import format_list

PLANES_FILE = "homographies.csv"
_POINTS = {
    "corners": [f"{axis}{n}" for n in range(1, 5) for axis in "xy"],
    "span": [f"span_{axis}{n}" for n in (1, 2) for axis in "xy"],
}
_TOTALS = "total", "totals", "sum"  # what a spreadsheet has in place of a name, below its rows
_METRES = "length", "width", "span_length", "plate_diameter"
_SWITCHES = "is_table", "round", "for_pursuit"
_MATRIX = [f"h{row}{column}" for row in (1, 2, 3) for column in (1, 2, 3)]
_PIXELS = {"photo_width", "photo_height", *_POINTS["corners"], *_POINTS["span"]}
COLUMNS = (
    *("file_name", "photo_width", "photo_height", *_POINTS["corners"], *_POINTS["span"]),
    *(f"{name}_m" for name in _METRES),
    *(*_SWITCHES, "metric", "reliable", *_MATRIX),
)


def write_file(context: ExportContext, file: Path, guard: OutputGuard) -> None:
    text = planes_to_csv((photo, photo.attributes["file_name"]) for photo in context.photos)
    with guard.writing(file) as temporary:
        temporary.write_text(text, "utf-8")


def planes_to_csv(photos: Iterable[tuple[LabelledPhoto, str]]) -> str:
    """Each photo has a plane, and comes with its name."""
    writer = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
    writer.writeheader()
    for photo, name in photos:
        row: dict[str, Any] = {"file_name": escape_formula(name)}
        row |= {"photo_width": photo.frame.width, "photo_height": photo.frame.height}
        for field, columns in _POINTS.items():
            row |= zip(columns, np.ravel(getattr(photo.plane, field)).tolist(), strict=False)
        row |= {f"{field}_m": getattr(photo.plane, field) for field in _METRES}
        row |= {field: int(getattr(photo.plane, field)) for field in _SWITCHES}
        if matrix := photo.attributes.get("homography"):
            row |= zip(_MATRIX, np.ravel(matrix).tolist(), strict=True)
            row |= {field: int(photo.attributes[field]) for field in ("metric", "reliable")}
        writer.writerow(row)
    return text.getvalue()


def recognises(_file: Path, text: str) -> bool:
    return _header(text.split("\n", 20)) is not None


def _header(lines: list[str]) -> tuple[int, str] | None:
    """Its line, since a title may stand above it, and the mark between its columns."""
    for index, line in enumerate(lines[:20]):
        mark = max(",;\t|", key=line.count)
        if {"x1", "y1", "x3", "y3"} <= {_column(one) for one in line.split(mark)}:
            return index, mark
    return None


def _column(title: str) -> str:
    column = "_".join(title.strip().strip('"').lower().split())
    return "file_name" if column == "filename" else column


def read(listing: LabelListing, file: Path, text: str) -> None:
    first, mark = _header(text.split("\n", 20)) or (0, ",")
    rows = csv.reader(
        io.StringIO(text.split("\n", first)[-1]), delimiter=mark, skipinitialspace=True
    )
    lines = {}
    try:
        columns = [_column(title) for title in next(rows)]
        if missing := [one for one in ("file_name", *_POINTS["corners"]) if one not in columns]:
            raise UserError(f"{file}: it has no column {format_list(missing, 'or')}")
        for column in columns:
            if column and column not in (*COLUMNS, "split", "subset"):
                listing.messages.add_note(
                    "column", "passed over, which epviewer does not know", column
                )
        for cells in rows:
            if any(map(str.strip, cells)):
                lines[first + rows.line_num] = cells
    except csv.Error as error:
        raise UserError(f"{file}: line {first + rows.line_num}: {error}") from error

    style = SpreadsheetNumberParser(mark)
    for cells in lines.values():
        for column, cell in zip(columns, cells, strict=False):
            if column in COLUMNS[1:]:
                style.observe(cell.strip(), may_be_thousands=column in _PIXELS)
    for line, cells in lines.items():
        with listing.catch_entry_errors(file, f"line {line}"):
            if len(cells) < len(columns) - len(_MATRIX) or any(cells[len(columns) :]):
                raise ValueError(f"it has {len(cells)} columns, and the header {len(columns)}")
            row = dict(zip(columns, map(str.strip, cells), strict=False))
            if row.get("file_name", "").lower() in _TOTALS:
                listing.messages.add_note("row", "of totals, passed over")
            elif any(row.get(column) for column in COLUMNS[3:]):
                listing.photos.append(_listed(file, row, style))


def _listed(file: Path, row: Mapping[str, str], style: SpreadsheetNumberParser) -> ListedPhoto:
    def value(column: str) -> float | None:
        if not (text := row.get(column)):
            return None
        try:
            return style.parse(text, may_be_thousands=column in _PIXELS)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from error

    def switch(column: str) -> bool:
        word = row[column].lower()
        if word not in ("true", "false") and not re.fullmatch(r"[01]([.,]0*)?", word):
            raise ValueError(f"{column} must be 1 or 0, not {row[column][:40]}")
        return word[0] in "1t"

    plane: dict[str, Any] = {name: switch(name) for name in _SWITCHES if row.get(name)}
    plane |= {name: value(f"{name}_m") for name in _METRES if f"{name}_m" in row}
    for field, columns in _POINTS.items():
        values = [value(column) for column in columns]
        if None in values and any(one is not None for one in values):
            raise ValueError(f"{columns[values.index(None)]} is missing")
        plane[field] = [] if None in values else [*zip(values[::2], values[1::2], strict=True)]
    name = parse_photo_name(unescape_formula(row.get("file_name", "")))
    frame = parse_frame(value("photo_width"), value("photo_height"))
    own = parse_extension(EMPTY_PHOTO_EXTENSION, {"plane": plane})
    if own.plane:
        check_plane_sizes(own.plane)
    photo = ListedPhoto(
        file, name, frame, [file.parent], is_exhaustive=False, extension=own, categories=()
    )
    photo.split = row.get("split") or row.get("subset", "")
    return photo
