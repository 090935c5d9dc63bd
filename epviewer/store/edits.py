"""Edits: lists of records before and after, which can be inverted and checked for conflicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, Plane, Shape
from epviewer.scene.records import PhotoEntry, Sketch
from epviewer.store.schema import (
    KEYS,
    TABLES,
    Record,
    key_of,
    record_of,
    row_of,
    rows_of,
    runs,
    sketches,
)

BATCH = 400  # keys or rows in one statement


class Conflict(UserError):
    """Something that the edit changes is no longer as the edit found it."""

    def __init__(self, record: Record | None) -> None:
        what = "something that this edit touches"
        if isinstance(record, Shape):
            what = f"this {record.label}"
        elif isinstance(record, Label):
            what = f"the label {record.name}"
        elif isinstance(record, Plane):
            what = "this homography"
        super().__init__(f"Another window or program has changed {what}")


class Change(NamedTuple):
    before: Record | None  # None adds a record
    after: Record | None  # None removes one

    @property
    def record(self) -> Record:
        record = self.before or self.after
        assert record is not None
        return record


@dataclass(frozen=True)
class Edit:
    """One transaction, and one step of undo."""

    title: str
    changes: Sequence[Change]
    needs: tuple[Record, ...] = ()  # added first where they are absent, and never taken back
    photo: str | None = None  # the one photo that it is about

    def inverse(self) -> "Edit":
        """Finishing a shape removes its sketch, which undoing does not bring back."""
        kept = [change for change in self.changes if not isinstance(change.record, Sketch)]
        return replace(self, changes=tuple(Change(b, a) for a, b in reversed(kept)))


def added(records: Iterable[Record]) -> tuple[Change, ...]:
    return tuple([Change(None, record) for record in records])


def removed(records: Iterable[Record]) -> tuple[Change, ...]:
    return tuple(Change(record, None) for record in records)


def write(connection: sa.Connection, edit: Edit, force: bool) -> None:
    """Only the fields that a change alters are checked and written, so others' edits stay."""
    for kind, table in TABLES.items():
        if rows := [row_of(record) for record in edit.needs if type(record) is kind]:
            connection.execute(insert(table).on_conflict_do_nothing(), rows)
    try:
        for kind, changes in groupby(edit.changes, lambda change: type(change.record)):
            _write_kind(connection, kind, list(changes), force or kind is Sketch)
    except sa.exc.IntegrityError as error:
        raise Conflict(None) from error


def _write_kind(connection: sa.Connection, kind: type, changes: list[Change], force: bool) -> None:
    table = TABLES[kind]
    if len(changes) > BATCH and _all_inserted(connection, kind, changes):
        return
    stored = _stored(connection, kind, [key_of(change.record) for change in changes])
    results: dict[tuple[str, ...], Record | None] = {}
    for change in changes:
        key = key_of(change.record)
        results[key] = _merged(change, results.get(key, stored.get(key)), force)
    gone, new, altered = [], [], []
    for key, wanted in results.items():
        where = {f"old_{name}": value for name, value in zip(KEYS[kind], key, strict=True)}
        if wanted is None and isinstance(entry := stored.get(key), PhotoEntry):
            # A saved run is in no history either, and must outlive the undoing of an import.
            has_run = connection.execute(
                sa.select(runs.c.id).where(runs.c.photo == entry.path)
            ).first()
            wanted = replace(entry, split="", done=False) if has_run else None
        if wanted is None:
            gone.append(where)
        elif key not in stored:
            new.append(row_of(wanted))
        elif wanted != stored[key]:
            altered.append(row_of(wanted) | where)
    if kind is PhotoEntry and gone:  # a sketch is in no history, so no edit lists it
        connection.execute(
            sketches.delete().where(sketches.c.photo == sa.bindparam("old_path")), gone
        )
    by_key = [table.c[name] == sa.bindparam(f"old_{name}") for name in KEYS[kind]]
    statements: Any = table.delete().where(*by_key), table.update().where(*by_key), table.insert()
    for statement, rows in zip(statements, (gone, altered, new), strict=True):
        if rows:
            connection.execute(statement, rows)


def _all_inserted(connection: sa.Connection, kind: type, changes: list[Change]) -> bool:
    """An import's many records are mostly all new, and then nothing has to be compared."""
    new = [after for before, after in changes if after and not before]
    if len(new) < len(changes):
        return False
    try:
        with connection.begin_nested():
            statement = str(TABLES[kind].insert().compile(connection))
            for start in range(0, len(new), BATCH):
                connection.exec_driver_sql(statement, rows_of(kind, new[start : start + BATCH]))
    except sa.exc.IntegrityError:
        return False
    return True


def _merged(change: Change, now: Record | None, force: bool) -> Record | None:
    before, after = change
    if before is None or after is None or now is None:
        # An entry that an edit only needed is never taken back, and gives way to a full one.
        bare = isinstance(now, PhotoEntry) and not (now.split or now.done)
        if force or bare or _alike(now, before) or _alike(now, after):
            return after
        raise Conflict(change.record)
    values = {f.name: [getattr(r, f.name) for r in (before, after, now)] for f in fields(now)}
    altered = {name: new for name, (old, new, _) in values.items() if old != new}
    if not force and any(values[name][2] not in values[name][:2] for name in altered):
        raise Conflict(change.record)
    return replace(now, **altered)


def _alike(one: Record | None, other: Record | None) -> bool:
    """What is noted of a photo's file may be refreshed at any time, and is nobody's edit."""
    if isinstance(one, PhotoEntry) and isinstance(other, PhotoEntry):
        return (one.split, one.done) == (other.split, other.done)
    return one == other


def _stored(
    connection: sa.Connection, kind: type, keys: Sequence[tuple[str, ...]]
) -> dict[tuple[str, ...], Record]:
    table, firsts = TABLES[kind], list({key[0] for key in keys})
    records = [
        record_of(kind, tuple(row))
        for start in range(0, len(firsts), BATCH)
        for row in connection.execute(
            table.select().where(table.c[KEYS[kind][0]].in_(firsts[start : start + BATCH]))
        )
    ]
    return {key_of(record): record for record in records}
