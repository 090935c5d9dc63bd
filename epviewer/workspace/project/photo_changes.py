"""What happens when a photo's file has changed since it was labelled."""

from collections.abc import Iterable
from dataclasses import replace

from epviewer.photos.decoder import size_mismatch_message
from epviewer.records.labels import PlaneAnnotation, Shape
from epviewer.records.project import PhotoEntry
from epviewer.store.edits import RecordChange
from epviewer.workspace.background.photo_loader import LoadedPhoto


def changed_photo_warning(stored_entry: PhotoEntry | None, loaded_photo: LoadedPhoto) -> str | None:
    """What to tell the user, if a photo's file is no longer the one that was labelled."""
    if not stored_entry:
        return None
    path = loaded_photo.photo.path
    file_entry = loaded_photo.entry
    if stored_entry.frame != file_entry.frame:
        return size_mismatch_message(path, file_entry.frame, stored_entry.frame)
    if stored_entry.hash not in (None, file_entry.hash):
        return (
            f"{path}: the file has changed since it was labelled. "
            "If photos were renamed, press F5. If the labels still fit, mark it as done"
        )
    return None


def relinking_changes(
    stored_entry: PhotoEntry | None, file_entry: PhotoEntry, changes: Iterable[RecordChange]
) -> list[RecordChange]:
    """What to add to an edit so that it accepts the photo's changed file, if it confirms that."""
    if (
        stored_entry
        and stored_entry.path == file_entry.path
        and stored_entry.hash != file_entry.hash
        and any(map(confirms_changed_photo, changes))
    ):
        return [RecordChange(stored_entry, stored_entry.relinked_to(file_entry))]
    return []


def confirms_changed_photo(change: RecordChange) -> bool:
    """Whether making this change shows that the user has seen the labels fit the pixels.

    Hiding a shape or setting a split does not.
    """
    before, after = change
    if isinstance(before, PlaneAnnotation) and isinstance(after, PlaneAnnotation):
        return replace(before, for_pursuit=after.for_pursuit) != after
    if isinstance(change.record, Shape):
        return _claim_about_pixels(before) != _claim_about_pixels(after)
    return isinstance(change.record, PlaneAnnotation)


def _claim_about_pixels(shape: object) -> object:
    """A draft is only a model's guess, and claims nothing."""
    if isinstance(shape, Shape) and not shape.draft:
        return shape.label, shape.kind, shape.parts
    return None
