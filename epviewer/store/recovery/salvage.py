"""What can still be read of a project's file, and which parts of it are lost."""

import shutil
import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import inf
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

from epviewer.store import schema
from epviewer.store.connections import connect
from epviewer.store.format_versions import KNOWN_FORMAT_VERSIONS, create_in_memory_project
from epviewer.store.history.change_encoding import decode_changes
from epviewer.store.history.stored_history import HistoryStep
from epviewer.store.integrity import find_record_fault
from epviewer.store.recovery.sqlite_pages import ColumnValues, LeafPage, SqlitePageReader
from epviewer.util.errors import UserError, cause

SHAPE_INDEX = "shapes_by_photo"
VERSION_TABLE = "alembic_version"
# Adding a column leaves the rows that a file has as short as they were.
COLUMNS_BEFORE_FORMAT_3 = {schema.planes: 10}

_range_low = itemgetter(0)
_range_high = itemgetter(1)
_TYPE_BY_TABLE = {table: record_type for record_type, table in schema.TABLES.items()}


@dataclass
class SalvagedTable:
    """What is left of one table."""

    rows: dict[int, Any] = field(default_factory=dict)  # records, by SQLite's id of the row
    # Apart and in order: for the ids above the first number, up to the second, no row is lost.
    _read_ranges: list[tuple[float, float]] = field(default_factory=list)

    @property
    def is_intact(self) -> bool:
        """Whether every row has been read."""
        return self._read_ranges == [(-inf, inf)]

    def is_row_lost(self, row_id: int) -> bool:
        """Whether a row with this id would be in a part that cannot be read."""
        index = bisect_left(self._read_ranges, row_id, key=_range_high)
        return index == len(self._read_ranges) or row_id <= _range_low(self._read_ranges[index])

    def mark_range_read(self, low: float, high: float) -> None:
        """Note that every row with an id above `low`, up to `high`, has been read."""
        first = bisect_left(self._read_ranges, low, key=_range_high)
        end = bisect_right(self._read_ranges, high, key=_range_low)
        joined = [(low, high), *self._read_ranges[first:end]]
        self._read_ranges[first:end] = [
            (min(map(_range_low, joined)), max(map(_range_high, joined)))
        ]

    def add_page(self, table: sa.Table, leaf: LeafPage) -> bool:
        """Add the intact rows of a page, and return whether it had any."""
        count = len(self.rows)
        read_from: float | None = leaf.low  # None straight after a row that is lost
        for row in leaf.rows:
            if row is None:
                read_from = None
                continue
            row_id, values = row
            record = _decode_row(table, row_id, values)
            if record is None:
                read_from = None
                continue
            self.rows.setdefault(row_id, record)
            self.mark_range_read(row_id - 1 if read_from is None else read_from, row_id)
            read_from = row_id
        if read_from is not None:
            self.mark_range_read(read_from, leaf.high)
        return len(self.rows) > count


