"""What can be done to the shapes of the photo in hand. Each function is one edit."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.scene.labels import Kind, Label, Shape, labels_for
from epviewer.scene.words import counted
from epviewer.store.edits import Change, added, removed
from epviewer.workspace.bench import Workbench

DUPLICATE_OFFSET = 0.015  # of the photo's longer side
FLAGS = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}


def placed(shapes: Iterable[Shape], photo: str) -> list[Shape]:
    """New shapes for a photo, after all that it has."""
    return [
        replace(shape, id=uuid4().hex, photo=photo, position=position)
        for position, shape in enumerate(shapes, time.time_ns() // 1000)
    ]


def kept_inside(shapes: Sequence[Shape], by: Floats, frame: Frame) -> Floats:
    """A move, cut short where it would take the shapes further out of the photo."""
    box = _box_around(shapes)
    room = np.maximum((frame.width, frame.height) - box[2:], 0)
    return np.asarray(np.clip(by, np.minimum(-box[:2], 0), room))


def unlocked(bench: Workbench) -> list[Shape]:
    """The selected shapes that may be changed."""
    shapes = [shape for shape in bench.selected if not shape.locked]
    if bench.selection and not shapes:
        bench.say("It is locked; press K to unlock it")
    return shapes


def alter(bench: Workbench, title: str, shapes: Iterable[Shape], **fields: Any) -> None:
    bench.commit(title, [Change(shape, replace(shape, **fields)) for shape in shapes])


def delete(bench: Workbench) -> None:
    shapes = unlocked(bench)
    bench.commit(f"Delete {counted(len(shapes), 'shape')}", removed(shapes))


def nudge(bench: Workbench, by: Floats) -> None:
    if bench.picture and (shapes := unlocked(bench)):
        by = kept_inside(shapes, by, bench.picture.photo.frame)
        bench.commit("Nudge", [Change(shape, shape.moved(by)) for shape in shapes if by.any()])


def choose_label(bench: Workbench, name: str) -> None:
    """For the next shape, the one being drawn, and those that are selected."""
    bench.label = name
    if sketch := bench.sheet.sketch:
        bench.commit("Draw", [Change(sketch, replace(sketch, label=name))])
    alter(bench, f"Relabel as {name}", unlocked(bench), label=name)
    bench.changed()


def toggle_lock(bench: Workbench) -> None:
    locked = not all(shape.locked for shape in bench.selected)
    alter(bench, "Lock" if locked else "Unlock", bench.selected, locked=locked)


def toggle_hidden(bench: Workbench) -> None:
    hidden = not all(shape.hidden for shape in bench.selected)
    alter(bench, "Hide" if hidden else "Show", bench.selected, hidden=hidden)
    if hidden:
        bench.select(())


def show_all(bench: Workbench) -> None:
    alter(bench, "Show all", bench.sheet.shapes, hidden=False)


def select_all(bench: Workbench) -> None:
    bench.select(shape.id for shape in bench.sheet.shapes if not (shape.hidden or shape.locked))


def set_attributes(bench: Workbench, attributes: Mapping[str, Any]) -> None:
    attributes = dict(attributes)
    for name in attributes.keys() & {"ignore", "iscrowd"}:
        if (flag := FLAGS.get(str(attributes[name]).lower())) is None:
            bench.fail(f"The attributes were not changed: {name} must be 0 or 1")
            return
        attributes[name] = flag
    alter(bench, "Set attributes", unlocked(bench), attributes=attributes)


def join(bench: Workbench) -> None:
    """One polygon of several parts, such as a fork on both sides of a napkin."""
    shapes = unlocked(bench)
    if len(shapes) < 2 or not all(shape.closed for shape in shapes):
        bench.say("Select two or more closed shapes to join")
        return
    outlines = [outline for shape in shapes for outline in shape.outlines]
    whole = replace(shapes[0], kind=Kind.POLYGON, draft=all(shape.draft for shape in shapes))
    whole = whole.with_parts(outlines)
    bench.commit("Join", [Change(shapes[0], whole), *removed(shapes[1:])])


def split(bench: Workbench) -> None:
    wholes = [shape for shape in unlocked(bench) if len(shape.parts) > 1]
    pieces = [shape.with_parts([part]) for shape in wholes for part in shape.outlines]
    _add_selected(bench, "Split", pieces, wholes)


def copy(bench: Workbench) -> None:
    bench.clipboard = tuple(bench.selected)
    bench.say(f"Copied {counted(len(bench.clipboard), 'shape')}")


def paste(bench: Workbench) -> None:
    """In the same place, unless the shapes are there already or the photo is too small."""
    if not bench.picture or not bench.clipboard:
        return
    frame, shapes = bench.picture.photo.frame, list(bench.clipboard)
    box = _box_around(shapes)
    if (by := -np.clip(box[2:] - (frame.width, frame.height), 0, np.maximum(box[:2], 0))).any():
        shapes = [shape.moved(by) for shape in shapes]
    if {shape.parts for shape in shapes} & {shape.parts for shape in bench.sheet.shapes}:
        shapes = _offset(shapes, frame)
    _add_selected(bench, "Paste", shapes)


def duplicate(bench: Workbench) -> None:
    if bench.picture and bench.selection:
        _add_selected(bench, "Duplicate", _offset(bench.selected, bench.picture.photo.frame))


def _box_around(shapes: Sequence[Shape]) -> Floats:
    return boxes.around(np.reshape([shape.box for shape in shapes], (-1, 2)))


def _offset(shapes: Sequence[Shape], frame: Frame) -> list[Shape]:
    step = np.full(2, DUPLICATE_OFFSET * frame.side)
    by = kept_inside(shapes, step, frame)
    return [shape.moved(by if by.any() else -step) for shape in shapes]


def _add_selected(
    bench: Workbench, title: str, shapes: Sequence[Shape], instead: Sequence[Shape] = ()
) -> None:
    """The shapes may come from another project, whose labels this one lacks."""
    labels = labels_for(bench.labels, [shape.label for shape in shapes])
    new = [
        replace(shape, label=labels[shape.label].name, locked=False, hidden=False, original={})
        for shape in placed(shapes, bench.name or "")
    ]
    if new and bench.editable:
        bench.commit(
            title, [*label_additions(bench, labels.values()), *removed(instead), *added(new)]
        )
        bench.select(shape.id for shape in new)


def label_additions(bench: Workbench, labels: Iterable[Label]) -> tuple[Change, ...]:
    """The changes that add those of the labels which the project lacks."""
    known = {label.name for label in bench.labels}
    return added({label.name: label for label in labels if label.name not in known}.values())
