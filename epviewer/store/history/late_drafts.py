"""Drafts that came while a step was undone, to a photo that the step marks as done."""

from dataclasses import replace

import sqlalchemy as sa

from epviewer.records.labels import MODEL_MAKER, PlaneAnnotation, Shape
from epviewer.records.project import Drafting, PhotoEntry, StoredRecord
from epviewer.store.edits import Edit, removals_of
from epviewer.store.schema import TABLES, record_key, row_to_record
from epviewer.store.writing import in_batches


def without_late_drafts(connection: sa.Connection, edit: Edit) -> Edit:
    """The edit, which then also removes a model's drafts from the photos that it makes done.

    Drafting is no step of the history, so a step does not know of these. Their removal becomes a
    part of it, and so they come back if it is reversed once more.
    """
    photos = [
        after.path
        for before, after in edit.changes
        if isinstance(after, PhotoEntry) and after.done
        if not (isinstance(before, PhotoEntry) and before.done)
    ]
    drafts = [draft for names in in_batches(photos) for draft in _model_drafts(connection, names)]
    if not drafts:
        return edit
    settled = {(type(change.record), record_key(change.record)) for change in edit.changes}
    late = [draft for draft in drafts if (type(draft), record_key(draft)) not in settled]
    return replace(edit, changes=[*removals_of(late), *edit.changes])


def _model_drafts(connection: sa.Connection, photos: list[str]) -> list[StoredRecord]:
    """The drafted shapes and planes of those photos that a model has drafted."""
    draftings = TABLES[Drafting].c
    drafted = sa.select(draftings.photo).where(draftings.photo.in_(photos))
    drafts: list[StoredRecord] = []
    for record_type in (Shape, PlaneAnnotation):
        table = TABLES[record_type]
        query = table.select().where(table.c.photo.in_(drafted), table.c.draft)
        if record_type is Shape:
            query = query.where(table.c.maker.startswith(MODEL_MAKER))
        drafts += [row_to_record(record_type, tuple(row)) for row in connection.execute(query)]
    return drafts