class SalvagedFile:
    """One project file, damaged or intact, read without SQLite."""

    def __init__(self, content: bytes, default_root_pages: Mapping[str, int] | None = None) -> None:
        """`default_root_pages` say where the tables begin, in case the file no longer does."""
        self._pages = SqlitePageReader(content)
        self.root_pages, self.has_all_root_pages = self._read_root_pages()
        is_foreign = self.has_all_root_pages and schema.shapes.name not in self.root_pages
        if not self.has_all_root_pages:
            self.root_pages = {**(default_root_pages or {}), **self.root_pages}
        self.format_version = None if is_foreign else self._read_single_text(VERSION_TABLE)
        self.tables = {table: SalvagedTable() for table in schema.metadata.tables.values()}
        if not is_foreign:
            self._read_tables()
            self._read_orphaned_pages()
        identities = self.tables[schema.identity].rows.values()
        self.identity: str | None = next((row[0] for row in identities), None)

    @property
    def is_intact(self) -> bool:
        return all(salvaged.is_intact for salvaged in self.tables.values())

    @property
    def has_rows(self) -> bool:
        return any(salvaged.rows for salvaged in self.tables.values())

    @cached_property
    def shape_index(self) -> tuple[dict[int, tuple[str, str]], bool]:
        """The photo and the label of each shape by its row's id, and whether that is all."""
        shapes = {}
        is_intact = True
        for entry in self._pages.index_entries(self.root_pages.get(SHAPE_INDEX, 0)):
            match entry:
                case [str(photo), str(label), int(), int(row_id)]:
                    shapes[row_id] = photo, label
                case _:
                    is_intact = False
        return shapes, is_intact and shapes.keys() >= self.tables[schema.shapes].rows.keys()

    def _read_root_pages(self) -> tuple[dict[str, int], bool]:
        """The page at which each table and index begins, and whether that is all of them."""
        root_pages = {}
        leaves = list(self._pages.leaves(1))
        reached = SalvagedTable()
        for leaf in leaves:
            reached.mark_range_read(leaf.low, leaf.high)
        is_intact = reached.is_intact
        for row in (row for leaf in leaves for row in leaf.rows):
            match row:
                case (_, [str(), str(name), str(), int(root), _]) if name.isidentifier():
                    root_pages[name] = root
                case _:
                    is_intact = False
        return root_pages, is_intact

    def _read_single_text(self, table: str) -> str | None:
        for leaf in self._pages.leaves(self.root_pages.get(table, 0)):
            match leaf.rows:
                case [(_, [str(text)])]:
                    return text
        return None

    def _read_tables(self) -> None:
        version = self.format_version
        is_older = version in KNOWN_FORMAT_VERSIONS[:-1]
        for table, salvaged in self.tables.items():
            if is_older and table.name not in root_pages_of_format(version):
                salvaged.mark_range_read(-inf, inf)  # that format has no such table
            elif table.name in self.root_pages:
                for leaf in self._pages.leaves(self.root_pages[table.name]):
                    salvaged.add_page(table, leaf)
        if not self.has_all_root_pages and not self.has_rows:
            # The default root pages were not this file's.
            self.tables = {table: SalvagedTable() for table in self.tables}

    def _read_orphaned_pages(self) -> None:
        """Add the pages that no tree leads to. A table of several columns is known by them."""
        broken = [
            (table, salvaged)
            for table, salvaged in self.tables.items()
            if len(table.c) > 1 and not salvaged.is_intact
        ]
        if not broken:
            return
        for leaf in self._pages.orphaned_leaves():
            for table, salvaged in broken:
                if salvaged.add_page(table, leaf):
                    break


def read_committed_bytes(path: Path) -> bytes:
    """A project's bytes, without what a crash has left half written. The file is not touched."""
    journal = path.with_name(f"{path.name}-journal")
    try:
        if not path.exists():
            return b""
        if not journal.exists():
            return path.read_bytes()
        with TemporaryDirectory() as folder:
            copy = shutil.copyfile(path, Path(folder, path.name))
            shutil.copyfile(journal, Path(folder, journal.name))
            with suppress(sqlite3.Error), closing(connect(copy)) as connection:
                connection.execute("PRAGMA schema_version")  # which rolls the journal back
            return copy.read_bytes()
    except OSError as error:
        raise UserError(f"{path}: {cause(error)}") from error


def format_1_root_pages() -> dict[str, int]:
    """The pages at which the tables of format 1 begin, which are the same in every project."""
    return root_pages_of_format("1")


@cache
def root_pages_of_format(version: str) -> dict[str, int]:
    """The page at which each table begins, in a project that was made in this format."""
    with closing(create_in_memory_project(version)) as connection:
        return dict(connection.execute("SELECT name, rootpage FROM sqlite_master").fetchall())


def _decode_row(table: sa.Table, row_id: int, values: ColumnValues) -> Any:
    """What a row holds, or None if it cannot be an intact row of the table."""
    try:
        if len(values) == COLUMNS_BEFORE_FORMAT_3.get(table):
            values = [*values, *map(schema.value_in_older_rows, table.c[len(values) :])]
        row = tuple(
            _checked_value(column, value, row_id)
            for column, value in zip(table.c, values, strict=True)
        )
        if table is schema.history_steps:
            return HistoryStep(**dict(zip(table.c.keys(), row, strict=True)))
        if table is schema.history_parts:
            step, position, changes = row
            return step, position, decode_changes(changes)
        if table not in _TYPE_BY_TABLE:
            return row
        record = schema.row_to_record(_TYPE_BY_TABLE[table], row)
    except (ValueError, TypeError):
        return None
    return None if find_record_fault(record) else record


def _checked_value(column: sa.Column[Any], value: Any, row_id: int) -> Any:
    """A stored value as the column's type. Raises ValueError unless the column could hold it."""
    python_type = column.type.python_type
    if column.name == "number" and value is None:  # SQLite keeps it only as the row's id
        return row_id
    if value is None and column.nullable:
        return None
    if python_type is bool and value in (0, 1):
        return bool(value)
    if python_type is float and isinstance(value, int):
        return float(value)
    if not isinstance(value, python_type) or (isinstance(value, str) and "\0" in value):
        raise ValueError(f"{column.name} is not as it was written")
    return value
