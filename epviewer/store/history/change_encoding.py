"""The stored form of a step's changes: compressed JSON of rows before and after."""

import zlib
from base64 import urlsafe_b64decode
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from epviewer.records.project import LabelBaseline
from epviewer.store.edits import RecordChange, WrittenRows
from epviewer.store.schema import TABLES, StoredRecord, TableRow, row_to_record

ROWS_PER_PART = 2000
COMPRESSION_LEVEL = 1  # zlib's level

_KINDS = {table.name: kind for kind, table in TABLES.items()}


def encode_changes(written: Sequence[WrittenRows]) -> Iterator[bytes]:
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
    """They would double an import's step. Undoing removes a baseline by its key alone."""
    place = TABLES[LabelBaseline].c.keys().index("shapes")
    return [(*row[:place], "", *row[place + 1 :]) for row in baselines]


def decode_changes(content: bytes) -> list[RecordChange]:
    """Raises ValueError if it is damaged."""
    try:
        part = from_json(zlib.decompress(content))
        kind = _KINDS[part["table"]]
        before = _records(kind, part["columns"], part["before"])
        after = _records(kind, part["columns"], part["after"])
    except (LookupError, TypeError, zlib.error) as error:
        raise ValueError("a part of it is not as it was written") from error
    if before and after:
        return [RecordChange(old, new) for old, new in zip(before, after, strict=True)]
    return [RecordChange(old, None) for old in before] + [RecordChange(None, new) for new in after]


def _records(kind: type, columns: list[str], rows: list[list[Any]]) -> list[StoredRecord]:
    table = TABLES[kind]
    places = [columns.index(column.name) for column in table.c]
    for column, place in zip(table.c, places, strict=True):
        if isinstance(column.type, sa.LargeBinary):
            for row in rows:
                row[place] = urlsafe_b64decode(row[place])
    return [row_to_record(kind, tuple([row[place] for place in places])) for row in rows]
