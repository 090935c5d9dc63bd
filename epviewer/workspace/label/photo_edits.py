"""Edits of many photos at once: their split, whether they are done, and their homography."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import read_photo
from epviewer.records.labels import Label, Points
from epviewer.records.project import CompleteLabel, PhotoEntry
from epviewer.services.plane_copies import PlaneCopier
from epviewer.services.table_drafts import stored_lines
from epviewer.services.table_marking import MarkedTable
from epviewer.store.deferred import bulk_reading, schema
from epviewer.store.edits import RecordChange, additions_of, removals_of
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count
from epviewer.workspace.label.drafts import accepting_changes, count_likely
from epviewer.workspace.project.bulk_editor import BulkEdit, BulkOutcome, BulkPlan

RECORDS_PER_PHOTO = 10  # about, of an edit that looks at a photo's shapes


def completeness_changes(
    photo: str, complete: frozenset[str], labels: Sequence[Label], done: bool
) -> tuple[RecordChange, ...]:
    """What makes every label complete in a photo that is done, or none in one that is not."""
    if done:
        names = {label.name for label in labels} - complete
        return additions_of(CompleteLabel(photo, name) for name in sorted(names))
    return removals_of(CompleteLabel(photo, name) for name in sorted(complete))


class PhotosEdit(BulkEdit):
    """An edit of some photos, of which the project may know nothing yet."""

    def __init__(self, names: Sequence[str], stored_names: Collection[str]) -> None:
        self.names = list(names)
        self.problems: list[str] = []
        self._unseen_names = [name for name in names if name not in stored_names]
        self._new_entries: dict[str, PhotoEntry] = {}

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def needs_files(self) -> bool:
        return bool(self._unseen_names)

    def read_files(self, folder: Path, on_progress: ProgressCallback) -> None:
        for index, name in enumerate(self._unseen_names):
            on_progress("Reading the photos", index, len(self._unseen_names))
            try:
                self._new_entries[name] = read_photo_entry(folder / name, name)
            except UserError as error:
                self.problems.append(str(error))

    def entries(self, project: Project) -> dict[str, PhotoEntry]:
        """The entry of each photo that has one or could be read, by name."""
        stored = bulk_reading.records_among(project, PhotoEntry, "path", self.names)
        entries = self._new_entries | {entry.path: entry for entry in stored}
        return {name: entries[name] for name in self.names if name in entries}

    def finish_plan(self, title: str, changes: Sequence[RecordChange], message: str) -> BulkPlan:
        """The plan, with the entries that its changes need."""
        records = [change.record for change in changes]
        touched = {
            getattr(record, "photo", None) or getattr(record, "path", "") for record in records
        }
        new_entries = tuple(entry for name, entry in self._new_entries.items() if name in touched)
        # Each type of record is written in one go only if its changes are together.
        type_order = list(schema.TABLES)
        changes = sorted(changes, key=lambda change: type_order.index(type(change.record)))
        return BulkPlan(title, changes, BulkOutcome(message, self.problems), new_entries)


class SetSplit(PhotosEdit):
    """Puts photos in a split or, with an empty name, in none."""

    def __init__(self, names: Sequence[str], stored_names: Collection[str], split: str) -> None:
        super().__init__(names, stored_names)
        self._split = split.strip()

    def plan(self, project: Project) -> BulkPlan:
        entries = self.entries(project).values()
        changes = [
            RecordChange(entry, replace(entry, split=self._split))
            for entry in entries
            if entry.split != self._split
        ]
        photos = format_count(len(entries), "photo")
        message = f"Put {photos} in {self._split or 'no split'}"
        return self.finish_plan(f"Set the split of {photos}", changes, message)


class MarkDone(PhotosEdit):
    """Marks photos as done or not. Done accepts their drafts from a score, and drops the others."""

    def __init__(
        self, names: Sequence[str], stored_names: Collection[str], done: bool, threshold: float
    ) -> None:
        super().__init__(names, stored_names)
        self._done = done
        self._threshold = threshold

    @property
    def size(self) -> int:
        return RECORDS_PER_PHOTO * len(self.names)

    def plan(self, project: Project) -> BulkPlan:
        labels = project.labels()
        entries = self.entries(project)
        changes = []
        marked_count = 0
        accepted_count = 0
        dropped_likely_count = 0
        for name, stored in bulk_reading.labels_of_photos(project, list(entries), draft=True):
            if self._done and stored.sketch:
                self.problems.append(f"{name}: a shape is unfinished")
                continue
            marked_count += 1
            entry = entries[name]
            if entry.done != self._done:
                changes.append(RecordChange(entry, replace(entry, done=self._done)))
            if self._done or entry.done:
                changes += completeness_changes(name, stored.complete, labels, self._done)
            if self._done:
                shown = [draft for draft in stored.shapes if not draft.is_faint(self._threshold)]
                faint = [draft for draft in stored.shapes if draft.is_faint(self._threshold)]
                changes += [*accepting_changes(shown), *removals_of(faint)]
                accepted_count += len(shown)
                dropped_likely_count += count_likely(faint)
                plane = stored.plane
                if plane and plane.draft and plane.unsure:  # nobody has looked, so it stays unsure
                    changes.append(RecordChange(plane, replace(plane, draft=False)))
        title = f"{format_count(marked_count, 'photo')} as {'done' if self._done else 'not done'}"
        message = f"Marked {title}"
        if accepted_count:
            message += f", and accepted {format_count(accepted_count, 'draft')}"
        if dropped_likely_count:
            dropped = format_count(dropped_likely_count, "likely draft")
            message += f"; dropped {dropped} that the slider hid"
        return self.finish_plan(f"Mark {title}", changes, message)


class CopyHomography(PhotosEdit):
    """Gives photos of a fixed camera the homography and the table of one of them."""

    def __init__(self, names: Sequence[str], stored_names: Collection[str], source: str) -> None:
        super().__init__([name for name in names if name != source], stored_names)
        self._source = source

    @property
    def size(self) -> int:
        return RECORDS_PER_PHOTO * len(self.names)

    def plan(self, project: Project) -> BulkPlan:
        copier = PlaneCopier.of(project.photo_labels(self._source), project.labels())
        entries = self.entries(project)
        changes = []
        copied_count = 0
        replaced_count = 0
        for name, stored in bulk_reading.labels_of_photos(project, list(entries)):
            result = copier.changes_for(entries[name], stored)
            if isinstance(result, str):
                self.problems.append(f"{name}: {result}")
                continue
            changes += result
            copied_count += 1
            replaced_count += bool(result and stored.plane and not stored.plane.draft)
        photos = format_count(copied_count, "photo")
        message = f"Copied the homography to {photos}"
        if replaced_count:
            message += f", in place of {replaced_count:,} that were marked"
        return self.finish_plan(f"Copy a homography to {photos}", changes, message)


class WorkOutHomographies(PhotosEdit):
    """Gives photos whose table is outlined, as by an import, the homography of that outline."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names, stored_names=frozenset(names))
        self._lines: dict[str, Points] = {}  # of each photo that could be read
        self._frames: dict[str, Frame] = {}

    @property
    def size(self) -> int:
        return RECORDS_PER_PHOTO * len(self.names)

    @property
    def needs_files(self) -> bool:
        return True

    def read_files(self, folder: Path, on_progress: ProgressCallback) -> None:
        for index, name in enumerate(self.names):
            on_progress("Finding the photos' straight lines", index, len(self.names))
            try:
                photo = read_photo(folder / name)
            except UserError as error:
                self.problems.append(str(error))
            else:
                self._lines[name] = stored_lines(photo.pixels)
                self._frames[name] = photo.frame

    def plan(self, project: Project) -> BulkPlan:
        labels = project.labels()
        entries = self.entries(project)
        changes = []
        planes_count = 0
        for name, stored in bulk_reading.labels_of_photos(project, list(self._lines)):
            if stored.plane or name not in entries:
                continue
            table = MarkedTable(name, stored, labels, entries[name].frame)
            if entries[name].frame != self._frames[name]:
                self.problems.append(f"{name}: its size has changed since it was labelled")
            elif table.top is None or table.top.draft:
                self.problems.append(f"{name}: its table has no outline")
            else:
                changes += table.with_plane(lines=self._lines[name])
                planes_count += 1
        homographies = format_count(planes_count, "homography", "homographies")
        return self.finish_plan(f"Work out {homographies}", changes, f"Worked out {homographies}")
