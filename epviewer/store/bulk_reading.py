"""Reading the records of many photos with few queries, and without holding the project for long."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from epviewer.records.labels import PlaneAnnotation, Shape
from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.project import CompleteLabel, PhotoEntry, Sketch
from epviewer.store import schema
from epviewer.store.project import PhotoLabels, Project, RecordT
from epviewer.store.writing import in_batches
from epviewer.util.progress import ProgressCallback

ROWS_PER_SCAN = 4000  # in one transaction


class ShapeRow(NamedTuple):
    """A shape as it is stored, with the size of its photo. No record is made of it."""

    id: str
    photo: str
    label: str
    kind: str
    draft: bool
    attributes: str  # JSON
    parts: str  # JSON
    width: int
    height: int
    split: str


def records_among(
    project: Project, record_type: type[RecordT], field: str, values: Sequence[str], **where: Any
) -> list[RecordT]:
    """The records in which a field has any of these values, and other fields equal `where`."""
    table = schema.TABLES[record_type]
    query = table.select().filter_by(**where).order_by(table.c.get("position", table.c[0]))
    rows: list[Any] = []
    with project.database.transaction() as connection:
        for batch in in_batches(list(values)):
            rows += connection.execute(query.where(table.c[field].in_(batch))).all()
    return project.decode_rows(record_type, rows)


def labels_of_photos(
    project: Project, names: Sequence[str], **shapes_where: Any
) -> Iterator[tuple[str, PhotoLabels]]:
    """Each photo's name and labels, with only the shapes whose fields equal `shapes_where`."""

    def by_photo(
        record_type: type[RecordT], batch: list[str], **where: Any
    ) -> dict[str, list[RecordT]]:
        field = "path" if record_type is PhotoEntry else "photo"
        records = defaultdict(list)
        for record in records_among(project, record_type, field, batch, **where):
            records[getattr(record, field)].append(record)
        return records

    for batch in in_batches(list(names)):
        with project.database.transaction():
            entries = by_photo(PhotoEntry, batch)
            shapes = by_photo(Shape, batch, **shapes_where)
            complete = by_photo(CompleteLabel, batch)
            planes = by_photo(PlaneAnnotation, batch)
            sketches = by_photo(Sketch, batch)
        for name in batch:
            photo_labels = PhotoLabels(
                entry=next(iter(entries[name]), None),
                shapes=tuple(shapes[name]),
                complete=frozenset(mark.label for mark in complete[name]),
                plane=next(iter(planes[name]), None),
                sketch=next(iter(sketches[name]), None),
            )
            yield name, photo_labels


def count_records(project: Project, record_type: type[RecordT]) -> int:
    """How many records of a type there are. None of them is read."""
    query = sa.select(sa.func.count()).select_from(schema.TABLES[record_type])
    with project.database.transaction() as connection:
        return connection.scalar(query) or 0


def done_marks(project: Project) -> dict[str, bool]:
    """Whether each photo that has an entry is done, by name."""
    query = sa.select(schema.photos.c.path, schema.photos.c.done)
    with project.database.transaction() as connection:
        return {name: bool(is_done) for name, is_done in connection.execute(query).all()}


def all_summaries(project: Project, draft_threshold: float) -> dict[str, PhotoSummary]:
    """As `Project.photo_summaries`, for a thread: the window can read and write between batches."""
    with project.database.transaction() as connection:
        names = list(connection.scalars(sa.select(schema.photos.c.path).order_by("path")))
    summaries: dict[str, PhotoSummary] = {}
    for batch in in_batches(names):
        summaries |= project.photo_summaries(batch, draft_threshold)
        time.sleep(0)  # or this thread would take the lock again before one that waits for it
    return summaries


def history_step_bytes(project: Project, step_number: int) -> int:
    """How large a step of the history is, compressed. That tells how long undoing it takes."""
    parts = schema.history_parts.c
    query = sa.select(sa.func.sum(sa.func.length(parts.changes))).where(parts.step == step_number)
    with project.database.transaction() as connection:
        return connection.scalar(query) or 0


def scan_shapes(
    project: Project, label: str | None, on_progress: ProgressCallback, sample_size: int = 0
) -> Iterator[list[ShapeRow]]:
    """Batches of one label's shapes, or of all. Others may write between two batches.

    With a label come up to `sample_size` accepted shapes of the others, from all over the project.
    """
    shapes = schema.shapes.c
    photos = schema.photos.c
    row_id = sa.literal_column("shapes.rowid", sa.Integer)
    columns = [shapes[name] if name in shapes else photos[name] for name in ShapeRow._fields]
    query = sa.select(*columns).join_from(schema.shapes, schema.photos)
    with project.database.transaction() as connection:
        last = connection.scalar(sa.select(sa.func.max(row_id)).select_from(schema.shapes)) or 0
    if label is not None:
        is_wanted = shapes.label == label
        if sample_size:
            is_wanted |= ~shapes.draft & (row_id % (last // sample_size + 1) == 0)
        query = query.where(is_wanted)
    for first in range(1, last + 1, ROWS_PER_SCAN):
        on_progress("Reading the shapes", first, last)
        with project.database.transaction() as connection:
            in_range = row_id.between(first, first + ROWS_PER_SCAN - 1)
            rows = connection.execute(query.where(in_range)).all()
        if rows:
            yield list(map(ShapeRow._make, rows))
