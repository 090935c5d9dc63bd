"""The history of a project's edits, which is kept in the project.

A step holds the changes that it last made. Undoing it makes the opposite changes, which take their
place, so that redoing is the same act as undoing and neither loses anything.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.project import (
    CompleteLabel,
    PhotoEntry,
    PhotoSource,
    SavedRun,
    Sketch,
    StoredRecord,
)
from epviewer.store import schema
from epviewer.store.connections import DamagedProjectError
from epviewer.store.database import Database
from epviewer.store.edits import Edit, EditConflictError, RecordChange
from epviewer.store.history.change_encoding import decode_changes, encode_changes
from epviewer.store.history.late_drafts import without_late_drafts
from epviewer.store.history.renames import last_rename_number, load_renames_since
from epviewer.store.schema import record_key
from epviewer.store.writing import WrittenRows, changes_to_rows, write_edit
from epviewer.util.errors import UserError, cause
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.text import format_count, format_list

# A step is dropped once it is older than both.
RETAINED_HISTORY_STEPS = 10_000
RETAINED_HISTORY_DAYS = 30

# What a summary counts, in its order, with the singular and the plural.
RECORD_NOUNS = {
    Shape: ("shape", "shapes"),
    PlaneAnnotation: ("homography", "homographies"),
    Label: ("label", "labels"),
    PhotoEntry: ("photo", "photos"),
    SavedRun: ("saved run", "saved runs"),
    PhotoSource: ("source of photos", "sources of photos"),
    CompleteLabel: ("mark of completeness", "marks of completeness"),
}

_step_columns = schema.history_steps.c
_part_columns = schema.history_parts.c


@dataclass(frozen=True)
class HistoryStep:
    """One edit in the history, without its changes, which may be many."""

    number: int  # by which the user knows it
    id: str  # by which a window knows it, also before it is saved
    created: str  # ISO 8601, in UTC
    title: str
    summary: str
    photo: str | None  # the one photo that it is about, by its name at the time
    by_window: bool  # or by a command or an import
    undone: bool
    turn: int  # the higher, the later it was last done or undone
    last_rename: int  # its changes use the names as they were after this rename
    part_count: int

    @property
    def local_time(self) -> str:
        """When the edit was made, in this machine's time zone."""
        return f"{datetime.fromisoformat(self.created).astimezone():%Y-%m-%d %H:%M:%S}"

    @property
    def description(self) -> str:
        """The summary, with the photo if it is about one."""
        return f"{self.summary} ({self.photo})" if self.photo else self.summary


class StoredHistory:
    """A project's history steps: listing them, recording new ones, undoing and redoing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def steps(self, after: int = 0) -> list[HistoryStep]:
        """The steps with a number above `after`, the oldest first."""
        return self._select(
            schema.history_steps.select().where(_step_columns.number > after).order_by("number")
        )

    def latest(self, count: int, **where: Any) -> list[HistoryStep]:
        """The steps that were last done or undone, the latest first. `where` filters by field."""
        query = schema.history_steps.select().filter_by(**where).order_by(_step_columns.turn.desc())
        return self._select(query.limit(count))

    def find(self, **where: Any) -> HistoryStep | None:
        """The latest step whose fields have these values."""
        steps = self.latest(1, **where)
        return steps[0] if steps else None

    def last_number(self) -> int:
        """The newest step's number, or 0 if there is none."""
        return self._highest(_step_columns.number)

    def latest_change(self) -> tuple[int, int]:
        """A value that differs after any step is done or undone, and after any photo's move."""
        with self._database.transaction() as connection:
            return self._highest(_step_columns.turn), last_rename_number(connection)

    def record_edit(
        self, edit: Edit, written: Sequence[WrittenRows], step_id: str, by_window: bool
    ) -> None:
        """Add what an edit has just written as a step, unless there is nothing to take back."""
        if not any(batch.record_type in RECORD_NOUNS for batch in written):
            return
        with self._database.transaction(writing=True) as connection:
            step = HistoryStep(
                number=self.last_number() + 1,
                id=step_id,
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                title=edit.title.encode(errors="replace").decode(),  # it may quote a file's name
                summary=_summarise(written),
                photo=edit.photo,
                by_window=by_window,
                undone=False,
                turn=self._highest(_step_columns.turn) + 1,
                last_rename=0,
                part_count=0,
            )
            connection.execute(schema.history_steps.insert(), asdict(step))
            _store_changes(connection, step, written)
            _drop_old_steps(connection, step.number)

    def import_step(self, step: HistoryStep, changes: Sequence[RecordChange]) -> None:
        """Take over a step of another project. Its changes use the names of today."""
        with self._database.transaction(writing=True) as connection:
            connection.execute(schema.history_steps.insert(), asdict(step))
            _store_changes(connection, step, changes_to_rows(changes))

    def load_edit(self, step: HistoryStep) -> Edit:
        """The changes that the step last made, with the names that photos and labels have now."""
        query = (
            sa.select(_part_columns.changes)
            .where(_part_columns.step == step.number)
            .order_by("position")
        )
        with self._database.transaction() as connection:
            rename_map = load_renames_since(connection, step.last_rename)
            parts = connection.scalars(query).all()
        try:
            if len(parts) != step.part_count:
                raise ValueError("a part of it is missing")
            changes = [change for part in parts for change in decode_changes(part)]
        except ValueError as error:
            reason = f"step {step.number} of the history is damaged: {cause(error)}"
            raise DamagedProjectError(self._database.path, reason) from error
        if rename_map.photos or rename_map.labels:
            changes = [change.map_records(rename_map.apply) for change in changes]
        photo = rename_map.photos.get(step.photo, step.photo) if step.photo else None
        return Edit(step.title, changes, photo=photo)

    def set_undone(self, step_id: str, undone: bool, force: bool = False) -> Edit | None:
        """Undo or redo a step, and return the edit that did it: none if there was nothing to do.

        Raises EditConflictError, unless forced, if that would overwrite a later change.
        """
        with self._database.transaction(writing=True) as connection, gc_paused():
            step = self.find(id=step_id)
            if step is None or step.undone == undone:
                return None
            edit = without_late_drafts(connection, self.load_edit(step).inverse())
            written = write_edit(connection, edit, force, reversing=True)
            _store_changes(connection, step, written)
            turn = self._highest(_step_columns.turn) + 1
            _update_step(connection, step, undone=undone, turn=turn)
            self._database.note_changes(len(edit.changes))
        return edit

    def toggle_undone(self, step: HistoryStep) -> Edit | None:
        """Undo any step, or redo one that is undone. Refuses to overwrite a later change."""
        try:
            return self.set_undone(step.id, not step.undone)
        except EditConflictError as conflict:
            verb = "redone" if step.undone else "undone"
            refusal = f"step {step.number} ({step.title}) cannot be {verb}"
            reason = self._explain_conflict(step, conflict.record)
            raise UserError(f"{self._database.path}: {refusal}: {reason}") from conflict

    def rewrite_records(self, rewrite: Callable[[StoredRecord], StoredRecord]) -> None:
        """Make a change to the records in every step, as it was made to the project's own."""
        with self._database.transaction(writing=True) as connection:
            for step in self.steps():
                old = self.load_edit(step).changes
                new = [change.map_records(rewrite) for change in old]
                if new != old:
                    _store_changes(connection, step, changes_to_rows(new))

    def _explain_conflict(self, step: HistoryStep, record: StoredRecord | None) -> str:
        """Why a step cannot be undone or redone, with the later step that is in the way."""
        if record is None:
            return "a photo or a label that it needs has been removed or renamed since"
        reason = f"{describe_record(record)} has been changed since"
        query = schema.history_steps.select().where(_step_columns.turn > step.turn)
        for later in self._select(query.order_by(_step_columns.turn.desc())):
            if _touches(self.load_edit(later), record):
                verb = "redo" if later.undone else "undo"
                return f"{reason}; {verb} step {later.number} ({later.title}) first"
        return reason

    def _select(self, query: sa.Select[Any]) -> list[HistoryStep]:
        with self._database.transaction() as connection:
            return [HistoryStep(**row) for row in connection.execute(query).mappings()]

    def _highest(self, column: sa.ColumnElement[int]) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(sa.select(sa.func.max(column))) or 0


