"""Following photos and labels through their changes of name.

A step of the history keeps the names of its time. The project logs every later rename, so that
the step can be brought up to date when it is undone.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from epviewer.records.labels import Label
from epviewer.records.project import PhotoEntry
from epviewer.store import schema

RenameLogEntry = tuple[str, str, str]  # the table, the old name and the new one


class RenameMap:
    """What several renames, one after the other, come to."""

    def __init__(self, renames: Iterable[RenameLogEntry]) -> None:
        renames = list(renames)
        self.photos = _compose_renames(renames, schema.photos.name)
        self.labels = _compose_renames(renames, schema.labels.name)

    def apply(self, record: Any) -> Any:
        """The record with the names of today."""
        photo_field = "path" if isinstance(record, PhotoEntry) else "photo"
        label_field = "name" if isinstance(record, Label) else "label"
        for field, names in ((photo_field, self.photos), (label_field, self.labels)):
            if names and (new_name := names.get(getattr(record, field, ""))):
                record = replace(record, **{field: new_name})
        return record


def last_rename_number(connection: sa.Connection) -> int:
    """The number of the newest entry in the log of renames, or 0 if it is empty."""
    return connection.scalar(sa.select(sa.func.max(schema.renames.c.number))) or 0


def load_renames_since(connection: sa.Connection, number: int) -> RenameMap:
    """The effect of all the renames after the one with this number."""
    log = schema.renames.c
    query = sa.select(log.table_name, log.old, log.new).where(log.number > number)
    return RenameMap(connection.execute(query.order_by(log.number)))


def _compose_renames(renames: list[RenameLogEntry], table: str) -> dict[str, str]:
    """From each old name in a table to its final one.

    Going backwards, a name ends up wherever its new name does.
    """
    final: dict[str, str] = {}
    for table_name, old, new in reversed(renames):
        if table_name == table:
            final[old] = final.get(new, new)
    return final
