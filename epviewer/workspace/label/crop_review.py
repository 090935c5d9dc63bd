"""All the shapes of one label, in an order that brings mistakes to the front, to mend in bulk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.photos.listing import sort_naturally
from epviewer.records.labels import Shape
from epviewer.records.project import PhotoEntry
from epviewer.store.bulk_reading import records_among
from epviewer.store.edits import RecordChange
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count
from epviewer.workspace.project.bulk_editor import BulkEdit, BulkEditor, BulkOutcome, BulkPlan
from epviewer.workspace.project.bulk_reader import BulkReader
from epviewer.workspace.project.editor import ProjectEditor

SHAPES_PER_FETCH = 60


class CropSource(StrEnum):
    """Which of a label's shapes are shown."""

    BOTH = "Accepted and drafts"
    ACCEPTED = "Accepted"
    DRAFTS = "Drafts"


class CropOrder(StrEnum):
    """The order of the grid."""

    ODDEST = "Oddest first"
    LOWEST_SCORE = "Lowest score first"
    HIGHEST_SCORE = "Highest score first"
    SMALLEST = "Smallest first"
    LARGEST = "Largest first"
    PHOTO = "By photo"


@dataclass(frozen=True)
class CropQuery:
    """What the grid shows."""

    label: str
    source: CropSource = CropSource.BOTH
    order: CropOrder = CropOrder.ODDEST
    split: str | None = None  # None for all
    draft_threshold: float = 0

    def read(self, project: Project, on_progress: ProgressCallback) -> list[str]:
        """The ids of the shapes, in order."""
        # Only now, since the window starts without the libraries that it needs.
        from epviewer.services.shape_table import MAX_REFERENCES, measure_oddness, read_shape_table

        sample_size = MAX_REFERENCES if self.order is CropOrder.ODDEST else 0
        table = read_shape_table(project, self.label, on_progress, sample_size)
        is_own = table.labels == self.label
        own = table.select(is_own & table.is_shown(self.draft_threshold))
        ranks: Floats
        match self.order:
            case CropOrder.ODDEST:
                ranks = -measure_oddness(own.features, table.features[~is_own])
            case CropOrder.LOWEST_SCORE:
                ranks = own.scores  # those with none come last
            case CropOrder.HIGHEST_SCORE:
                ranks = -own.scores
            case CropOrder.SMALLEST:
                ranks = own.areas
            case CropOrder.LARGEST:
                ranks = -own.areas
            case CropOrder.PHOTO:
                rows = {name: row for row, name in enumerate(sort_naturally(set(own.photos)))}
                ranks = np.array([rows[name] for name in own.photos], float)
        own = own.select(np.argsort(ranks, kind="stable"))
        if self.source is not CropSource.BOTH:
            own = own.select(own.is_draft == (self.source is CropSource.DRAFTS))
        if self.split is not None:
            own = own.select(own.splits == self.split)
        return list(own.ids)


@dataclass(frozen=True)
class ShapesEdit(BulkEdit):
    """Accepts shapes of any photos, with another label if one is given, or deletes them."""

    ids: Sequence[str]
    label: str  # a shape that no longer has it is left alone
    new_label: str | None  # None deletes

    @property
    def size(self) -> int:
        return len(self.ids)

    def plan(self, project: Project) -> BulkPlan:
        shapes = records_among(project, Shape, "id", self.ids)
        shapes = [shape for shape in shapes if shape.label == self.label]
        changes = []
        for shape in shapes:
            after = replace(shape, label=self.new_label, draft=False) if self.new_label else None
            if after != shape and not shape.locked:
                changes.append(RecordChange(shape, after))
        count = format_count(len(changes), "draft" if self.new_label == self.label else "shape")
        if self.new_label is None:
            title, message = f"Delete {count}", f"Deleted {count}"
        elif self.new_label == self.label:
            title, message = f"Accept {count}", f"Accepted {count}"
        else:
            what = f"{count} from {self.label} to {self.new_label}"
            title, message = f"Relabel {what}", f"Relabelled {what}"
        if locked_count := sum(shape.locked for shape in shapes):
            message += f"; {format_count(locked_count, 'is', 'are')} locked"
        return BulkPlan(title, changes, BulkOutcome(message))


@dataclass(frozen=True)
class ReviewedShape:
    """One cell of the grid."""

    shape: Shape
    frame: Frame  # of its photo


