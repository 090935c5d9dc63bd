"""What the window adds to an edit, so that each photo's plane follows its table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from epviewer.priors.table_labels import table_label_names
from epviewer.records.labels import Label, PlaneAnnotation, Points, Shape
from epviewer.services.table_drafts import stored_lines
from epviewer.services.table_marking import MarkedTable
from epviewer.store.edits import RecordChange
from epviewer.store.project import PhotoLabels, Project
from epviewer.workspace.background.photo_loader import LoadedPhoto

_lines_by_photo: WeakKeyDictionary[LoadedPhoto, Points] = WeakKeyDictionary()


def photo_lines(loaded_photo: LoadedPhoto) -> Points:
    """A photo's straight lines. They are found once, so call it early in the background."""
    if loaded_photo not in _lines_by_photo:
        _lines_by_photo[loaded_photo] = stored_lines(loaded_photo.photo.pixels)
    return _lines_by_photo[loaded_photo]


def with_table_changes(
    changes: Sequence[RecordChange],
    loaded_photo: LoadedPhoto,
    stored: PhotoLabels,
    labels: Sequence[Label],
) -> list[RecordChange]:
    """A person's changes to a photo, with what they mean for its plane."""
    if not any(isinstance(change.record, Shape | PlaneAnnotation) for change in changes):
        return list(changes)
    new_labels = [change.after for change in changes if isinstance(change.after, Label)]
    entry = loaded_photo.entry
    table = MarkedTable(entry.path, stored, [*labels, *new_labels], entry.frame)
    return _with_lines([*changes, *table.following(changes)], loaded_photo)


def changes_with_planes(project: Project, changes: Sequence[RecordChange]) -> list[RecordChange]:
    """Changes to any photos, and with them those to the planes whose tables they alter."""
    labels = project.labels()
    table_names = table_label_names(labels)
    changes_by_photo = defaultdict(list)
    photos_with_tables = set()
    for change in changes:
        if isinstance(change.record, Shape | PlaneAnnotation):
            changes_by_photo[change.record.photo].append(change)
        for shape in change:
            if isinstance(shape, Shape) and shape.label in table_names:
                photos_with_tables.add(shape.photo)
    completed = list(changes)
    for photo in sorted(photos_with_tables):
        stored = project.photo_labels(photo)
        if stored.entry:
            table = MarkedTable(photo, stored, labels, stored.entry.frame)
            completed += table.following(changes_by_photo[photo])
    return completed


def _with_lines(changes: Sequence[RecordChange], loaded_photo: LoadedPhoto) -> list[RecordChange]:
    """The changes, in which a plane whose marks are edited gets its photo's lines if need be."""
    completed = []
    for before, after in changes:
        if isinstance(after, PlaneAnnotation) and not (after.lines or after.copied):
            is_only_switched = before == replace(after, for_pursuit=not after.for_pursuit)
            if not is_only_switched:
                after = replace(after, lines=photo_lines(loaded_photo))
        completed.append(RecordChange(before, after))
    return completed
