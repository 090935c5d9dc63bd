"""Corners, sizes and homographies as CSV, with a row a photo."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic_core

from epviewer.formats.common.extension import EMPTY_PHOTO_EXTENSION, parse_extension
from epviewer.formats.common.parsing import parse_frame
from epviewer.formats.common.plane_sizes import check_plane_sizes
from epviewer.formats.common.spreadsheets import (
    SpreadsheetNumberParser,
    escape_formula,
    unescape_formula,
)
from epviewer.formats.labels.reading.listing import LabelListing, ListedPhoto, parse_photo_name
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.outputs.guard import OutputGuard
from epviewer.records.labels import LabelledPhoto
from epviewer.util.errors import UserError
from epviewer.util.text import format_list

PLANES_FILE = "homographies.csv"
MAX_HEADER_LINE = 20  # a title may stand above the header

_SIZE_COLUMNS = ("photo_width", "photo_height")
_CORNER_COLUMNS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
_SPAN_COLUMNS = ("span_x1", "span_y1", "span_x2", "span_y2")
_MATRIX_COLUMNS = ("h11", "h12", "h13", "h21", "h22", "h23", "h31", "h32", "h33")
_PIXEL_COLUMNS = (*_SIZE_COLUMNS, *_CORNER_COLUMNS, *_SPAN_COLUMNS)  # whose numbers may pass 1,000

# The columns for the fields of a PlaneAnnotation, by field.
_POINT_COLUMNS = {"corners": _CORNER_COLUMNS, "span": _SPAN_COLUMNS}
_METRE_COLUMNS = {
    "length": "length_m",
    "width": "width_m",
    "span_length": "span_length_m",
    "plate_diameter": "plate_diameter_m",
}
_BOOLEAN_COLUMNS = ("is_table", "round", "for_pursuit")  # named as their fields are

# These come after the matrix, and a file need not have them.
_LATER_NUMBER_COLUMNS = {"diameter": "diameter_m", "scale_error": "scale_error"}
_LATER_BOOLEAN_COLUMNS = ("draft", "unsure", "copied")
_PAIR_COLUMNS = ("edges", "lines")  # x and y of each point, all in one cell with spaces between
_NAMES_COLUMN = "known_as"  # the extension's field of that name, as JSON

_PLANE_COLUMNS = (
    *_CORNER_COLUMNS,
    *_SPAN_COLUMNS,
    *_METRE_COLUMNS.values(),
    *_BOOLEAN_COLUMNS,
    "metric",
    "reliable",
    *_MATRIX_COLUMNS,
)
_LATER_COLUMNS = (*_LATER_NUMBER_COLUMNS.values(), *_LATER_BOOLEAN_COLUMNS)
_NUMBER_COLUMNS = (*_SIZE_COLUMNS, *_PLANE_COLUMNS, *_LATER_COLUMNS)
COLUMNS = ("file_name", *_NUMBER_COLUMNS, *_PAIR_COLUMNS, _NAMES_COLUMN)
# A row may end before these.
_OPTIONAL_COLUMNS = {*_MATRIX_COLUMNS, *_LATER_COLUMNS, *_PAIR_COLUMNS, _NAMES_COLUMN}

_DELIMITERS = ",;\t|"
_TOTAL_ROW_NAMES = ("total", "totals", "sum")  # what a spreadsheet may have below its rows
_ZERO_OR_ONE = re.compile(r"[01]([.,]0*)?")


def write_file(context: ExportContext, file: Path, guard: OutputGuard) -> None:
    """Write a row for each of the context's photos, which all have a plane."""
    text = planes_to_csv((photo, photo.attributes["file_name"]) for photo in context.photos)
    with guard.writing(file) as temporary:
        temporary.write_text(text, "utf-8")


def planes_to_csv(named_photos: Iterable[tuple[LabelledPhoto, str]]) -> str:
    """The text of a CSV file, from photos that have a plane, each with the name to write."""
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for photo, name in named_photos:
        writer.writerow(_build_row(photo, name))
    return text.getvalue()


def _build_row(photo: LabelledPhoto, name: str) -> dict[str, Any]:
    row = {
        "file_name": escape_formula(name),
        "photo_width": photo.frame.width,
        "photo_height": photo.frame.height,
    }
    for field, columns in _POINT_COLUMNS.items():
        coordinates = np.ravel(getattr(photo.plane, field)).tolist()  # all of them, or none
        row.update(zip(columns, coordinates, strict=False))
    for field, column in (_METRE_COLUMNS | _LATER_NUMBER_COLUMNS).items():
        row[column] = getattr(photo.plane, field)
    for column in (*_BOOLEAN_COLUMNS, *_LATER_BOOLEAN_COLUMNS):
        row[column] = int(getattr(photo.plane, column))
    for column in _PAIR_COLUMNS:
        row[column] = " ".join(map(str, np.ravel(getattr(photo.plane, column)).tolist()))
    if known_as := photo.extension.get("known_as"):
        row[_NAMES_COLUMN] = json.dumps(known_as)
    if homography := photo.attributes.get("homography"):
        row.update(zip(_MATRIX_COLUMNS, np.ravel(homography).tolist(), strict=True))
        row["metric"] = int(photo.attributes["metric"])
        row["reliable"] = int(photo.attributes["reliable"])
    return row


class _Header(NamedTuple):
    line_index: int
    delimiter: str


def recognises(_file: Path, text: str) -> bool:
    return _find_header(text) is not None


