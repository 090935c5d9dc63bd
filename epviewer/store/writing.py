"""Writing an edit to the tables, after checking that it overwrites nobody else's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.project import (
    CompleteLabel,
    Drafting,
    LabelBaseline,
    PhotoEntry,
    RejectedDraft,
    SavedRun,
    Sketch,
    StoredRecord,
)
from epviewer.store.edits import Edit, EditConflictError, RecordChange, removals_of
from epviewer.store.plane_fits import mark_unchecked
from epviewer.store.schema import (
    KEY_COLUMNS,
    TABLES,
    RecordKey,
    TableRow,
    record_key,
    record_to_columns,
    renames,
    row_to_record,
)

KEYS_PER_QUERY = 400

# For each type that others refer to: the column by which they do, and their types.
_REFERRERS: dict[type, tuple[str, tuple[type, ...]]] = {
    PhotoEntry: ("photo", (Shape, CompleteLabel, PlaneAnnotation, SavedRun)),
    Label: ("label", (Shape, CompleteLabel)),
}
# These raise no conflict, and go when their photo goes.
_UNCONTESTED_TYPES = (Sketch, LabelBaseline, Drafting, RejectedDraft)
# What the user says of a photo. The rest of its entry is noted of its file, at any time.
_USER_PHOTO_FIELDS = ("split", "done")


@dataclass(frozen=True)
class WrittenRows:
    """Rows of one table that were all added, all changed or all removed."""

    record_type: type
    before: Sequence[TableRow] = ()  # none if they were added
    after: Sequence[TableRow] = ()  # none if they were removed

    def __len__(self) -> int:
        return len(self.before or self.after)

    @property
    def verb(self) -> str:
        """What happened to the rows, for a summary."""
        if not self.before:
            return "added"
        return "changed" if self.after else "removed"


def changes_to_rows(changes: Iterable[RecordChange]) -> list[WrittenRows]:
    """The changes as rows, in order, with a batch for each run of changes of one sort."""

    def sort_of(change: RecordChange) -> tuple[type, bool, bool]:
        return type(change.record), change.before is None, change.after is None

    batches = []
    for (record_type, _, _), group in groupby(changes, sort_of):
        run = list(group)
        before = [_to_row(change.before) for change in run if change.before]
        after = [_to_row(change.after) for change in run if change.after]
        batches.append(WrittenRows(record_type, before, after))
    return batches


def write_edit(
    connection: sa.Connection, edit: Edit, force: bool, reversing: bool = False
) -> list[WrittenRows]:
    """Apply an edit, and return what that really changed, for the history.

    Only the fields that a change alters are checked and written, so others' edits stay. When
    `reversing` a history step, the photos and labels that later work relies on stay too.
    """
    _add_if_absent(connection, edit.prerequisites)
    written = []
    try:
        for record_type, group in groupby(edit.changes, lambda change: type(change.record)):
            changes = _resolve_changes(connection, record_type, list(group), force, reversing)
            written += _write_changes(connection, record_type, changes)
    except sa.exc.IntegrityError as error:
        raise EditConflictError(None) from error
    for batch in written:
        mark_unchecked(connection, batch.record_type, batch.before, batch.after)
    return written


def _add_if_absent(connection: sa.Connection, records: Sequence[StoredRecord]) -> None:
    for record_type, table in TABLES.items():
        rows = [record_to_columns(record) for record in records if type(record) is record_type]
        if rows:
            connection.execute(insert(table).on_conflict_do_nothing(), rows)


def _resolve_changes(
    connection: sa.Connection,
    record_type: type,
    changes: list[RecordChange],
    force: bool,
    reversing: bool,
) -> list[RecordChange]:
    """For each record that the changes alter: how it is stored now, and what it becomes."""
    keys = [record_key(change.record) for change in changes]
    stored = _load_records(connection, record_type, keys)
    force = force or record_type in _UNCONTESTED_TYPES
    replaceable = _unused_bare_entries(connection, stored) if record_type is PhotoEntry else set()

    results: dict[RecordKey, StoredRecord | None] = {}
    for key, change in zip(keys, changes, strict=True):
        current = results.get(key, stored.get(key))
        if reversing and record_type is Label and change.after is None and current != change.before:
            continue  # the label has been edited since it was added, so it stays
        if reversing and record_type is Label and change.before is None:
            current = None  # drafting may have added a label of its name since
        adds_or_removes = change.before is None or change.after is None
        is_forced = force or (adds_or_removes and key in replaceable)
        results[key] = _apply_change(change, current, is_forced)

    if record_type in _REFERRERS:
        removed = [key[0] for key, result in results.items() if result is None and key in stored]
        for name in _still_needed(connection, record_type, removed, reversing):
            retained = stored[(name,)]
            if isinstance(retained, PhotoEntry):
                retained = replace(retained, split="", done=False)
            results[(name,)] = retained
    if record_type in (LabelBaseline, Drafting, RejectedDraft):  # their photo may have gone
        photos = _load_records(connection, PhotoEntry, list(results))
        results = {key: result for key, result in results.items() if key[:1] in photos}
    return [
        RecordChange(stored.get(key), result)
        for key, result in results.items()
        if stored.get(key) != result
    ]


def _unused_bare_entries(
    connection: sa.Connection, entries: dict[RecordKey, StoredRecord]
) -> set[RecordKey]:
    """The entries that any edit may overwrite: mere prerequisites that nothing uses any more."""
    bare = [key[0] for key, entry in entries.items() if _is_bare_entry(entry)]
    used = _still_needed(connection, PhotoEntry, bare, reversing=True)
    return {(name,) for name in bare if name not in used}


def _is_bare_entry(record: StoredRecord | None) -> bool:
    """Whether it is the entry of a photo that has no split and is not done."""
    return isinstance(record, PhotoEntry) and not record.split and not record.done


def _still_needed(
    connection: sa.Connection, record_type: type, names: list[str], reversing: bool
) -> set[str]:
    """Of the photos or labels that are to go, those that must stay for the sake of other records.

    Saving a run is no history step, so a run outlives any edit.
    """
    column_name, referrers = _REFERRERS[record_type]
    needed: set[str] = set()
    for referrer in referrers:
        if reversing or referrer is SavedRun:
            column = TABLES[referrer].c[column_name]
            for batch in in_batches(names):
                query = sa.select(column).where(column.in_(batch)).distinct()
                needed.update(connection.scalars(query))
    return needed


def _apply_change(
    change: RecordChange, current: StoredRecord | None, force: bool
) -> StoredRecord | None:
    """What a change makes of the record as it is now. Raises EditConflictError unless forced."""
    before, after = change
    if before is None or after is None or current is None:
        if force or _is_same(current, before) or _is_same(current, after):
            return after
        if _gives_way(current, after):
            return after
        raise EditConflictError(change.record)
    altered = {}
    for field in fields(current):
        old = getattr(before, field.name)
        new = getattr(after, field.name)
        if old == new:
            continue
        if force or getattr(current, field.name) in (old, new):
            altered[field.name] = new
        elif not isinstance(current, PhotoEntry) or field.name in _USER_PHOTO_FIELDS:
            raise EditConflictError(change.record)
    return replace(current, **altered)


def _gives_way(current: StoredRecord | None, after: StoredRecord | None) -> bool:
    """Whether the record is nobody's edit, and so yields to one.

    A drafted plane does. So does a bare entry, even in use, to all but another file's entry.
    """
    if isinstance(current, PlaneAnnotation):
        return current.draft
    if isinstance(current, PhotoEntry) and isinstance(after, PhotoEntry):
        return _is_bare_entry(current) and _may_be_same_file(current, after)
    return _is_bare_entry(current)


def _is_same(first: StoredRecord | None, second: StoredRecord | None) -> bool:
    """Equality, but for what is noted of a photo's file: refreshing that is nobody's edit."""
    if isinstance(first, PhotoEntry) and isinstance(second, PhotoEntry):
        agree = first.split == second.split and first.done == second.done
        return agree and _may_be_same_file(first, second)
    return first == second


def _may_be_same_file(first: PhotoEntry, second: PhotoEntry) -> bool:
    return not first.hash or not second.hash or first.hash == second.hash


def _write_changes(
    connection: sa.Connection, record_type: type, changes: Sequence[RecordChange]
) -> list[WrittenRows]:
    """Write changes that are already resolved: the removals, the alterations, the additions."""
    removed = [before for before, after in changes if before and not after]
    altered = [(before, after) for before, after in changes if before and after]
    added = [after for before, after in changes if after and not before]
    written = []
    if removed:
        if record_type is PhotoEntry:
            written += _delete_uncontested_records(connection, removed)
        written.append(_delete(connection, record_type, removed))
    if altered:
        written.append(_update(connection, record_type, altered))
        if record_type in _REFERRERS:
            _log_renames(connection, TABLES[record_type], altered)
    if added:
        written.append(_insert(connection, record_type, added))
    return written


def _delete_uncontested_records(
    connection: sa.Connection, entries: list[StoredRecord]
) -> list[WrittenRows]:
    keys = [record_key(entry) for entry in entries]
    written = []
    for record_type in _UNCONTESTED_TYPES:
        records = _load_records(connection, record_type, keys).values()
        written += _write_changes(connection, record_type, removals_of(records))
    return written


def _delete(
    connection: sa.Connection, record_type: type, records: list[StoredRecord]
) -> WrittenRows:
    statement = TABLES[record_type].delete().where(_has_old_key(record_type))
    connection.execute(statement, [_old_key(record) for record in records])
    return WrittenRows(record_type, before=[_to_row(record) for record in records])


def _update(
    connection: sa.Connection, record_type: type, pairs: list[tuple[StoredRecord, StoredRecord]]
) -> WrittenRows:
    statement = TABLES[record_type].update().where(_has_old_key(record_type))
    parameters = [record_to_columns(after) | _old_key(before) for before, after in pairs]
    connection.execute(statement, parameters)
    return WrittenRows(
        record_type,
        before=[_to_row(before) for before, _ in pairs],
        after=[_to_row(after) for _, after in pairs],
    )


def _insert(
    connection: sa.Connection, record_type: type, records: list[StoredRecord]
) -> WrittenRows:
    rows = [record_to_columns(record) for record in records]
    connection.execute(TABLES[record_type].insert(), rows)
    return WrittenRows(record_type, after=[tuple(row.values()) for row in rows])


def _has_old_key(record_type: type) -> sa.ColumnElement[bool]:
    """The condition that picks a row by the parameters of `_old_key`."""
    columns = TABLES[record_type].primary_key
    return sa.and_(*(column == sa.bindparam(f"old_{column.name}") for column in columns))


def _old_key(record: StoredRecord) -> dict[str, Any]:
    return {f"old_{name}": getattr(record, name) for name in KEY_COLUMNS[type(record)]}


def _to_row(record: StoredRecord) -> TableRow:
    return tuple(record_to_columns(record).values())


def _log_renames(
    connection: sa.Connection, table: sa.Table, altered: list[tuple[StoredRecord, StoredRecord]]
) -> None:
    names = [(record_key(before)[0], record_key(after)[0]) for before, after in altered]
    rows = [{"table_name": table.name, "old": old, "new": new} for old, new in names if old != new]
    if rows:
        connection.execute(renames.insert(), rows)


def _load_records(
    connection: sa.Connection, record_type: type, keys: Sequence[RecordKey]
) -> dict[RecordKey, StoredRecord]:
    """The stored records whose keys begin as one of these does."""
    table = TABLES[record_type]
    column = table.c[KEY_COLUMNS[record_type][0]]
    records = {}
    for batch in in_batches(list({key[0] for key in keys})):
        for row in connection.execute(table.select().where(column.in_(batch))):
            record = row_to_record(record_type, tuple(row))
            records[record_key(record)] = record
    return records


def in_batches(names: list[str]) -> Iterator[list[str]]:
    """The names, as many at a time as one query can take."""
    for start in range(0, len(names), KEYS_PER_QUERY):
        yield names[start : start + KEYS_PER_QUERY]