def describe_record(record: StoredRecord) -> str:
    """A record, in the user's words."""
    if isinstance(record, Shape):
        return f"a {record.label} on {record.photo}"
    if isinstance(record, Label):
        return f"the label {record.name}"
    if isinstance(record, PhotoEntry | PhotoSource):
        return record.path
    return f"the {RECORD_NOUNS[type(record)][0]} of {record.photo}"


def _touches(edit: Edit, record: StoredRecord) -> bool:
    """Whether an edit adds, alters or removes some version of a record."""
    key = record_key(record)
    for change in edit.changes:
        for version in change:
            if version and type(version) is type(record) and record_key(version) == key:
                return True
    return False


def _store_changes(
    connection: sa.Connection, step: HistoryStep, written: Sequence[WrittenRows]
) -> None:
    connection.execute(schema.history_parts.delete().where(_part_columns.step == step.number))
    count = 0
    for part in encode_changes([batch for batch in written if batch.record_type is not Sketch]):
        row = {"step": step.number, "position": count, "changes": part}
        connection.execute(schema.history_parts.insert(), row)
        count += 1
    _update_step(connection, step, part_count=count, last_rename=last_rename_number(connection))


def _update_step(connection: sa.Connection, step: HistoryStep, **values: Any) -> None:
    connection.execute(
        schema.history_steps.update().where(_step_columns.number == step.number), values
    )


def _drop_old_steps(connection: sa.Connection, newest: int) -> None:
    if newest <= RETAINED_HISTORY_STEPS:
        return
    cutoff_time = datetime.now(UTC) - timedelta(days=RETAINED_HISTORY_DAYS)
    cutoff = cutoff_time.isoformat(timespec="seconds")
    oldest = sa.select(_step_columns.number, _step_columns.created).order_by("number").limit(1)
    while True:
        number, created = connection.execute(oldest).one()
        if number > newest - RETAINED_HISTORY_STEPS or created >= cutoff:
            return
        connection.execute(schema.history_parts.delete().where(_part_columns.step == number))
        connection.execute(schema.history_steps.delete().where(_step_columns.number == number))


def _summarise(written: Sequence[WrittenRows]) -> str:
    """A step's summary, such as "added 3 shapes and 1 label; changed 2 photos"."""
    counts = Counter[tuple[str, type]]()
    for batch in written:
        counts[batch.verb, batch.record_type] += len(batch)
    record_types = [record_type for record_type in RECORD_NOUNS if record_type is not CompleteLabel]
    # Marks of completeness go without saying, unless they are all that changed.
    if not any(record_type in record_types for _, record_type in counts):
        record_types = [CompleteLabel]
    clauses = []
    for verb in ("added", "changed", "removed"):
        phrases = [
            format_count(counts[verb, record_type], *RECORD_NOUNS[record_type])
            for record_type in record_types
            if counts[verb, record_type]
        ]
        if phrases:
            clauses.append(f"{verb} {format_list(phrases)}")
    return "; ".join(clauses)
