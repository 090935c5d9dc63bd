"""The project's tables, and the conversion between their rows and records.

Each table holds one type of record, with a column for each of its fields. Records refer to one
another by name, and a rename cascades. Nothing cascades on deletion, so no edit can remove more
than it lists.

A column that a later format has added comes last, and has a `default`, which older rows take.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pydantic_core
import sqlalchemy as sa

from epviewer.records.labels import Label, PlaneAnnotation, Points, Shape, ShapeKind
from epviewer.records.project import (
    CompleteLabel,
    Drafting,
    LabelBaseline,
    PhotoEntry,
    PhotoSource,
    RejectedDraft,
    SavedRun,
    Sketch,
    StoredRecord,
)

RecordKey = tuple[str, ...]  # a record's values in its table's primary key
TableRow = tuple[Any, ...]  # a record's stored values, in the order of its table's columns

MAX_CACHED_RECORDS = 20_000


@dataclass(frozen=True)
class _Codec:
    """How a field's value becomes the text in its column, and comes back."""

    encode: Callable[[Any], str]
    decode: Callable[[str], Any]


def _as_tuples(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_as_tuples(item) for item in value)
    return value


def _decode_json(text: str) -> Any:
    if text == "{}":  # as most shapes' attributes are
        return {}
    return _as_tuples(json.loads(text))


def _encode_geometry(value: object) -> str:
    return pydantic_core.to_json(value).decode()


def _decode_parts(text: str) -> tuple[Points, ...]:
    return tuple(tuple(map(tuple, part)) for part in pydantic_core.from_json(text))


# The standard library can hold any text, even a file's name that is not UTF-8.
_JSON = _Codec(json.dumps, _decode_json)
# Geometry is the bulk of a project, and pydantic writes numbers five times as fast.
_GEOMETRY = _Codec(_encode_geometry, pydantic_core.from_json)
_PARTS = _Codec(_encode_geometry, _decode_parts)
_SHAPE_KIND = _Codec(str, ShapeKind)

metadata = sa.MetaData()


def _column(
    name: str, sql_type: Any = sa.Text, *constraints: Any, nullable: bool = False, **options: Any
) -> sa.Column[Any]:
    return sa.Column(name, sql_type, *constraints, nullable=nullable, **options)


def _encoded_column(name: str, codec: _Codec, **options: Any) -> sa.Column[Any]:
    return _column(name, info={"codec": codec}, **options)


def _photo_column(**options: Any) -> sa.Column[Any]:
    return _column("photo", sa.Text, sa.ForeignKey("photos.path", onupdate="CASCADE"), **options)


def _label_column(**options: Any) -> sa.Column[Any]:
    return _column("label", sa.Text, sa.ForeignKey("labels.name", onupdate="CASCADE"), **options)


# The conditions of the partial indexes. SQLite uses one only for a query that repeats its own.
IS_DRAFT = sa.text("draft = 1")
IS_ACCEPTED_BOX = sa.text("kind = 'box' AND draft = 0")

