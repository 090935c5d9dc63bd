"""Merging a file's shapes into those that a project has for one photo.

"Ours" are the project's shapes and "theirs" the file's. With a baseline, which is what the file
held when it last went out or came in, this is a three-way merge. Without one, it only adds.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from epviewer.formats.common.edge_cutting import clip_box
from epviewer.formats.common.privacy import redact_attributes
from epviewer.geometry import boxes
from epviewer.geometry.frame import Frame
from epviewer.records.labels import Points, Shape, ShapeKind, box_shape
from epviewer.services.importing.shape_ids import stored_digest
from epviewer.services.importing.shape_matching import (
    ShapeMatcher,
    is_rectangle,
    rejoin_parts,
    same_box,
    same_geometry,
    same_label,
)
from epviewer.store.edits import RecordChange

# The least IoU at which two boxes are taken for the same object.
MOVED_IOU = 0.2  # one of ours, and what another tool has made of it under the same label
DRAFT_IOU = 0.5  # a draft, and a confirmed shape of its label
RELABELLED_IOU = 0.7  # either, when the labels differ


class MergeEffect(StrEnum):
    """What a merge does about one shape."""

    ADDED = "added"
    UPDATED = "updated"
    OUTLINE_REPLACED = "a box replaces the outline of"  # besides being updated
    REMOVED = "removed"
    CONFIRMED = "confirmed"  # it took the place of its draft
    ALREADY_PRESENT = "there already"
    STAYS_DELETED = "deleted here"
    BOTH_CHANGED = "changed on both sides"  # ours stays, and theirs is added as a draft
    CHANGED_THERE_ONLY = "deleted here, but changed there"  # theirs is added as a draft
    CHANGED_HERE_ONLY = "changed here, but deleted there"  # ours stays
    DIFFERS = "changed on one side or the other"  # ours stays, and theirs is added as a draft
    ONLY_HERE = "not in the file"  # ours stays


@dataclass(frozen=True)
class MergeBase:
    """What both sides started from, and how far the file can be trusted to have kept it."""

    shapes: Sequence[Shape]
    may_remove: Callable[[Shape], bool]  # whether the file would have this one, unless deleted
    keeps_attributes: bool  # whether a boolean that it lacks, such as `ignore`, was turned off


@dataclass
class ShapeMergeResult:
    """The changes that a merge makes to one photo's shapes, and what each came from."""

    changes: list[RecordChange] = field(default_factory=list)
    effects: dict[MergeEffect, Counter[str]] = field(default_factory=dict)  # shapes, by label
    # What the file holds now, for the next time that it comes.
    baseline_shapes: list[Shape] = field(default_factory=list)

    def record_effect(self, effect: MergeEffect, label: str) -> None:
        self.effects.setdefault(effect, Counter())[label] += 1


def merge_shapes(
    ours: Sequence[Shape], theirs: Sequence[Shape], merge_base: MergeBase | None, frame: Frame
) -> ShapeMergeResult:
    """Merge a file's shapes into ours. With no `merge_base`, it only adds and confirms.

    `theirs` have the labels, ids and positions that they would get as new shapes.
    """
    merged = ShapeMergeResult()
    if merge_base:
        ours, theirs = _merge_against_base(merged, ours, theirs, merge_base, frame)
    _add_new_shapes(merged, ours, theirs, frame)
    return merged


def merge_old_export(
    ours: Sequence[Shape], theirs: Sequence[Shape], frame: Frame
) -> ShapeMergeResult:
    """Merge an export of which no baseline was kept, so that nothing tells who has changed what."""
    merged = ShapeMergeResult()
    matcher = ShapeMatcher(ours, theirs, frame)
    matcher.match_by(stored_digest)
    matcher.match_by_geometry(same_label)
    unchanged = set(matcher.pairs)
    matcher.match_by_overlap(
        lambda old, given, iou: not old.draft and _is_reshaped(old, given, iou)
    )
    for index, given in enumerate(theirs):
        if index in unchanged:
            merged.record_effect(MergeEffect.ALREADY_PRESENT, given.label)
            given = apply_their_changes(
                ours[matcher.pairs[index]], given, frame, keeps_attributes=False
            )
        elif index in matcher.pairs:
            merged.changes.append(RecordChange(None, replace(given, draft=True)))
            merged.record_effect(MergeEffect.DIFFERS, given.label)
        else:
            merged.changes.append(RecordChange(None, given))
            merged.record_effect(MergeEffect.ADDED, given.label)
        merged.baseline_shapes.append(given)
    for index in matcher.unmatched_ours:
        if not ours[index].draft:
            merged.record_effect(MergeEffect.ONLY_HERE, ours[index].label)
    return merged


