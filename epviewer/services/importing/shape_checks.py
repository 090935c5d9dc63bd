"""Naming the imported shapes that are odd, but are kept as they were drawn."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Bools
from epviewer.geometry.outline_batch import OutlineBatch
from epviewer.records.labels import LabelledPhoto
from epviewer.util.messages import Messages

EDGE_TOLERANCE = 1.0  # pixels by which labels often pass a photo's edge


def find_odd_shapes(photos: Sequence[LabelledPhoto]) -> Messages:
    """Notes on the shapes that cross themselves, are flat, or leave their photo."""
    shapes = [(photo, index) for photo in photos for index in range(len(photo.shapes))]
    outlines = []
    shape_of_outline = []  # indices into `shapes`
    photo_sizes = []
    for shape_index, (photo, index) in enumerate(shapes):
        for outline in photo.shapes[index].outline_points:
            outlines.append(outline)
            shape_of_outline.append(shape_index)
            photo_sizes.append((photo.frame.width, photo.frame.height))

    batch = OutlineBatch(outlines)
    is_flat = (boxes.sides(batch.boxes) == 0).any(axis=1)
    starts_outside = batch.boxes[:, :2] < -EDGE_TOLERANCE
    ends_outside = batch.boxes[:, 2:] > np.reshape(photo_sizes, (-1, 2)) + EDGE_TOLERANCE
    is_outside = (starts_outside | ends_outside).any(axis=1)
    messages = Messages()

    def note(is_odd: Bools, description: str, only_polygons: bool) -> None:
        for shape_index in np.unique(np.array(shape_of_outline, int)[is_odd]):
            photo, index = shapes[shape_index]
            shape = photo.shapes[index]
            is_line_or_mask = not shape.is_closed or "segmentation" in shape.original
            if only_polygons and is_line_or_mask:
                continue
            location = f"{photo.path.name}, shape {index + 1} ({shape.label})"
            messages.add_note("shape", f"{description}, kept as drawn", location)

    note(batch.is_self_intersecting, "with an outline that crosses itself", only_polygons=True)
    note(is_flat, "with no width or no height", only_polygons=True)
    note(is_outside, "with points outside the photo", only_polygons=False)
    return messages
