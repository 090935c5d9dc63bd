"""Mending a shape's outline. Each function is one edit, and a draft that is mended is accepted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.deferred import reshaping, shapely
from epviewer.geometry.frame import Frame
from epviewer.inference.deferred import rims
from epviewer.records.labels import Shape, ShapeKind
from epviewer.services.suggesting.overlap import (
    PART_SHARE,
    STACKED_IOU,
    is_same_object,
    measure_overlap,
)
from epviewer.store.edits import RecordChange, additions_of, assign_to_photo, removals_of
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label import drafts, shape_edits
from epviewer.workspace.project.editor import ProjectEditor

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

    from epviewer.inference.outlines.rims import Rim

MIN_RIM_SUPPORT = 0.3  # of the part of a rim that is in the photo, along which the outline runs
MIN_REDRAW_OVERLAP = 0.4
TRIM_MARGIN = 0.1  # of a new shape's thickness: how far beyond it a merged draft is cut back
TRIM_TOLERANCE = 0.5  # pixels, by which what is left of it may be straightened
MIN_TRIMMED_SHARE = 0.2  # of the new shape's area: a smaller piece of that draft is a scrap
MIN_NEIGHBOUR_SHARE = 0.75  # the same, for a piece to save a draft that the shape would replace
MIN_CHANGED_AREA = 0.01  # square pixels
MAX_TANGLED_VERTICES = 250  # a longer outline that crosses itself could take minutes to untangle
NO_HOLES = "An outline has no holes: take away from its edge"


def area_of(shape: Shape) -> BaseGeometry:
    return polygons.union(shape.outlines)


def why_not_mendable(shape: Shape) -> str | None:
    """What keeps a shape's area from being changed, for the status bar."""
    if shape.locked:
        return "It is locked; press K to unlock it"
    if not shape.is_closed:
        return f"A {shape.kind} has no area to change"
    long_outlines = (outline for outline in shape.outlines if len(outline) > MAX_TANGLED_VERTICES)
    if any(map(polygons.is_self_intersecting, long_outlines)):
        return "The outline crosses itself; mend its vertices first"
    return None


def with_outlines(shape: Shape, outlines: Sequence[Floats]) -> Shape:
    """The shape as a polygon of these parts, and no draft."""
    return replace(shape.with_parts(outlines), kind=ShapeKind.POLYGON, draft=False)


def is_new_outline_of(old: Shape, new: Shape) -> bool:
    """Whether a shape that was drawn while `old` was selected is meant to replace it."""
    if old.locked:
        return False
    overlap = measure_overlap(old, new)
    is_nested = max(overlap.first_share, overlap.second_share) >= PART_SHARE
    if is_nested and old.kind is ShapeKind.ELLIPSE:  # it may be one plate on another
        return overlap.iou >= STACKED_IOU
    is_part_or_whole = is_nested and old.label == new.label and not overlap.is_of_boxes
    return is_part_or_whole or overlap.iou >= MIN_REDRAW_OVERLAP


def with_geometry_of(shape: Shape, source: Shape) -> Shape:
    """The shape with another's outline, and no draft."""
    return replace(shape, kind=source.kind, parts=source.parts, original={}, draft=False)


def with_rim(shape: Shape, rim: Rim) -> Shape:
    """The shape as an ellipse, and no draft."""
    points = rim.ellipse.rim_points(5)
    return replace(shape.with_parts([points]), kind=ShapeKind.ELLIPSE, draft=False)


def store_shape(
    editor: ProjectEditor,
    title: str,
    change: RecordChange,
    other_changes: Sequence[RecordChange] = (),
    loaded_photo: LoadedPhoto | None = None,
) -> None:
    """Add or change a shape, and take its place from the drafts that have it."""
    shape = change.after
    assert isinstance(shape, Shape)
    if not change.before:
        editor.hidden_labels -= {shape.label}  # or it would vanish as it is drawn
    changed_records = [other.before for other in (change, *other_changes)]
    with editor.catch_user_errors():
        stored = editor.project.photo_labels(shape.photo).shapes
        others = [other for other in stored if other not in changed_records]
        trimmed = _trimming_changes(shape, others)
        merged = [trimming.before for trimming in trimmed]
        replaced = [draft for draft in drafts.drafts_under(shape, others) if draft not in merged]
        editor.commit(
            title, [change, *other_changes, *removals_of(replaced), *trimmed], loaded_photo
        )


def _trimming_changes(shape: Shape, others: Sequence[Shape]) -> list[RecordChange]:
    """Take a shape out of each draft that has merged its object with a neighbour of its label.

    What is left is the neighbour, and stays a draft. A shape in the midst of a draft, as a saucer
    on a platter, changes nothing, since an outline has no holes.
    """
    changes = []
    for draft in others:
        is_outline = draft.draft and draft.kind is ShapeKind.POLYGON and not draft.is_crowd
        if not is_outline or draft.label != shape.label or why_not_mendable(draft):
            continue
        overlap = measure_overlap(draft, shape)
        if overlap.is_of_boxes or overlap.second_share < PART_SHARE:
            continue
        taken = area_of(shape)
        outlines = _outlines_without(area_of(draft), taken)
        if not outlines or polygons.union(outlines).contains(taken):
            continue
        has_like_neighbour = shapely.Polygon(outlines[0]).area >= MIN_NEIGHBOUR_SHARE * taken.area
        if has_like_neighbour or not is_same_object(draft, shape):
            changes.append(RecordChange(draft, replace(with_outlines(draft, outlines), draft=True)))
    return changes


