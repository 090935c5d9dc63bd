"""Which edits say that a photo's labels fit its file, after the file has changed."""

from dataclasses import replace

from epviewer.records.labels import PlaneAnnotation, Shape
from epviewer.store.edits import RecordChange


def confirms_changed_photo(change: RecordChange) -> bool:
    """Whether it takes a look at the pixels. Hiding a shape or setting a split does not."""
    before, after = change
    if isinstance(before, PlaneAnnotation) and isinstance(after, PlaneAnnotation):
        return replace(before, for_pursuit=after.for_pursuit) != after
    if isinstance(change.record, Shape):
        return _what_it_says(before) != _what_it_says(after)
    return isinstance(change.record, PlaneAnnotation)


def _what_it_says(shape: object) -> object:
    """A draft is only a model's guess, and says nothing."""
    if isinstance(shape, Shape) and not shape.draft:
        return shape.label, shape.kind, shape.parts
    return None
