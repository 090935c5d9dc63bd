"""The stored form of a step's changes: compressed JSON of rows before and after."""

import zlib
from base64 import urlsafe_b64decode
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from epviewer.records.project import LabelBaseline, StoredRecord
from epviewer.store.edits import RecordChange
from epviewer.store.schema import TABLES, TableRow, row_to_record, value_in_older_rows
from epviewer.store.writing import WrittenRows

ROWS_PER_PART = 2000
COMPRESSION_LEVEL = 1  # zlib's level

_TYPE_BY_TABLE_NAME = {table.name: record_type for record_type, table in TABLES.items()}


def encode_changes(written: Sequence[WrittenRows]) -> Iterator[bytes]:
    """The parts in which a history step stores what was written."""
    for batch in written:
        table = TABLES[batch.record_type]
        is_new_baselines = batch.record_type is LabelBaseline and not batch.before
        after = _without_shapes(batch.after) if is_new_baselines else batch.after
        for start in range(0, len(batch), ROWS_PER_PART):
            end = start + ROWS_PER_PART
            part = {
                "table": table.name,
                "columns": table.c.keys(),
                "before": batch.before[start:end],
                "after": after[start:end],
            }
            text = to_json(part, bytes_mode="base64", fallback=lambda number: number.item())
            yield zlib.compress(text, COMPRESSION_LEVEL)


def _without_shapes(baselines: Sequence[TableRow]) -> list[TableRow]:
    """Baselines' rows without their shapes, which would double an import's history step.

    Undoing removes a baseline by its key alone.
    """
    index = TABLES[LabelBaseline].c.keys().index("shapes")
    return [(*row[:index], "", *row[index + 1 :]) for row in baselines]


def decode_changes(content: bytes) -> list[RecordChange]:
    """The changes in one part of a history step. Raises ValueError if it is damaged."""
    try:
        part = from_json(zlib.decompress(content))
        record_type = _TYPE_BY_TABLE_NAME[part["table"]]
        before = _decode_records(record_type, part["columns"], part["before"])
        after = _decode_records(record_type, part["columns"], part["after"])
    except (LookupError, TypeError, zlib.error) as error:
        raise ValueError("a part of it is not as it was written") from error
    if before and after:
        return [RecordChange(old, new) for old, new in zip(before, after, strict=True)]
    return [RecordChange(old, None) for old in before] + [RecordChange(None, new) for new in after]


def _decode_records(
    record_type: type, columns: list[str], rows: list[list[Any]]
) -> list[StoredRecord]:
    table = TABLES[record_type]
    added = {column.name: value_in_older_rows(column) for column in table.c[len(columns) :]}
    columns = [*columns, *added]
    indices = [columns.index(column.name) for column in table.c]
    for row in rows:
        row.extend(added.values())
    for column, index in zip(table.c, indices, strict=True):
        if isinstance(column.type, sa.LargeBinary):
            for row in rows:
                row[index] = urlsafe_b64decode(row[index])
    return [row_to_record(record_type, tuple([row[index] for index in indices])) for row in rows]
