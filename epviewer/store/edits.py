"""Edits: lists of records before and after, which can be inverted and checked for conflicts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.project import CompleteLabel, LabelBaseline, PhotoEntry, SavedRun, Sketch
from epviewer.store.schema import (
    KEY_COLUMNS,
    TABLES,
    StoredRecord,
    TableRow,
    record_key,
    record_to_columns,
    records_to_rows,
    renames,
    row_to_record,
)
from epviewer.util.errors import UserError

BATCH_SIZE = 400  # keys or rows in one statement

RecordKey = tuple[str, ...]

# For each kind that others refer to: the column by which they do, and their kinds.
_REFERRERS: dict[type, tuple[str, tuple[type, ...]]] = {
    PhotoEntry: ("photo", (Shape, CompleteLabel, PlaneAnnotation, SavedRun)),
    Label: ("label", (Shape, CompleteLabel)),
}
_UNCONTESTED = (Sketch, LabelBaseline)  # they raise no conflict, and go when their photo goes
_SAID_OF_A_PHOTO = ("split", "done")  # the rest of its entry is noted of its file, at any time


class EditConflictError(UserError):
    """Something that the edit changes is no longer as the edit found it."""

    def __init__(self, record: StoredRecord | None) -> None:
        what = "something that this edit touches"
        if isinstance(record, Shape):
            what = f"this {record.label}"
        elif isinstance(record, Label):
            what = f"the label {record.name}"
        elif isinstance(record, PlaneAnnotation):
            what = "this homography"
        super().__init__(f"Another window or program has changed {what}")
        self.record = record


class RecordChange(NamedTuple):
    before: StoredRecord | None  # None adds a record
    after: StoredRecord | None  # None removes one

    @property
    def record(self) -> StoredRecord:
        record = self.before or self.after
        assert record is not None
        return record

    def map_records(self, function: Callable[[StoredRecord], StoredRecord]) -> "RecordChange":
        """The same change, with a function applied to both of its records."""
        return RecordChange(
            self.before and function(self.before), self.after and function(self.after)
        )


@dataclass(frozen=True)
class Edit:
    """One transaction, and one step of undo."""

    title: str
    changes: Sequence[RecordChange]
    prerequisites: tuple[
        StoredRecord, ...
    ] = ()  # added first where they are absent, and never taken back
    photo: str | None = None  # the one photo that it is about

    def inverse(self) -> "Edit":
        """Finishing a shape removes its sketch, which undoing does not bring back."""
        kept = [change for change in self.changes if not isinstance(change.record, Sketch)]
        return replace(self, changes=tuple(RecordChange(b, a) for a, b in reversed(kept)))


def additions_of(records: Iterable[StoredRecord]) -> tuple[RecordChange, ...]:
    return tuple([RecordChange(None, record) for record in records])


def removals_of(records: Iterable[StoredRecord]) -> tuple[RecordChange, ...]:
    return tuple(RecordChange(record, None) for record in records)


@dataclass(frozen=True)
class WrittenRows:
    """Rows of one table that were added, changed or removed."""

    record_type: type
    before: Sequence[TableRow] = ()  # none if they were added
    after: Sequence[TableRow] = ()  # none if they were removed

    def __len__(self) -> int:
        return len(self.before or self.after)

    @property
    def verb(self) -> str:
        if not self.before:
            return "added"
        return "changed" if self.after else "removed"


def changes_to_rows(changes: Iterable[RecordChange]) -> list[WrittenRows]:
    def sort_of(change: RecordChange) -> tuple[type, bool, bool]:
        return type(change.record), change.before is None, change.after is None

    batches = []
    for (kind, _, _), group in groupby(changes, sort_of):
        alike = list(group)
        before = records_to_rows(kind, [change.before for change in alike if change.before])
        after = records_to_rows(kind, [change.after for change in alike if change.after])
        batches.append(WrittenRows(kind, before, after))
    return batches


def write_edit(
    connection: sa.Connection, edit: Edit, force: bool, reversing: bool = False
) -> list[WrittenRows]:
    """Apply an edit, and return what that really changed, for the history.

    Only the fields that a change alters are checked and written, so others' edits stay. When
    `reversing` a step, the photos and labels that later work relies on stay too.
    """
    for kind, table in TABLES.items():
        if rows := [
            record_to_columns(record) for record in edit.prerequisites if type(record) is kind
        ]:
            connection.execute(insert(table).on_conflict_do_nothing(), rows)
    written = []
    try:
        for kind, group in groupby(edit.changes, lambda change: type(change.record)):
            changes = list(group)
            if inserted := _insert_if_all_new(connection, kind, changes):
                written.append(inserted)
            else:
                outcomes = _outcomes(connection, kind, changes, force, reversing)
                written += _write_outcomes(connection, kind, outcomes)
    except sa.exc.IntegrityError as error:
        raise EditConflictError(None) from error
    return written


def _insert_if_all_new(
    connection: sa.Connection, kind: type, changes: list[RecordChange]
) -> WrittenRows | None:
    """An import's many records are mostly all new, and then nothing has to be compared."""
    new = [after for before, after in changes if after and not before]
    if len(new) <= BATCH_SIZE or len(new) < len(changes):
        return None
    rows = records_to_rows(kind, new)
    try:
        with connection.begin_nested():
            connection.exec_driver_sql(str(TABLES[kind].insert().compile(connection)), rows)
    except sa.exc.IntegrityError:
        return None
    return WrittenRows(kind, after=rows)


