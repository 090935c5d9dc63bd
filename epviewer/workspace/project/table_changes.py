"""What the window adds to an edit of one photo, so that its plane follows its table."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from epviewer.records.labels import Label, PlaneAnnotation, Points, Shape
from epviewer.services.table_drafts import stored_lines
from epviewer.services.table_marking import MarkedTable, with_lines
from epviewer.store.edits import RecordChange
from epviewer.store.project import PhotoLabels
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
    return with_lines([*changes, *table.following(changes)], partial(photo_lines, loaded_photo))
