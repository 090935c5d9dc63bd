"""Naming the imported shapes that are odd, but are kept as they were drawn."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.outline_batch import OutlineBatch
from epviewer.records.labels import LabelledPhoto
from epviewer.util.messages import Messages

EDGE_TOLERANCE = 1.0  # pixels by which labels often pass a photo's edge


def note_odd_shapes(
    photos: Sequence[LabelledPhoto], outlines: OutlineBatch, remarks: Messages
) -> None:
    """`outlines` are those of all their shapes, in order."""
    counts = [len(photo.shapes) for photo in photos]
    photo_of = np.arange(len(photos)).repeat(counts)
    firsts = np.cumsum([0, *counts])
    parts = [len(shape.parts) for photo in photos for shape in photo.shapes]
    shape_of = np.arange(len(parts)).repeat(parts)
    sizes = np.reshape([(photo.frame.width, photo.frame.height) for photo in photos], (-1, 2))
    far = sizes[photo_of[shape_of]] + EDGE_TOLERANCE
    beyond = ((outlines.boxes[:, :2] < -EDGE_TOLERANCE) | (outlines.boxes[:, 2:] > far)).any(axis=1)
    for words, flawed in (
        ("with an outline that crosses itself", outlines.is_self_intersecting),
        ("with no width or no height", (boxes.sides(outlines.boxes) == 0).any(axis=1)),
        ("with points outside the photo", beyond),
    ):
        for index in np.unique(shape_of[flawed]):
            photo = photos[photo_of[index]]
            number = index - firsts[photo_of[index]]
            shape = photo.shapes[number]
            if (shape.is_closed and "segmentation" not in shape.original) or flawed is beyond:
                place = f"{photo.path.name}, shape {number + 1} ({shape.label})"
                remarks.add_note("shape", f"{words}, kept as drawn", place)