def _outcomes(
    connection: sa.Connection, kind: type, changes: list[RecordChange], force: bool, reversing: bool
) -> list[RecordChange]:
    """For each record that the changes alter: how it is stored now, and what it becomes."""
    stored = _stored(connection, kind, [record_key(change.record) for change in changes])
    force = force or kind in _UNCONTESTED
    results: dict[RecordKey, StoredRecord | None] = {}
    giving_way = _bare_entries(connection, stored) if kind is PhotoEntry else set()
    for change in changes:
        key = record_key(change.record)
        now = results.get(key, stored.get(key))
        is_edited_label = kind is Label and change.after is None and now != change.before
        if not (reversing and is_edited_label):
            is_whole_record = change.before is None or change.after is None
            results[key] = _merged(change, now, force or (is_whole_record and key in giving_way))
    if kind in _REFERRERS:
        leaving = [key[0] for key, result in results.items() if result is None and key in stored]
        for name in _still_needed(connection, kind, leaving, reversing):
            kept = stored[name,]
            if isinstance(kept, PhotoEntry):
                kept = replace(kept, split="", done=False)
            results[name,] = kept
    if kind is LabelBaseline:
        photos = _stored(connection, PhotoEntry, list(results))
        results = {key: result for key, result in results.items() if key[:1] in photos}
    outcomes = (RecordChange(stored.get(key), result) for key, result in results.items())
    return [outcome for outcome in outcomes if outcome.before != outcome.after]


def _bare_entries(
    connection: sa.Connection, entries: dict[RecordKey, StoredRecord]
) -> set[RecordKey]:
    """An entry that an edit only needed is never taken back. Once unused, it gives way."""
    bare = [key[0] for key, entry in entries.items() if _is_bare(entry)]
    used = _still_needed(connection, PhotoEntry, bare, reversing=True)
    return {(name,) for name in bare if name not in used}


def _is_bare(record: StoredRecord | None) -> bool:
    return isinstance(record, PhotoEntry) and not record.split and not record.done


def _still_needed(
    connection: sa.Connection, kind: type, names: list[str], reversing: bool
) -> set[str]:
    """Of photos or labels that are to go. Saving a run is no step, so it outlives any edit."""
    column_name, referrers = _REFERRERS[kind]
    needed = set[str]()
    for referrer in referrers:
        if reversing or referrer is SavedRun:
            column = TABLES[referrer].c[column_name]
            for start in range(0, len(names), BATCH_SIZE):
                query = sa.select(column).where(column.in_(names[start : start + BATCH_SIZE]))
                needed.update(connection.scalars(query.distinct()))
    return needed


