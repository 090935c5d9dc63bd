"""What a new outline becomes while a photo is checked, when the user has named no label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.priors import table_labels
from epviewer.priors.deferred import parameters
from epviewer.records.labels import Label, Shape
from epviewer.services.suggesting.overlap import is_same_object, measure_overlap
from epviewer.workspace.label import drafts, repairs
from epviewer.workspace.project.editor import ProjectEditor

MAX_OBJECT_SHARE = 0.25  # of the photo: a larger outline that is no plate is taken for the table
MIN_TOP_OVERLAP = 0.5  # and so is one that overlaps the table's shape this much
MIN_RIM_OVERLAP = 0.8  # of an outline with its ellipse, for little to be lost by the change
MIN_PLATE_SUPPORT = 0.6  # of the rim, that a new plate's outline must follow to become an ellipse


def faint_draft_at(editor: ProjectEditor, point: Floats) -> Shape | None:
    """The smallest draft at a point that is under the slider, and of no object with a shape."""
    candidates = [
        draft
        for draft in editor.faint_drafts
        if draft.is_closed
        and any(polygons.contains_point(outline, point) for outline in draft.outlines)
        and not any(is_same_object(draft, shape) for shape in editor.photo_labels.shapes)
    ]
    return min(candidates, key=lambda draft: polygons.union_area(draft.outlines), default=None)


def finish_outline(
    editor: ProjectEditor, frame: Frame, is_click: bool, shape: Shape
) -> Shape | None:
    """Give a new outline its likeliest label, a plate its whole rim, and a top its convex hull.

    None if a click has found only the table, which has its shape, or the background.
    """
    stored = editor.project.photo_labels(shape.photo).shapes
    table_names = table_labels.table_label_names(editor.labels)
    tops = [top for top in stored if top.label in table_names]
    hull = shape.with_parts([polygons.convex_hull(np.vstack(shape.outlines))])
    rim = repairs.find_rim(shape.outlines, frame)
    if rim and rim.support_in_frame < MIN_PLATE_SUPPORT:
        rim = None
    is_on_top = any(measure_overlap(top, hull).iou >= MIN_TOP_OVERLAP for top in tops)
    share = polygons.union_area(hull.outlines) / (frame.width * frame.height)
    is_large = share > MAX_OBJECT_SHARE and not rim
    if is_click and tops and (is_on_top or is_large):
        editor.show_status("That is the background. To outline it anew, drag a box round it")
        return None
    if table_names and (is_on_top or (is_large and not tops)):
        return replace(hull, label=min(table_names))

    label = editor.current_label
    if label == shape.label:  # or the user has chosen one while the segmenter was at work
        label = drafts.guess_label(shape, stored, editor.labels)
    shape = replace(shape, label=label or shape.label)
    if not (rim and _is_plate(shape, editor.labels)):
        return shape
    # A label that was guessed from the form alone may be wrong, and then the outline is needed.
    ellipse = repairs.with_rim(shape, rim)
    was_drafted = any(draft.label == shape.label for draft in drafts.drafts_under(ellipse, stored))
    is_alike = measure_overlap(ellipse, shape).iou >= MIN_RIM_OVERLAP
    return ellipse if was_drafted or is_alike else shape


def _is_plate(shape: Shape, labels: Sequence[Label]) -> bool:
    priors = parameters.default_priors()
    (known_shape,) = table_labels.canonicalise_labels([shape], labels, priors)
    category = table_labels.shape_category(known_shape, priors)
    return category is not None and category.is_plate