class CropReview:
    """The shapes of the grid. Their order is fixed when they are read, so that none jumps about."""

    def __init__(self, editor: ProjectEditor, bulk_editor: BulkEditor) -> None:
        self._editor = editor
        self._bulk_editor = bulk_editor
        self.reader = BulkReader(editor)
        self.query: CropQuery | None = None  # None while the grid is closed
        self.ids: list[str] = []  # a new list whenever it changes
        self.shown_query: CropQuery | None = None  # that of `ids`
        self._read_version: int | None = None  # of the photo index, when `ids` were read
        self._shapes: dict[str, ReviewedShape | None] = {}
        self._shapes_version: int | None = None
        self._awaits_edit = False

    @property
    def is_busy(self) -> bool:
        """Whether the shapes are being read or edited."""
        return bool(self.reader.jobs.pending or self._awaits_edit)

    def show(self, query: CropQuery) -> None:
        """Read the shapes in the background, unless they are shown and nothing has changed."""
        editor = self._editor
        query = replace(query, draft_threshold=editor.draft_threshold)
        if query.label not in [label.name for label in editor.labels]:  # it was renamed or merged
            query = replace(query, label=editor.current_label or "")
        if query == self.query and self._read_version == editor.photo_index.version:
            return
        if query != self.shown_query:
            self.ids = []
        self.query = query
        self._read_version = editor.photo_index.version
        self.reader.read(query, partial(self._on_read, query))
        editor.notify_changed()

    def refresh(self) -> None:
        """Read the shapes again if the project has changed, after any edit that is under way."""
        if self._bulk_editor.jobs.pending:
            self._awaits_edit = True
        elif self.query:
            self.show(self.query)

    def close(self) -> None:
        self.reader.stop()
        self.query = None
        self.shown_query = None
        self.ids = []
        self._shapes.clear()
        self._awaits_edit = False

    def sync(self) -> None:
        """Show what a large edit has done, once it has ended."""
        if self._awaits_edit and not (self._bulk_editor.jobs.pending or self._editor.jobs.pending):
            self._awaits_edit = False
            self.refresh()

    def shape_at(self, index: int) -> ReviewedShape | None:
        """A cell's shape as it is now. None if it has been deleted since the shapes were read."""
        if self._shapes_version != self._editor.photo_index.version:
            self._shapes_version = self._editor.photo_index.version
            self._shapes.clear()
        if index >= len(self.ids):
            return None
        if self.ids[index] not in self._shapes:
            self._fetch(self.ids[index : index + SHAPES_PER_FETCH])
        return self._shapes[self.ids[index]]

    def relabel(self, indices: Sequence[int], label: str) -> None:
        """Give these cells' shapes a label, which accepts the drafts among them."""
        self._edit(indices, label)

    def accept(self, indices: Sequence[int]) -> None:
        if self.query:
            self._edit(indices, self.query.label)

    def delete(self, indices: Sequence[int]) -> None:
        self._edit(indices, new_label=None)

    def go_to_shape(self, index: int) -> bool:
        """Go to a cell's photo, and zoom to its shape. Returns whether that still exists."""
        editor = self._editor
        reviewed = self.shape_at(index)
        if reviewed is None:
            return False
        editor.hidden_labels -= {reviewed.shape.label}
        editor.go_to_photo(reviewed.shape.photo)
        editor.look_at(reviewed.shape.extent)
        editor.select([reviewed.shape.id])
        return True

    def _edit(self, indices: Sequence[int], new_label: str | None) -> None:
        if not (self.query and indices):
            return
        ids = [self.ids[index] for index in indices]
        was_up_to_date = self._read_version == self._editor.photo_index.version
        if not self._bulk_editor.start(ShapesEdit(ids, self.query.label, new_label)):
            return
        if self._bulk_editor.jobs.pending:
            self._awaits_edit = True
        else:
            self._fetch(ids)
            gone = {shape_id for shape_id in ids if not self._belongs(self._shapes[shape_id])}
            self.ids = [shape_id for shape_id in self.ids if shape_id not in gone]
            if self.reader.jobs.pending:  # what it reads may be from before this edit
                self.refresh()
            elif was_up_to_date:
                self._read_version = self._editor.photo_index.version
        self._editor.notify_changed()

    def _belongs(self, reviewed: ReviewedShape | None) -> bool:
        if not (self.query and reviewed and reviewed.shape.label == self.query.label):
            return False
        return reviewed.shape.draft or self.query.source is not CropSource.DRAFTS

    def _on_read(self, query: CropQuery, ids: list[str]) -> None:
        self.ids = ids
        self.shown_query = query
        self._editor.notify_changed()

    def _fetch(self, ids: Sequence[str]) -> None:
        self._shapes |= dict.fromkeys(ids)
        project = self._editor.project
        try:
            with project.database.transaction():
                shapes = records_among(project, Shape, "id", ids)
                names = list({shape.photo for shape in shapes})
                entries = records_among(project, PhotoEntry, "path", names)
        except UserError as error:  # not shown at once, since the grid may be painting
            self._editor.post(partial(self._editor.show_error, error))
            return
        frames = {entry.path: entry.frame for entry in entries}
        self._shapes |= {shape.id: ReviewedShape(shape, frames[shape.photo]) for shape in shapes}
