"""The tables. Each holds one kind of record, with a column for each of its fields.

Records refer to one another by name, and a rename cascades. Nothing cascades on deletion, so no
edit can remove more than it lists.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from epviewer.records.labels import Label, PlaneAnnotation, Shape, ShapeKind
from epviewer.records.project import (
    CompleteLabel,
    LabelBaseline,
    PhotoEntry,
    PhotoSource,
    SavedRun,
    Sketch,
)

StoredRecord = (
    PhotoSource
    | PhotoEntry
    | Label
    | CompleteLabel
    | Shape
    | PlaneAnnotation
    | Sketch
    | SavedRun
    | LabelBaseline
)

TableRow = tuple[Any, ...]  # a record's values, in the order of its table's columns

metadata = sa.MetaData()


def _column(name: str, kind: Any = sa.Text, *rest: Any, **options: Any) -> sa.Column[Any]:
    options.setdefault("nullable", False)
    return sa.Column(name, kind, *rest, **options)


def _json(name: str) -> sa.Column[Any]:
    return _column(name, info={"json": True})


def _photo(**options: Any) -> sa.Column[Any]:
    return _column("photo", sa.Text, sa.ForeignKey("photos.path", onupdate="CASCADE"), **options)


def _label(**options: Any) -> sa.Column[Any]:
    return _column("label", sa.Text, sa.ForeignKey("labels.name", onupdate="CASCADE"), **options)


sources = sa.Table("sources", metadata, _column("path", primary_key=True))
photos = sa.Table(
    "photos",
    metadata,
    _column("path", primary_key=True),
    *(_column(name, sa.Integer) for name in ("width", "height", "orientation")),
    _column("hash", nullable=True),
    *(_column(name, sa.Integer, nullable=True) for name in ("byte_count", "modified")),
    _column("focal", sa.Float, nullable=True),
    _column("split"),
    _column("done", sa.Boolean),
    _json("attributes"),
)
labels = sa.Table(
    "labels",
    metadata,
    _column("name", primary_key=True),
    _column("colour"),
    _json("synonyms"),
    _column("position", sa.Integer),
    _json("attributes"),
)
complete = sa.Table("complete", metadata, _photo(primary_key=True), _label(primary_key=True))
shapes = sa.Table(
    "shapes",
    metadata,
    _column("id", primary_key=True),
    _photo(),
    _label(),
    _column("position", sa.Integer),
    _column("kind"),
    _column("maker"),
    *(_column(name, sa.Boolean) for name in ("draft", "locked", "hidden")),
    *map(_json, ("attributes", "parts", "original")),
    sa.Index("shapes_by_photo", "photo", "label", "draft"),
)
planes = sa.Table(
    "planes",
    metadata,
    _photo(primary_key=True),
    *map(_json, ("corners", "span")),
    *(_column(name, sa.Boolean) for name in ("is_table", "round", "for_pursuit")),
    *(
        _column(name, sa.Float, nullable=True)
        for name in ("length", "width", "span_length", "plate_diameter")
    ),
)
sketches = sa.Table(
    "sketches",
    metadata,
    _photo(primary_key=True),
    *map(_column, ("kind", "label")),
    _json("points"),
)
runs = sa.Table(
    "runs",
    metadata,
    _column("id", primary_key=True),
    _photo(index=True),
    *map(_column, ("created", "model")),
    *map(_json, ("settings", "categories")),
    _column("steps", sa.LargeBinary),
)
baselines = sa.Table(
    "baselines",
    metadata,
    _photo(primary_key=True),
    _column("id", primary_key=True),
    _column("origin"),
    _column("exported", sa.Boolean),
    _json("places"),
    _column("created"),
    _column("done", sa.Boolean),
    _column("shapes"),
    _column("width", sa.Integer),
    _column("height", sa.Integer),
    _json("copies"),
)

# The history. `HistoryStep` says what the columns of a step mean.
history_steps = sa.Table(
    "steps",
    metadata,
    _column("number", sa.Integer, primary_key=True),
    _column("id", index=True),
    _column("created"),
    _column("title"),
    _column("summary"),
    _column("photo", nullable=True),
    _column("by_window", sa.Boolean),
    _column("undone", sa.Boolean),
    _column("turn", sa.Integer, index=True),
    _column("last_rename", sa.Integer),
    _column("part_count", sa.Integer),
)
history_parts = sa.Table(
    "step_parts",
    metadata,
    _column("step", sa.Integer, sa.ForeignKey("steps.number"), primary_key=True),
    _column("position", sa.Integer, primary_key=True),
    _column("changes", sa.LargeBinary),
)
renames = sa.Table(
    "renames",
    metadata,
    _column("number", sa.Integer, primary_key=True),
    _column("table_name"),
    _column("old"),
    _column("new"),
)
# One random row, which tells this project's backups from those of an earlier one of its name.
identity = sa.Table("identity", metadata, _column("id", primary_key=True))

# Those that others refer to come first.
TABLES: dict[type, sa.Table] = {
    PhotoSource: sources,
    PhotoEntry: photos,
    Label: labels,
    CompleteLabel: complete,
    Shape: shapes,
    PlaneAnnotation: planes,
    Sketch: sketches,
    SavedRun: runs,
    LabelBaseline: baselines,
}
KEY_COLUMNS = {
    kind: [column.name for column in table.primary_key] for kind, table in TABLES.items()
}
_IS_JSON = {kind: {c.name: "json" in c.info for c in table.c} for kind, table in TABLES.items()}


def record_key(record: StoredRecord) -> tuple[str, ...]:
    return tuple(getattr(record, name) for name in KEY_COLUMNS[type(record)])


def records_to_rows(kind: type, records: Sequence[StoredRecord]) -> list[tuple[Any, ...]]:
    """In the order of the table's columns. A column at a time is much quicker."""
    columns = []
    for name, is_json in _IS_JSON[kind].items():
        values = map(attrgetter(name), records)
        write = _numbers_text if name in ("parts", "original") else _text
        columns.append(map(write, values) if is_json else values)
    return list(zip(*columns, strict=True))


