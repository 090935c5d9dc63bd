"""Noting the drafts that an edit turns down, so that no model suggests them again."""

from dataclasses import replace
from uuid import uuid4

from epviewer.geometry import boxes
from epviewer.records.labels import Shape
from epviewer.records.project import RejectedDraft
from epviewer.store.edits import Edit, RecordChange, additions_of

SAME_PLACE_IOU = 0.5  # of two boxes that are taken to be round one object


def with_rejections(edit: Edit) -> Edit:
    """The edit, with a record of each of a model's shapes that it removes, relabels or moves away.

    They are part of its step, so undoing it takes them back.
    """
    rejections = [
        RejectedDraft(
            photo=change.before.photo,
            id=uuid4().hex,
            label=change.before.label,
            box=tuple(change.before.box.round(1).tolist()),
        )
        for change in edit.changes
        if isinstance(change.before, Shape) and _rejects(change, change.before)
    ]
    if not rejections:
        return edit
    # They come first, since the edit may go on to remove their photo, and them with it.
    return replace(edit, changes=[*additions_of(rejections), *edit.changes])


def _rejects(change: RecordChange, shape: Shape) -> bool:
    if not shape.draft and shape.score is None:
        return False
    after = change.after
    if not isinstance(after, Shape) or after.label != shape.label:
        return True
    return after.parts != shape.parts and bool(boxes.iou(shape.box, after.box) < SAME_PLACE_IOU)