def _outlines_without(area: BaseGeometry, taken: BaseGeometry) -> list[Floats]:
    """What is left of an area, less the slivers where the two outlines do not quite agree."""
    margin = TRIM_MARGIN * reshaping.thickness(taken)
    rest = area.difference(taken.buffer(margin, join_style="mitre"))
    solid = rest.intersection(rest.buffer(-margin).buffer(margin, join_style="mitre"))
    pieces = reshaping.pieces_of(solid.simplify(TRIM_TOLERANCE))
    kept = [piece for piece in pieces if piece.area >= MIN_TRIMMED_SHARE * taken.area]
    return reshaping.outlines_of(shapely.union_all(kept))


def change_area(
    editor: ProjectEditor,
    shape: Shape,
    patch: BaseGeometry,
    adds: bool,
    loaded_photo: LoadedPhoto | None = None,
) -> None:
    """Add a patch to a shape, or take it away. A shape of which nothing is left is deleted."""
    if reason := why_not_mendable(shape):
        editor.show_status(reason)
        return
    area = area_of(shape)
    outlines = reshaping.outlines_of(area.union(patch) if adds else area.difference(patch))
    if not outlines:
        editor.commit(f"Erase a {shape.label}", removals_of([shape]), loaded_photo)
    elif abs(polygons.union(outlines).area - area.area) > MIN_CHANGED_AREA:
        title = f"Add to a {shape.label}" if adds else f"Take from a {shape.label}"
        change = RecordChange(shape, with_outlines(shape, outlines))
        store_shape(editor, title, change, loaded_photo=loaded_photo)
    elif not adds and area.intersects(patch):
        editor.show_status(NO_HOLES)


def cut_along(editor: ProjectEditor, line: Floats) -> bool:
    """Part the selected shapes that an (n, 2) line runs right across, or else the smallest one.

    Returns whether any was parted. The smaller sides are then selected, ready to be deleted.
    """
    blade_box = boxes.bounding_box(line)
    parted = []
    for shape in shape_edits.shown_shapes(editor):
        is_near = (shape.box[:2] <= blade_box[2:]).all() and (blade_box[:2] <= shape.box[2:]).all()
        if not is_near or why_not_mendable(shape):
            continue
        if sides := reshaping.cut(area_of(shape), line):
            parted.append((shape, *sides))
    selected = [row for row in parted if row[0].id in editor.selected_ids]
    parted = selected or sorted(parted, key=lambda row: area_of(row[0]).area)[:1]
    if not parted:
        return False

    changes = []
    offcuts = []
    for shape, larger, smaller in parted:
        changes.append(RecordChange(shape, with_outlines(shape, reshaping.outlines_of(larger))))
        offcuts.append(with_outlines(shape, reshaping.outlines_of(smaller)))
    offcuts = assign_to_photo(offcuts, editor.photo_name or "")
    editor.commit("Cut", [*changes, *additions_of(offcuts)])
    editor.select(offcut.id for offcut in offcuts)
    return True


def fit_ellipses(editor: ProjectEditor) -> None:
    """Replace each selected polygon with the ellipse that the round part of its edge lies on."""
    if not editor.loaded_photo:
        return
    frame = editor.loaded_photo.photo.frame
    selection = shape_edits.unlocked_selection(editor)
    changes = []
    for shape in selection:
        if shape.kind is ShapeKind.POLYGON and (rim := find_rim(shape.outlines, frame)):
            changes.append(RecordChange(shape, with_rim(shape, rim)))
    if len(changes) == 1:
        store_shape(editor, "Fit an ellipse", changes[0])
    elif changes:
        editor.commit("Fit ellipses", changes)
    elif selection:
        editor.show_status("No ellipse was fitted: it needs a polygon with a third of a rim")


def find_rim(outlines: Sequence[Floats], frame: Frame) -> Rim | None:
    """The rim that outlines partly follow, whatever hides the rest of it."""
    rings = [shapely.LinearRing(outline) for outline in outlines]
    step = sum(ring.length for ring in rings) / rims.EDGE_POINT_COUNT
    if not step:
        return None
    contours: list[Floats] = [
        shapely.get_coordinates(ring.interpolate(np.arange(0, ring.length, step))) for ring in rings
    ]
    rim = rims.fit_rim(contours, boxes.bounding_box(np.vstack(outlines)), frame, box_weight=0)
    return rim if rim and rim.support_in_frame >= MIN_RIM_SUPPORT else None