def _merge_against_base(
    merged: ShapeMergeResult,
    ours: Sequence[Shape],
    theirs: Sequence[Shape],
    merge_base: MergeBase,
    frame: Frame,
) -> tuple[list[Shape], list[Shape]]:
    """Settles the shapes of the baseline. Returns ours and theirs that are none of those."""
    theirs = rejoin_parts(merge_base.shapes, theirs, frame)
    matcher = ShapeMatcher(merge_base.shapes, theirs, frame)
    matcher.match_by_geometry(same_label)
    matcher.match_by_geometry(_may_correct)
    matcher.match_by_overlap(_is_reshaped)
    matcher.match_by(_size_key)

    unsettled = {shape.id: shape for shape in ours}
    drafts = {(shape.label, shape.parts): shape for shape in ours if shape.draft}
    for their_index, old_index in sorted(matcher.pairs.items()):
        old = merge_base.shapes[old_index]
        given = theirs[their_index]
        new = apply_their_changes(old, given, frame, merge_base.keeps_attributes)
        _settle_retained(merged, old, unsettled.pop(old.id, None), new, given, drafts)
    for old_index in matcher.unmatched_ours:
        old = merge_base.shapes[old_index]
        our_shape = unsettled.pop(old.id, None)
        if not merge_base.may_remove(old):
            merged.baseline_shapes.append(old)
        elif our_shape:
            _settle_deleted(merged, old, our_shape)
    return list(unsettled.values()), [theirs[index] for index in matcher.unmatched_theirs]


def _settle_retained(
    merged: ShapeMergeResult,
    old: Shape,
    ours: Shape | None,
    new: Shape,
    given: Shape,
    drafts: Mapping[tuple[str, tuple[Points, ...]], Shape],
) -> None:
    """A shape that the file still has. `new` is `old` with their changes, made from `given`."""
    if _is_alike(new, old) or (ours and _is_alike(new, ours)):
        effect = MergeEffect.ALREADY_PRESENT if ours else MergeEffect.STAYS_DELETED
        merged.record_effect(effect, new.label)
        merged.baseline_shapes.append(new)
    elif ours and _may_change(ours, old):
        updated = replace(
            ours,
            label=new.label,
            kind=new.kind,
            parts=new.parts,
            original=new.original,
            attributes=new.attributes,
            draft=new.draft,
        )
        merged.changes.append(RecordChange(ours, updated))
        merged.record_effect(MergeEffect.UPDATED, _change_of_label(old, new))
        if new.kind is ShapeKind.BOX and old.kind is not ShapeKind.BOX:
            merged.record_effect(MergeEffect.OUTLINE_REPLACED, new.label)
        merged.baseline_shapes.append(new)
    elif earlier := drafts.get((new.label, new.parts)):  # from a copy of this file
        merged.record_effect(MergeEffect.ALREADY_PRESENT, new.label)
        merged.baseline_shapes.append(replace(new, id=earlier.id))
    else:
        draft = replace(new, id=given.id, photo=given.photo, position=given.position)
        merged.changes.append(RecordChange(None, replace(draft, maker=given.maker, draft=True)))
        effect = MergeEffect.BOTH_CHANGED if ours else MergeEffect.CHANGED_THERE_ONLY
        merged.record_effect(effect, old.label)
        merged.baseline_shapes.append(draft)


def _settle_deleted(merged: ShapeMergeResult, old: Shape, ours: Shape) -> None:
    """A shape that the file no longer has."""
    if _may_change(ours, old):
        merged.changes.append(RecordChange(ours, None))
        merged.record_effect(MergeEffect.REMOVED, ours.label)
    else:
        merged.record_effect(MergeEffect.CHANGED_HERE_ONLY, ours.label)


def _add_new_shapes(
    merged: ShapeMergeResult, ours: Sequence[Shape], theirs: Sequence[Shape], frame: Frame
) -> None:
    """Adds those of theirs that we lack. A confirmed one takes the place of its draft."""
    matcher = ShapeMatcher(ours, theirs, frame)
    if ours and theirs:
        matcher.match_by(stored_digest)
        matcher.match_by_geometry(same_label)
        matcher.match_by_overlap(_confirms)
    for index, given in enumerate(theirs):
        if index not in matcher.pairs:
            merged.changes.append(RecordChange(None, given))
            merged.record_effect(MergeEffect.ADDED, given.label)
            merged.baseline_shapes.append(given)
            continue
        our_shape = ours[matcher.pairs[index]]
        new = apply_their_changes(our_shape, given, frame, keeps_attributes=False)
        if our_shape.draft and not given.draft:
            if new.parts != our_shape.parts:  # nothing of the draft is left
                new = replace(given, id=our_shape.id, position=our_shape.position)
            merged.changes.append(RecordChange(our_shape, new))
            merged.record_effect(MergeEffect.CONFIRMED, given.label)
        else:
            merged.record_effect(MergeEffect.ALREADY_PRESENT, given.label)
        merged.baseline_shapes.append(new)