def _write_outcomes(
    connection: sa.Connection, kind: type, outcomes: list[RecordChange]
) -> list[WrittenRows]:
    gone = [before for before, after in outcomes if before and not after]
    altered = [(before, after) for before, after in outcomes if before and after]
    new = [after for before, after in outcomes if after and not before]
    written = []
    if kind is PhotoEntry and gone:
        for belonging in _UNCONTESTED:
            records = _stored(connection, belonging, [record_key(entry) for entry in gone]).values()
            written += _write_outcomes(connection, belonging, list(removals_of(records)))

    table = TABLES[kind]
    by_key = [table.c[name] == sa.bindparam(f"old_{name}") for name in KEY_COLUMNS[kind]]
    if gone:
        connection.execute(table.delete().where(*by_key), [_old_key(record) for record in gone])
    if altered:
        rows = [record_to_columns(after) | _old_key(before) for before, after in altered]
        connection.execute(table.update().where(*by_key), rows)
    if new:
        connection.execute(table.insert(), [record_to_columns(record) for record in new])
    if kind in _REFERRERS:
        _log_renames(connection, table, altered)
    changes = (*removals_of(gone), *(RecordChange(*pair) for pair in altered), *additions_of(new))
    return written + changes_to_rows(changes)


def _old_key(record: StoredRecord) -> dict[str, Any]:
    return {f"old_{name}": getattr(record, name) for name in KEY_COLUMNS[type(record)]}


def _log_renames(
    connection: sa.Connection, table: sa.Table, altered: list[tuple[StoredRecord, StoredRecord]]
) -> None:
    names = [(record_key(before)[0], record_key(after)[0]) for before, after in altered]
    rows = [{"table_name": table.name, "old": old, "new": new} for old, new in names if old != new]
    if rows:
        connection.execute(renames.insert(), rows)


def _merged(change: RecordChange, now: StoredRecord | None, force: bool) -> StoredRecord | None:
    """What a change makes of the record as it is now."""
    before, after = change
    if before is None or after is None or now is None:
        if force or _gives_way(now, after) or _alike(now, before) or _alike(now, after):
            return after
        raise EditConflictError(change.record)
    altered = {}
    for name in (field.name for field in fields(now)):
        old = getattr(before, name)
        new = getattr(after, name)
        if old == new:
            continue
        if force or getattr(now, name) in (old, new):
            altered[name] = new
        elif not isinstance(now, PhotoEntry) or name in _SAID_OF_A_PHOTO:
            raise EditConflictError(change.record)
    return replace(now, **altered)


def _gives_way(now: StoredRecord | None, after: StoredRecord | None) -> bool:
    """A bare entry that is in use gives way too, but not to the entry of another file."""
    if isinstance(now, PhotoEntry) and isinstance(after, PhotoEntry):
        return _is_bare(now) and _may_be_one_file(now, after)
    return _is_bare(now)


def _alike(one: StoredRecord | None, other: StoredRecord | None) -> bool:
    """What is noted of a photo's file may be refreshed at any time, and is nobody's edit."""
    if isinstance(one, PhotoEntry) and isinstance(other, PhotoEntry):
        return (one.split, one.done) == (other.split, other.done) and _may_be_one_file(one, other)
    return one == other


def _may_be_one_file(one: PhotoEntry, other: PhotoEntry) -> bool:
    return not one.hash or not other.hash or one.hash == other.hash


def _stored(
    connection: sa.Connection, kind: type, keys: Sequence[tuple[str, ...]]
) -> dict[tuple[str, ...], StoredRecord]:
    table = TABLES[kind]
    firsts = list({key[0] for key in keys})
    records = [
        row_to_record(kind, tuple(row))
        for start in range(0, len(firsts), BATCH_SIZE)
        for row in connection.execute(
            table.select().where(
                table.c[KEY_COLUMNS[kind][0]].in_(firsts[start : start + BATCH_SIZE])
            )
        )
    ]
    return {record_key(record): record for record in records}
