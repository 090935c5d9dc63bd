"""A project whose file does not exist yet."""

import threading
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from epviewer.records.labels import Label
from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.project import PhotoSource
from epviewer.store.database import Database
from epviewer.store.edits import Edit
from epviewer.store.project import FileStamp, PhotoLabels, Project, RecordT


class NewProject(Project):
    """Holds only its sources and its labels, and answers from those without any SQL.

    Whatever else is asked of it makes its database, in memory. From then on it is as any project.
    """

    def __init__(self, path: Path, initial_records: Sequence[PhotoSource | Label]) -> None:
        """Each type's `initial_records` are read back in the order in which they are given."""
        self.path = path
        self.folder = str(path.resolve().parent)
        self._initial_records = tuple(initial_records)
        self._has_database = False
        self._lock = threading.Lock()

    @property
    def database(self) -> Database:
        with self._lock:
            if not self._has_database:
                self._database = Database.empty_in_memory(self.path)
                beginning = Edit("Begin", changes=(), prerequisites=self._initial_records)
                Project(self._database).apply(beginning)
                self._has_database = True
        return self._database

    def reading(self) -> AbstractContextManager[object]:
        return super().reading() if self._has_database else nullcontext()

    def records(self, record_type: type[RecordT], **where: Any) -> list[RecordT]:
        if self._has_database:
            return super().records(record_type, **where)
        return [
            record
            for record in self._initial_records
            if isinstance(record, record_type)
            and all(getattr(record, field) == value for field, value in where.items())
        ]

    def photo_labels(self, photo: str) -> PhotoLabels:
        return super().photo_labels(photo) if self._has_database else PhotoLabels()

    def photo_summaries(
        self, photos: Collection[str] | None = None, draft_threshold: float = 0
    ) -> dict[str, PhotoSummary]:
        return super().photo_summaries(photos, draft_threshold) if self._has_database else {}

    def file_stamps(self) -> dict[str, FileStamp]:
        return super().file_stamps() if self._has_database else {}

    def close(self) -> None:
        if self._has_database:
            super().close()