def apply_their_changes(old: Shape, given: Shape, frame: Frame, keeps_attributes: bool) -> Shape:
    """`old` with what another tool has changed, but with all that its format merely could not hold.

    So a polygon that went out as a box, and came back with another label, is still a polygon.
    """
    attributes = _revised_attributes(old, given.attributes, keeps_attributes)
    new = replace(old, label=given.label, attributes=attributes, draft=old.draft and given.draft)
    if not same_geometry(old, given, frame) or _has_other_mask(old, given):
        if old.kind is ShapeKind.BOX and is_rectangle(given):
            given = box_shape(given.label, given.extent)
        return replace(new, kind=given.kind, parts=given.parts, original=given.original)
    if "box" in given.original and not _states_box_of(old, given, frame):
        # COCO's bbox alone was edited.
        if old.kind is ShapeKind.BOX:
            return new.with_parts([given.box.reshape(2, 2)])
        return replace(new, original={**old.original, "box": given.original["box"]})
    return new


def _states_box_of(old: Shape, given: Shape, frame: Frame) -> bool:
    if same_box(old.box, given.box, frame):  # nearly always, and with no extent to work out
        return True
    candidates = old.extent, given.extent, clip_box(old.box, frame)
    return any(same_box(box, given.box, frame) for box in candidates)


def _has_other_mask(old: Shape, given: Shape) -> bool:
    """Whether both are masks, of different areas: filling a hole leaves the outline as it was."""
    are_masks = all("segmentation" in shape.original for shape in (old, given))
    if not are_masks or old.original["segmentation"] == given.original["segmentation"]:
        return False
    return bool(old.original.get("area") != given.original.get("area"))


def _revised_attributes(
    old: Shape, given: Mapping[str, Any], keeps_attributes: bool
) -> Mapping[str, Any]:
    """A shape's attributes, with those that the file has really changed."""
    if given == old.attributes:
        return old.attributes
    exported = redact_attributes(old.attributes)
    # Tools fill in False, 0 or "" for an attribute that a shape did not have.
    declared = {name: value for name, value in given.items() if value or name in old.attributes}
    retained = dict(old.attributes)
    if keeps_attributes:  # a boolean that is false is left out of most files
        retained = {
            name: value for name, value in retained.items() if name in declared or value != 1
        }
    # VOC has one word for crowds and regions to ignore, and so has COCO.
    if retained.get("iscrowd") and not old.is_ignored:
        declared.pop("ignore", None)
    if retained.get("ignore") and not old.is_crowd:
        declared.pop("iscrowd", None)
    return retained | {
        name: value for name, value in declared.items() if value != exported.get(name)
    }


def _is_alike(first: Shape, second: Shape) -> bool:
    """Whether two shapes agree in all that a file of labels can change."""
    return (
        first.label == second.label
        and first.kind is second.kind
        and first.parts == second.parts
        and first.original == second.original
        and first.attributes == second.attributes
        and first.draft == second.draft
    )


def _may_change(ours: Shape, old: Shape) -> bool:
    """Whether our shape is still as in the baseline, and not locked."""
    return _is_alike(ours, old) and not ours.locked


def _may_correct(old: Shape, given: Shape) -> bool:
    """A detector's guess corrects nothing that a person has confirmed."""
    return old.draft or not given.draft


def _is_reshaped(old: Shape, given: Shape, overlap: float) -> bool:
    min_overlap = MOVED_IOU if old.label == given.label else RELABELLED_IOU
    return overlap >= min_overlap and _may_correct(old, given)


def _change_of_label(old: Shape, new: Shape) -> str:
    return old.label if old.label == new.label else f"{old.label} to {new.label}"


def _confirms(ours: Shape, theirs: Shape, overlap: float) -> bool:
    """Whether theirs is a confirmed shape of the object that our draft is of."""
    if theirs.draft or not ours.draft or theirs.is_crowd or theirs.is_ignored:
        return False
    return overlap >= (DRAFT_IOU if ours.label == theirs.label else RELABELLED_IOU)


def _size_key(shape: Shape) -> tuple[object, ...]:
    """What stays the same when a shape is dragged far away."""
    return shape.label, shape.draft, *boxes.sides(shape.box).round(1).tolist()