def record_to_columns(record: StoredRecord) -> dict[str, Any]:
    return dict(
        zip(_IS_JSON[type(record)], records_to_rows(type(record), [record])[0], strict=True)
    )


def row_to_record(kind: type, row: tuple[Any, ...]) -> Any:
    if kind is Shape:
        return _shape_of(row)
    return _label_of(row) if kind is Label else _decoded(kind, row)


@lru_cache(20_000)
def _label_of(row: TableRow) -> Any:
    """The window reads every label again after each edit."""
    return _decoded(Label, row)


@lru_cache(10_000)
def _shape_of(row: tuple[Any, ...]) -> Any:
    """An unchanged shape comes back as the same object, with its geometry already worked out."""
    shape_id, photo, label, position, kind, maker, draft, locked, hidden, *texts = row
    attributes = json.loads(texts[0]) if texts[0] != "{}" else {}
    original = from_json(texts[2])
    parts = tuple([tuple(map(tuple, part)) for part in from_json(texts[1])])
    facts = attributes, maker, draft, locked, hidden, original, shape_id, photo, position
    return Shape(label, ShapeKind(kind), parts, *facts)


def _numbers_text(value: object) -> str:
    """Five times as quick as the standard library."""
    return to_json(value).decode()


def _text(value: object) -> str:
    return "{}" if value == {} else json.dumps(value)


def _decoded(kind: type, row: tuple[Any, ...]) -> Any:
    values = {
        name: _tupled(json.loads(value)) if is_json else value
        for (name, is_json), value in zip(_IS_JSON[kind].items(), row, strict=True)
    }
    if "kind" in values:
        values["kind"] = ShapeKind(values["kind"])
    return kind(**values)


def _tupled(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return tuple(map(_tupled, value) if value and isinstance(value[0], list) else value)