sources = sa.Table("sources", metadata, _column("path", primary_key=True))
photos = sa.Table(
    "photos",
    metadata,
    _column("path", primary_key=True),
    _column("width", sa.Integer),
    _column("height", sa.Integer),
    _column("orientation", sa.Integer),
    _column("hash", nullable=True),
    _column("byte_count", sa.Integer, nullable=True),
    _column("modified", sa.Integer, nullable=True),
    _column("focal", sa.Float, nullable=True),
    _column("split"),
    _column("done", sa.Boolean),
    _encoded_column("attributes", _JSON),
)
labels = sa.Table(
    "labels",
    metadata,
    _column("name", primary_key=True),
    _column("colour"),
    _encoded_column("synonyms", _JSON),
    _column("position", sa.Integer),
    _encoded_column("attributes", _JSON),
)
complete = sa.Table(
    "complete", metadata, _photo_column(primary_key=True), _label_column(primary_key=True)
)
shapes = sa.Table(
    "shapes",
    metadata,
    _column("id", primary_key=True),
    _photo_column(),
    _label_column(),
    _column("position", sa.Integer),
    _encoded_column("kind", _SHAPE_KIND),
    _column("maker"),
    _column("draft", sa.Boolean),
    _column("locked", sa.Boolean),
    _column("hidden", sa.Boolean),
    _encoded_column("attributes", _JSON),
    _encoded_column("parts", _PARTS),
    _encoded_column("original", _GEOMETRY),
    sa.Index("shapes_by_photo", "photo", "label", "draft"),
    sa.Index("drafts_by_photo", "photo", "draft", "attributes", sqlite_where=IS_DRAFT),
    sa.Index("boxes_by_photo", "photo", "draft", "kind", sqlite_where=IS_ACCEPTED_BOX),
)
planes = sa.Table(
    "planes",
    metadata,
    _photo_column(primary_key=True),
    _encoded_column("corners", _JSON),
    _encoded_column("span", _JSON),
    _column("is_table", sa.Boolean),
    _column("round", sa.Boolean),
    _column("for_pursuit", sa.Boolean),
    _column("length", sa.Float, nullable=True),
    _column("width", sa.Float, nullable=True),
    _column("span_length", sa.Float, nullable=True),
    _column("plate_diameter", sa.Float, nullable=True),
    _column("diameter", sa.Float, nullable=True),
    _encoded_column("edges", _JSON, default="[]"),
    _column("draft", sa.Boolean, default=False),
    _column("unsure", sa.Boolean, default=False),
    _column("copied", sa.Boolean, default=False),
    _column("scale_error", sa.Float, nullable=True),
    _encoded_column("lines", _JSON, default="[]"),
)
# What was last worked out from each plane. It is a cache: no history or copy has it.
plane_fits = sa.Table(
    "plane_fits",
    metadata,
    _column(
        "photo",
        sa.Text,
        sa.ForeignKey("planes.photo", onupdate="CASCADE", ondelete="CASCADE"),
        primary_key=True,
    ),
    _column("state"),
    _column("fit"),
)
sketches = sa.Table(
    "sketches",
    metadata,
    _photo_column(primary_key=True),
    _encoded_column("kind", _SHAPE_KIND),
    _column("label"),
    _encoded_column("points", _JSON),
)
runs = sa.Table(
    "runs",
    metadata,
    _column("id", primary_key=True),
    _photo_column(index=True),
    _column("created"),
    _column("model"),
    _encoded_column("settings", _JSON),
    _encoded_column("categories", _JSON),
    _column("steps", sa.LargeBinary),
)
baselines = sa.Table(
    "baselines",
    metadata,
    _photo_column(primary_key=True),
    _column("id", primary_key=True),
    _column("origin"),
    _column("exported", sa.Boolean),
    _encoded_column("places", _JSON),
    _column("created"),
    _column("done", sa.Boolean),
    _column("shapes"),
    _column("width", sa.Integer),
    _column("height", sa.Integer),
    _encoded_column("copies", _JSON),
)
draftings = sa.Table(
    "draftings",
    metadata,
    _photo_column(primary_key=True),
    _column("model"),
    _column("min_score", sa.Float),
    _column("number", sa.Integer, index=True),
)
rejections = sa.Table(
    "rejections",
    metadata,
    _photo_column(primary_key=True),
    _column("id", primary_key=True),
    _column("label"),
    _encoded_column("box", _JSON),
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

# The table of each type of record. Those that others refer to come first.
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
    Drafting: draftings,
    RejectedDraft: rejections,
}
KEY_COLUMNS = {
    record_type: [column.name for column in table.primary_key]
    for record_type, table in TABLES.items()
}
_COLUMNS = {record_type: table.c.keys() for record_type, table in TABLES.items()}
_CODECS: dict[type, dict[str, _Codec]] = {
    record_type: {column.name: column.info["codec"] for column in table.c if column.info}
    for record_type, table in TABLES.items()
}


def record_key(record: StoredRecord) -> RecordKey:
    """What tells a record from the others of its type."""
    return tuple(getattr(record, name) for name in KEY_COLUMNS[type(record)])


def record_to_columns(record: StoredRecord) -> dict[str, Any]:
    """A record's stored values by the names of its table's columns, in their order."""
    columns = {name: getattr(record, name) for name in _COLUMNS[type(record)]}
    for name, codec in _CODECS[type(record)].items():
        columns[name] = codec.encode(columns[name])
    return columns


def value_in_older_rows(column: sa.Column[Any]) -> Any:
    """What stands for a column in a row that an earlier format wrote without it."""
    if isinstance(column.default, sa.ColumnDefault):
        return column.default.arg
    if column.nullable:
        return None
    raise ValueError(f"{column.name} is missing")


def row_to_record(record_type: type, row: TableRow) -> Any:
    """The record that a row holds. Raises ValueError or TypeError if the row is damaged."""
    # The window reads these again after each edit. An unchanged shape then comes back as the same
    # object, with its geometry already worked out.
    if record_type in (Shape, Label):
        return _decode_row_cached(record_type, row)
    return _decode_row(record_type, row)


def _decode_row(record_type: type, row: TableRow) -> Any:
    fields = dict(zip(_COLUMNS[record_type], row, strict=True))
    for name, codec in _CODECS[record_type].items():
        fields[name] = codec.decode(fields[name])
    return record_type(**fields)


_decode_row_cached = lru_cache(MAX_CACHED_RECORDS)(_decode_row)
