"""What can be told and done about a photo's drafts, without any window."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes
from epviewer.priors.table_labels import table_label_names
from epviewer.records.labels import Label, Shape
from epviewer.services.suggesting.overlap import STACKED_IOU, is_same_object, measure_overlap
from epviewer.store.edits import RecordChange
from epviewer.store.project import PhotoLabels
from epviewer.workspace.label.outline_forms import guess_category

LIKELY_SCORE = 0.5  # from which a draft is more often right than wrong
SURE_SCORE = 0.7  # a draft that scores less stands out
MIN_GUESS_IOU = 0.3  # with a new shape, for a draft to have a say in its label
MAX_COMPARED_SHAPES = 500  # in a photo with more, doubles are not looked for


def doubtful_ids(photo_labels: PhotoLabels, labels: Sequence[Label]) -> frozenset[str]:
    """The drafts that deserve a second look: by their score, as an unsure top, or as a double."""
    shapes = photo_labels.shapes
    doubtful = [shape for shape in shapes if shape.is_faint(SURE_SCORE)]
    plane = photo_labels.plane
    if plane and plane.draft and plane.unsure:
        table_names = table_label_names(labels)
        doubtful += [shape for shape in shapes if shape.draft and shape.label in table_names]
    if len(shapes) <= MAX_COMPARED_SHAPES and any(shape.draft for shape in shapes):
        doubtful += _doubles(shapes)
    return frozenset(shape.id for shape in doubtful)


def _doubles(shapes: Sequence[Shape]) -> Iterator[Shape]:
    """The drafts that lie on an accepted shape, or on an earlier draft, where nobody sees them."""
    in_order = sorted(shapes, key=lambda shape: shape.draft)
    all_boxes = np.array([shape.box for shape in in_order])
    is_near = boxes.iou(all_boxes[:, None], all_boxes[None]) >= STACKED_IOU
    for later, earlier in np.argwhere(np.tril(is_near, k=-1)):
        shape = in_order[later]
        if shape.draft and measure_overlap(shape, in_order[earlier]).iou >= STACKED_IOU:
            yield shape


def drafts_under(shape: Shape, shapes: Iterable[Shape]) -> list[Shape]:
    """The drafts among `shapes` that a new shape takes the place of."""
    return [
        draft
        for draft in shapes
        if draft.draft
        and not draft.locked
        and draft.id != shape.id
        and is_same_object(draft, shape)
    ]


def guess_label(shape: Shape, shapes: Iterable[Shape], labels: Sequence[Label]) -> str | None:
    """The label for a new outline: that of the drafts in its place, or else one for its form.

    `shapes` are the photo's, with its faint drafts. None if neither tells.
    """
    table_names = table_label_names(labels)
    votes: dict[str, float] = {}
    for draft in shapes:
        if draft.draft and draft.label not in table_names:
            iou = measure_overlap(draft, shape).iou
            if iou >= MIN_GUESS_IOU:
                score = 1.0 if draft.score is None else draft.score
                votes[draft.label] = votes.get(draft.label, 0) + iou * score
    if votes:
        return max(votes, key=votes.__getitem__)
    category = guess_category(shape)
    return next((label.name for label in labels if category in label.keys), None)


def accepting_changes(drafts: Iterable[Shape]) -> list[RecordChange]:
    """The changes that make ordinary shapes of drafts."""
    return [RecordChange(draft, replace(draft, draft=False)) for draft in drafts]


def count_likely(drafts: Iterable[Shape]) -> int:
    """How many of these drafts are probably of real objects."""
    return sum(not draft.is_faint(LIKELY_SCORE) for draft in drafts)