def read(listing: LabelListing, file: Path, text: str) -> None:
    """Add a photo with a plane and no shapes for each row. A bad row costs only itself."""
    header = _find_header(text) or _Header(line_index=0, delimiter=",")
    columns, cells_by_line = _read_table(listing, file, text, header)

    number_parser = SpreadsheetNumberParser(header.delimiter)
    for cells in cells_by_line.values():
        for column, cell in zip(columns, cells, strict=False):
            if column in _NUMBER_COLUMNS:
                number_parser.observe(cell.strip(), may_be_thousands=column in _PIXEL_COLUMNS)

    optional_count = max(len(_OPTIONAL_COLUMNS.intersection(columns)), len(_MATRIX_COLUMNS))
    for line_number, cells in cells_by_line.items():
        with listing.catch_entry_errors(file, f"line {line_number}"):
            is_too_short = len(cells) < len(columns) - optional_count
            if is_too_short or any(cells[len(columns) :]):
                raise ValueError(f"it has {len(cells)} columns, and the header {len(columns)}")
            row = dict(zip(columns, map(str.strip, cells), strict=False))
            if row.get("file_name", "").lower() in _TOTAL_ROW_NAMES:
                listing.messages.add_note("row", "of totals, passed over")
            elif any(row.get(column) for column in _PLANE_COLUMNS):
                listing.photos.append(_parse_row(file, row, number_parser))


def _find_header(text: str) -> _Header | None:
    first_lines = text.split("\n", MAX_HEADER_LINE)[:MAX_HEADER_LINE]
    for index, line in enumerate(first_lines):
        delimiter = max(_DELIMITERS, key=line.count)
        columns = {_column_name(title) for title in line.split(delimiter)}
        if columns >= {"x1", "y1", "x3", "y3"}:
            return _Header(index, delimiter)
    return None


def _column_name(title: str) -> str:
    column = "_".join(title.strip().strip('"').lower().split())
    return "file_name" if column == "filename" else column


def _read_table(
    listing: LabelListing, file: Path, text: str, header: _Header
) -> tuple[list[str], dict[int, list[str]]]:
    """The columns' names, and the cells of each row that has any, by its line number."""
    table_text = text.split("\n", header.line_index)[-1]
    rows = csv.reader(io.StringIO(table_text), delimiter=header.delimiter, skipinitialspace=True)
    cells_by_line = {}
    try:
        columns = [_column_name(title) for title in next(rows)]
        _check_columns(listing, file, columns)
        for cells in rows:
            if any(map(str.strip, cells)):
                cells_by_line[header.line_index + rows.line_num] = cells
    except csv.Error as error:
        raise UserError(f"{file}: line {header.line_index + rows.line_num}: {error}") from error
    return columns, cells_by_line


def _check_columns(listing: LabelListing, file: Path, columns: list[str]) -> None:
    missing = [column for column in ("file_name", *_CORNER_COLUMNS) if column not in columns]
    if missing:
        raise UserError(f"{file}: it has no column {format_list(missing, 'or')}")
    for column in columns:
        if column and column not in (*COLUMNS, "split", "subset"):
            listing.messages.add_note("column", "passed over, which epviewer does not know", column)


def _parse_row(
    file: Path, row: Mapping[str, str], number_parser: SpreadsheetNumberParser
) -> ListedPhoto:
    def number_in(column: str) -> float | None:
        if not row.get(column):
            return None
        try:
            return number_parser.parse(row[column], may_be_thousands=column in _PIXEL_COLUMNS)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from error

    plane: dict[str, Any] = {}
    for column in _PAIR_COLUMNS:
        plane[column] = _parse_points(column, row.get(column, ""))
    for column in (*_BOOLEAN_COLUMNS, *_LATER_BOOLEAN_COLUMNS):
        if row.get(column):
            plane[column] = _parse_boolean(column, row[column])
    for field, column in (_METRE_COLUMNS | _LATER_NUMBER_COLUMNS).items():
        if column in row:
            plane[field] = number_in(column)
    for field, columns in _POINT_COLUMNS.items():
        coordinates = [number_in(column) for column in columns]
        if None not in coordinates:
            plane[field] = list(zip(coordinates[::2], coordinates[1::2], strict=True))
        elif all(coordinate is None for coordinate in coordinates):
            plane[field] = []
        else:
            raise ValueError(f"{columns[coordinates.index(None)]} is missing")

    extension = {"plane": plane, "known_as": _parse_names(row.get(_NAMES_COLUMN, ""))}
    photo = ListedPhoto(
        label_file=file,
        name=parse_photo_name(unescape_formula(row.get("file_name", ""))),
        frame=parse_frame(number_in("photo_width"), number_in("photo_height")),
        search_folders=[file.parent],
        is_exhaustive=False,
        extension=parse_extension(EMPTY_PHOTO_EXTENSION, extension),
        split=row.get("split") or row.get("subset", ""),
        categories={},
    )
    if photo.extension.plane:
        check_plane_sizes(photo.extension.plane)
    return photo


def _parse_points(column: str, text: str) -> list[list[float]]:
    try:
        return list(np.array(text.split(), float).reshape(-1, 2).tolist())
    except ValueError as error:
        raise ValueError(
            f"{column} must be numbers with spaces between, x and y by turns"
        ) from error


def _parse_names(text: str) -> object:
    try:
        return pydantic_core.from_json(text or "{}")
    except ValueError as error:
        raise ValueError(f'{_NAMES_COLUMN} must be like {{"Tisch": "table"}}') from error


def _parse_boolean(column: str, text: str) -> bool:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _ZERO_OR_ONE.fullmatch(text):
        return text.startswith("1")
    raise ValueError(f"{column} must be 1 or 0, not {text[:40]}")
