"""What can be done to the shapes of the current photo. Each function is one edit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.records.labels import SCORE_ATTRIBUTE, Label, Shape, ShapeKind, resolve_labels
from epviewer.store.edits import RecordChange, additions_of, assign_to_photo, removals_of
from epviewer.util.text import format_count
from epviewer.workspace.project.editor import ProjectEditor

DUPLICATE_OFFSET = 0.015  # of the photo's longer side
FLAG_ATTRIBUTES = {"ignore", "iscrowd"}  # COCO's, which must be 0 or 1
FLAG_VALUES = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}


def is_in_sight(editor: ProjectEditor, shape: Shape) -> bool:
    """Whether neither a shape nor its label is hidden."""
    return not (shape.hidden or shape.label in editor.hidden_labels)


def shown_shapes(editor: ProjectEditor) -> list[Shape]:
    """The shapes on the canvas."""
    return [shape for shape in editor.photo_labels.shapes if is_in_sight(editor, shape)]


def mending_change(before: Shape, after: Shape) -> RecordChange:
    """The change for a shape that a person has moved or reshaped, which accepts a draft."""
    return RecordChange(before, after if after == before else replace(after, draft=False))


def clamp_offset(shapes: Sequence[Shape], offset: Floats, frame: Frame) -> Floats:
    """A move in pixels, cut short where it would take the shapes further out of the photo."""
    box = _box_around(shapes)
    min_offset = np.minimum(-box[:2], 0)
    max_offset = np.maximum((frame.width, frame.height) - box[2:], 0)
    return np.asarray(np.clip(offset, min_offset, max_offset))


def unlocked_selection(editor: ProjectEditor) -> list[Shape]:
    """The selected shapes that may be changed. If all are locked, the status bar says so."""
    shapes = [shape for shape in editor.selected_shapes if not shape.locked]
    if editor.selected_ids and not shapes:
        editor.show_status("It is locked; press K to unlock it")
    return shapes


def update_shapes(
    editor: ProjectEditor, title: str, shapes: Iterable[Shape], **fields: Any
) -> None:
    """Set some fields of each shape, in one edit."""
    editor.commit(title, [RecordChange(shape, replace(shape, **fields)) for shape in shapes])


def delete_selected(editor: ProjectEditor) -> None:
    shapes = unlocked_selection(editor)
    editor.commit(f"Delete {format_count(len(shapes), 'shape')}", removals_of(shapes))


def nudge_selected(editor: ProjectEditor, offset: Floats) -> None:
    """Move the selected shapes by (right, down) pixels, as far as the photo allows."""
    if not editor.loaded_photo:
        return
    if shapes := unlocked_selection(editor):
        offset = clamp_offset(shapes, offset, editor.loaded_photo.photo.frame)
        if offset.any():
            changes = [mending_change(shape, shape.translated(offset)) for shape in shapes]
            editor.commit("Nudge", changes)


def choose_label(editor: ProjectEditor, name: str) -> None:
    """Set the label of the next shape, the one being drawn, and those that are selected."""
    editor.current_label = name
    if sketch := editor.photo_labels.sketch:
        editor.commit("Draw", [RecordChange(sketch, replace(sketch, label=name))])
    relabel(editor, unlocked_selection(editor), name)
    editor.notify_changed()


def relabel(editor: ProjectEditor, shapes: Iterable[Shape], name: str) -> None:
    """A draft loses its score, which was for the old label, so that the slider never hides it."""
    changes = []
    for shape in shapes:
        attributes = dict(shape.attributes)
        if shape.draft and shape.label != name:
            attributes.pop(SCORE_ATTRIBUTE, None)
        changes.append(RecordChange(shape, replace(shape, label=name, attributes=attributes)))
    editor.commit(f"Relabel as {name}", changes)


def reject_draft(editor: ProjectEditor, draft: Shape) -> None:
    editor.commit("Reject a draft", removals_of([draft]))
    editor.show_status(f"Rejected a {draft.label}")


def toggle_lock(editor: ProjectEditor) -> None:
    locked = not all(shape.locked for shape in editor.selected_shapes)
    update_shapes(editor, "Lock" if locked else "Unlock", editor.selected_shapes, locked=locked)


def toggle_hidden(editor: ProjectEditor) -> None:
    hidden = not all(shape.hidden for shape in editor.selected_shapes)
    update_shapes(editor, "Hide" if hidden else "Show", editor.selected_shapes, hidden=hidden)
    if hidden:
        editor.select(())


def show_all(editor: ProjectEditor) -> None:
    update_shapes(editor, "Show all", editor.photo_labels.shapes, hidden=False)


def select_all(editor: ProjectEditor) -> None:
    editor.select(shape.id for shape in shown_shapes(editor) if not shape.locked)


def set_attributes(editor: ProjectEditor, attributes: Mapping[str, Any]) -> None:
    """Replace the attributes of the selected shapes."""
    attributes = dict(attributes)
    for name in attributes.keys() & FLAG_ATTRIBUTES:
        flag = FLAG_VALUES.get(str(attributes[name]).lower())
        if flag is None:
            editor.show_error(f"The attributes were not changed: {name} must be 0 or 1")
            return
        attributes[name] = flag
    update_shapes(editor, "Set attributes", unlocked_selection(editor), attributes=attributes)


def join_selected(editor: ProjectEditor) -> None:
    """Join the selected shapes into one polygon, such as a fork on both sides of a napkin."""
    shapes = unlocked_selection(editor)
    if len(shapes) < 2 or not all(shape.is_closed for shape in shapes):
        editor.show_status("Select two or more closed shapes to join")
        return
    outlines = [outline for shape in shapes for outline in shape.outlines]
    joined = replace(shapes[0], kind=ShapeKind.POLYGON, draft=all(shape.draft for shape in shapes))
    joined = joined.with_parts(outlines)
    editor.commit("Join", [RecordChange(shapes[0], joined), *removals_of(shapes[1:])])


def split_selected(editor: ProjectEditor) -> None:
    """Make each part of the selected shapes a shape of its own."""
    multipart_shapes = [shape for shape in unlocked_selection(editor) if len(shape.parts) > 1]
    pieces = [shape.with_parts([part]) for shape in multipart_shapes for part in shape.outlines]
    _add_and_select(editor, "Split", pieces, multipart_shapes)


def copy_selected(editor: ProjectEditor) -> None:
    editor.clipboard = tuple(editor.selected_shapes)
    editor.show_status(f"Copied {format_count(len(editor.clipboard), 'shape')}")


def paste(editor: ProjectEditor) -> None:
    """Add the copied shapes where they were, unless they are there already or would not fit."""
    if not editor.loaded_photo or not editor.clipboard:
        return
    frame = editor.loaded_photo.photo.frame
    shapes = list(editor.clipboard)
    box = _box_around(shapes)
    overhang = box[2:] - (frame.width, frame.height)
    offset = -np.clip(overhang, 0, np.maximum(box[:2], 0))
    if offset.any():
        shapes = [shape.translated(offset) for shape in shapes]
    if {shape.parts for shape in shapes} & {shape.parts for shape in editor.photo_labels.shapes}:
        shapes = _shifted_aside(shapes, frame)
    _add_and_select(editor, "Paste", shapes)


def duplicate_selected(editor: ProjectEditor) -> None:
    if editor.loaded_photo and editor.selected_ids:
        shapes = _shifted_aside(editor.selected_shapes, editor.loaded_photo.photo.frame)
        _add_and_select(editor, "Duplicate", shapes)


def _box_around(shapes: Sequence[Shape]) -> Floats:
    return boxes.bounding_box(np.reshape([shape.box for shape in shapes], (-1, 2)))


def _shifted_aside(shapes: Sequence[Shape], frame: Frame) -> list[Shape]:
    wanted_offset = np.full(2, DUPLICATE_OFFSET * frame.long_side)
    offset = clamp_offset(shapes, wanted_offset, frame)
    if not offset.any():  # they are in the bottom right corner
        offset = -wanted_offset
    return [shape.translated(offset) for shape in shapes]


def _add_and_select(
    editor: ProjectEditor,
    title: str,
    shapes: Sequence[Shape],
    replaced_shapes: Sequence[Shape] = (),
) -> None:
    """The shapes may come from another project, whose labels this one lacks."""
    labels = resolve_labels(editor.labels, [shape.label for shape in shapes])
    new_shapes = [
        replace(shape, label=labels[shape.label].name, locked=False, hidden=False, original={})
        for shape in assign_to_photo(shapes, editor.photo_name or "")
    ]
    if new_shapes and editor.is_editable:
        editor.commit(
            title,
            [
                *label_additions(editor, labels.values()),
                *removals_of(replaced_shapes),
                *additions_of(new_shapes),
            ],
        )
        editor.select(shape.id for shape in new_shapes)


def label_additions(editor: ProjectEditor, labels: Iterable[Label]) -> tuple[RecordChange, ...]:
    """The changes that add those of the labels which the project lacks."""
    known_names = {label.name for label in editor.labels}
    new_labels = {label.name: label for label in labels if label.name not in known_names}
    return additions_of(new_labels.values())
