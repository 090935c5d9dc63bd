"""Edits: lists of records before and after, which can be inverted. `writing` applies them."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from uuid import uuid4

from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.project import PhotoEntry, Sketch, StoredRecord
from epviewer.util.errors import UserError


class EditConflictError(UserError):
    """Something that the edit changes is no longer as the edit found it."""

    def __init__(self, record: StoredRecord | None) -> None:
        subject = "something that this edit touches"
        if isinstance(record, Shape):
            subject = f"this {record.label}"
        elif isinstance(record, Label):
            subject = f"the label {record.name}"
        elif isinstance(record, PlaneAnnotation):
            subject = "this homography"
        super().__init__(f"Another window or program has changed {subject}")
        self.record = record


class RecordChange(NamedTuple):
    """The addition, alteration or removal of one record."""

    before: StoredRecord | None  # None adds a record
    after: StoredRecord | None  # None removes one

    @property
    def record(self) -> StoredRecord:
        """The record as it was, or else the one that is added."""
        record = self.before or self.after
        assert record is not None
        return record

    def map_records(self, function: Callable[[StoredRecord], StoredRecord]) -> "RecordChange":
        """The same change, with a function applied to both of its records."""
        before = function(self.before) if self.before else None
        after = function(self.after) if self.after else None
        return RecordChange(before, after)


@dataclass(frozen=True)
class Edit:
    """Changes that make one transaction, and one step of the history."""

    title: str
    changes: Sequence[RecordChange]
    # Records that are added first where they are absent, and never taken back.
    prerequisites: tuple[StoredRecord, ...] = ()
    photo: str | None = None  # the one photo that it is about

    def touched_photos(self) -> set[str] | None:
        """The only photos whose labels it changes.

        None if it renames a label, which any photo may have, or changes which photos there are.
        """
        if self.photo is not None:
            return {self.photo}
        photos = set()
        for change in self.changes:
            before, after = change
            if photo := getattr(change.record, "photo", None):
                photos.add(photo)
            elif isinstance(before, PhotoEntry) and getattr(after, "path", None) == before.path:
                photos.add(before.path)
            elif isinstance(change.record, Label):
                if isinstance(before, Label) and getattr(after, "name", before.name) != before.name:
                    return None
            else:
                return None
        return photos

    def inverse(self) -> "Edit":
        """The edit that takes this one back.

        Finishing a shape removes its sketch, which undoing does not bring back.
        """
        changes = tuple(
            RecordChange(before=change.after, after=change.before)
            for change in reversed(self.changes)
            if not isinstance(change.record, Sketch)
        )
        return replace(self, changes=changes)


def assign_to_photo(shapes: Iterable[Shape], photo: str) -> list[Shape]:
    """Copies of shapes with new ids, to be added to a photo after all that it has."""
    first_position = time.time_ns() // 1000  # the clock's microseconds, so later than any other
    return [
        replace(shape, id=uuid4().hex, photo=photo, position=position)
        for position, shape in enumerate(shapes, first_position)
    ]


def additions_of(records: Iterable[StoredRecord]) -> tuple[RecordChange, ...]:
    """The changes that add these records."""
    return tuple(RecordChange(None, record) for record in records)


def removals_of(records: Iterable[StoredRecord]) -> tuple[RecordChange, ...]:
    """The changes that remove these records."""
    return tuple(RecordChange(record, None) for record in records)
