"""What the parts of an import's planning share."""

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from epviewer.records.labels import LabelledPhoto, PlaneAnnotation, Shape
from epviewer.records.project import CompleteLabel, LabelBaseline, PhotoEntry
from epviewer.services.baselines import current_timestamp
from epviewer.services.importing.label_mapping import LabelMapping
from epviewer.services.importing.reading import IncomingLabels, IncomingPhoto
from epviewer.services.importing.shape_merging import MergeEffect
from epviewer.store.edits import RecordChange
from epviewer.store.project import Project


@dataclass
class PhotoImportPlan:
    """One photo of the project, as the import leaves it."""

    old_entry: PhotoEntry | None
    entry: PhotoEntry
    shapes: list[Shape]
    plane: PlaneAnnotation | None
    complete_labels: set[str]
    baselines: list[LabelBaseline]
    effects: dict[MergeEffect, Counter[str]] = field(default_factory=dict)  # shapes, by label
    has_new_plane: bool = False

    @property
    def next_position(self) -> int:
        """The position of a shape that goes after all the others."""
        return max((shape.position + 1 for shape in self.shapes), default=0)


@dataclass(frozen=True)
class PlacedPhoto:
    """An incoming photo that has been matched to a photo of the project, old or new."""

    name: str  # in the project now, though the import may change it
    plan: PhotoImportPlan  # shared by all that are matched to the same photo
    incoming: IncomingPhoto
    photo: LabelledPhoto  # in the frame of the project's photo
    shapes: list[Shape]  # as the project would store them


class ImportContext:
    """The project and the source of one import, and the changes and messages planned so far."""

    def __init__(self, project: Project, incoming: IncomingLabels) -> None:
        self.project = project
        self.incoming = incoming
        self.listing = incoming.listing
        # A copy, since the same source is planned twice: for the preview, and in earnest.
        self.messages = copy.deepcopy(incoming.listing.messages)
        self.labels = LabelMapping(project.labels(), incoming.listing, self.messages)
        self.created = current_timestamp()
        self.folder_name = cache(project.relative_name)
        # By the type of record, since the project writes each run of one type at once.
        self.changes_by_type: dict[type, list[RecordChange]] = {
            Shape: [],
            CompleteLabel: [],
            PlaneAnnotation: [],
            LabelBaseline: [],
        }

    def add_changes(self, changes: Iterable[RecordChange]) -> None:
        """Plan changes to records that belong to a photo."""
        for change in changes:
            self.changes_by_type[type(change.record)].append(change)

    def file_name(self, file: Path) -> str:
        """A file's path from the project's folder."""
        folder = self.folder_name(file.parent)
        return file.name if folder == "." else f"{folder}/{file.name}"

    def label_file_name(self, incoming_photo: IncomingPhoto) -> str:
        """The path, from the project's folder, of the file that has a photo's labels."""
        return self.file_name(self.incoming.unpacker.source_path(incoming_photo.parsed.label_file))
