"""Merging a file's shapes into those that a project has for one photo.

"Ours" are the project's shapes and "theirs" the file's. With a baseline, which is what the file
held when it last went out or came in, this is a three-way merge. Without one, it only adds.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from epviewer.formats.privacy import without_private
from epviewer.geometry import boxes
from epviewer.geometry.frame import Frame
from epviewer.scene.labels import Kind, Points, Shape, box_shape
from epviewer.store.edits import Change
from epviewer.workspace.shape_ids import digest_in
from epviewer.workspace.shape_matching import (
    Pairing,
    is_rectangle,
    rejoin_parts,
    same_box,
    same_geometry,
    same_label,
)

# The least IoU at which two boxes are taken for the same object.
MOVED_OVERLAP = 0.2  # one of ours, and what another tool has made of it under the same label
DRAFT_OVERLAP = 0.5  # a draft, and a confirmed shape of its label
RELABELLED_OVERLAP = 0.7  # either, when the labels differ


class Effect(StrEnum):
    """What a merge does about one shape."""

    ADDED = "added"
    UPDATED = "updated"
    REMOVED = "removed"
    CONFIRMED = "confirmed"  # it took the place of its draft
    KNOWN = "there already"
    STAYS_DELETED = "deleted here"
    BOTH_CHANGED = "changed on both sides"  # ours stays, and theirs is added as a draft
    CHANGED_THERE_ONLY = "deleted here, but changed there"  # theirs is added as a draft
    CHANGED_HERE_ONLY = "changed here, but deleted there"  # ours stays
    DIFFERS = "changed on one side or the other"  # ours stays, and theirs is added as a draft
    ONLY_HERE = "not in the file"  # ours stays


@dataclass(frozen=True)
class Common:
    """What both sides started from, and how far the file can be trusted to have kept it."""

    shapes: Sequence[Shape]
    may_remove: Callable[[Shape], bool]  # whether the file would have this one, unless deleted
    keeps_attributes: bool  # whether a switch that it lacks, such as `ignore`, was turned off


@dataclass
class Merged:
    changes: list[Change] = field(default_factory=list)
    effects: dict[Effect, Counter[str]] = field(default_factory=dict)  # shapes, by label
    baseline: list[Shape] = field(default_factory=list)  # for the next time that the file comes

    def count(self, effect: Effect, label: str) -> None:
        self.effects.setdefault(effect, Counter())[label] += 1


def merge(
    ours: Sequence[Shape], theirs: Sequence[Shape], common: Common | None, frame: Frame
) -> Merged:
    """`theirs` have the labels, ids and positions that they would get as new shapes."""
    merged = Merged()
    if common:
        ours, theirs = _merge_common(merged, ours, theirs, common, frame)
    _merge_others(merged, ours, theirs, frame)
    return merged


def merge_old_export(ours: Sequence[Shape], theirs: Sequence[Shape], frame: Frame) -> Merged:
    """For an export of which no baseline was kept, so that nothing tells which side has changed."""
    merged = Merged()
    pairing = Pairing(ours, theirs, frame)
    pairing.by_key([*map(digest_in, ours)], [*map(digest_in, theirs)])
    pairing.by_geometry(same_label)
    known = set(pairing.pairs)
    pairing.by_overlap(lambda old, given, iou: not old.draft and _is_reshaped(old, given, iou))
    for index, given in enumerate(theirs):
        if index in known:
            merged.count(Effect.KNOWN, given.label)
            given = revised(ours[pairing.pairs[index]], given, frame, keeps_attributes=False)
        elif index in pairing.pairs:
            merged.changes.append(Change(None, replace(given, draft=True)))
            merged.count(Effect.DIFFERS, given.label)
        else:
            merged.changes.append(Change(None, given))
            merged.count(Effect.ADDED, given.label)
        merged.baseline.append(given)
    for index in pairing.ours_left:
        if not ours[index].draft:
            merged.count(Effect.ONLY_HERE, ours[index].label)
    return merged


def _merge_common(
    merged: Merged, ours: Sequence[Shape], theirs: Sequence[Shape], common: Common, frame: Frame
) -> tuple[list[Shape], list[Shape]]:
    """Settles the shapes of the baseline. Returns ours and theirs that are none of those."""
    theirs = rejoin_parts(common.shapes, theirs, frame)
    pairing = Pairing(common.shapes, theirs, frame)
    pairing.by_geometry(same_label)
    pairing.by_geometry(_may_correct)
    pairing.by_overlap(_is_reshaped)
    if pairing.ours_left and pairing.theirs_left:
        pairing.by_key([*map(_size_key, common.shapes)], [*map(_size_key, theirs)])

    unsettled = {shape.id: shape for shape in ours}
    drafts = {(shape.label, shape.parts): shape for shape in ours if shape.draft}
    for their_index, old_index in sorted(pairing.pairs.items()):
        old = common.shapes[old_index]
        given = theirs[their_index]
        new = revised(old, given, frame, common.keeps_attributes)
        _settle_kept(merged, old, unsettled.pop(old.id, None), new, given, drafts)
    for old_index in pairing.ours_left:
        old = common.shapes[old_index]
        our_shape = unsettled.pop(old.id, None)
        if not common.may_remove(old):
            merged.baseline.append(old)
        elif our_shape:
            _settle_deleted(merged, old, our_shape)
    return list(unsettled.values()), [theirs[index] for index in pairing.theirs_left]


def _settle_kept(
    merged: Merged,
    old: Shape,
    ours: Shape | None,
    new: Shape,
    given: Shape,
    drafts: Mapping[tuple[str, tuple[Points, ...]], Shape],
) -> None:
    """A shape that the file still has. `new` is `old` with their changes, made from `given`."""
    if _is_alike(new, old) or (ours and _is_alike(new, ours)):
        merged.count(Effect.KNOWN if ours else Effect.STAYS_DELETED, new.label)
        merged.baseline.append(new)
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
        merged.changes.append(Change(ours, updated))
        merged.count(Effect.UPDATED, _change_of_label(old, new))
        merged.baseline.append(new)
    elif earlier := drafts.get((new.label, new.parts)):  # from a copy of this file
        merged.count(Effect.KNOWN, new.label)
        merged.baseline.append(replace(new, id=earlier.id))
    else:
        draft = replace(new, id=given.id, photo=given.photo, position=given.position)
        merged.changes.append(Change(None, replace(draft, maker=given.maker, draft=True)))
        merged.count(Effect.BOTH_CHANGED if ours else Effect.CHANGED_THERE_ONLY, old.label)
        merged.baseline.append(draft)


def _settle_deleted(merged: Merged, old: Shape, ours: Shape) -> None:
    """A shape that the file no longer has."""
    if _may_change(ours, old):
        merged.changes.append(Change(ours, None))
        merged.count(Effect.REMOVED, ours.label)
    else:
        merged.count(Effect.CHANGED_HERE_ONLY, ours.label)


def _merge_others(
    merged: Merged, ours: Sequence[Shape], theirs: Sequence[Shape], frame: Frame
) -> None:
    """Adds those of theirs that we lack. A confirmed one takes the place of its draft."""
    pairing = Pairing(ours, theirs, frame)
    if ours and theirs:
        pairing.by_key([*map(digest_in, ours)], [*map(digest_in, theirs)])
        pairing.by_geometry(same_label)
        pairing.by_overlap(_confirms)
    for index, given in enumerate(theirs):
        if index not in pairing.pairs:
            merged.changes.append(Change(None, given))
            merged.count(Effect.ADDED, given.label)
            merged.baseline.append(given)
            continue
        our_shape = ours[pairing.pairs[index]]
        new = revised(our_shape, given, frame, keeps_attributes=False)
        if our_shape.draft and not given.draft:
            if new.parts != our_shape.parts:  # nothing of the draft is left
                new = replace(given, id=our_shape.id, position=our_shape.position)
            merged.changes.append(Change(our_shape, new))
            merged.count(Effect.CONFIRMED, given.label)
        else:
            merged.count(Effect.KNOWN, given.label)
        merged.baseline.append(new)


def revised(old: Shape, given: Shape, frame: Frame, keeps_attributes: bool) -> Shape:
    """`old` with what another tool has changed, but with all that its format merely could not hold.

    So a polygon that went out as a box, and came back with another label, is still a polygon.
    """
    attributes = _revised_attributes(old, given.attributes, keeps_attributes)
    new = replace(old, label=given.label, attributes=attributes, draft=old.draft and given.draft)
    if not same_geometry(old, given, frame) or _has_other_mask(old, given):
        if old.kind is Kind.BOX and is_rectangle(given):
            given = box_shape(given.label, given.extent)
        return replace(new, kind=given.kind, parts=given.parts, original=given.original)
    if "box" in given.original and not _states_box_of(old, given, frame):
        # COCO's bbox alone was edited.
        if old.kind is Kind.BOX:
            return new.with_parts([given.box.reshape(2, 2)])
        return replace(new, original={**old.original, "box": given.original["box"]})
    return new


def _states_box_of(old: Shape, given: Shape, frame: Frame) -> bool:
    return any(same_box(box, given.box, frame) for box in (old.box, old.extent, given.extent))


def _has_other_mask(old: Shape, given: Shape) -> bool:
    """A hole may have been filled, which leaves the outline as it was."""
    are_masks = all("segmentation" in shape.original for shape in (old, given))
    if not are_masks or old.original["segmentation"] == given.original["segmentation"]:
        return False
    return bool(old.original.get("area") != given.original.get("area"))


def _revised_attributes(
    old: Shape, given: Mapping[str, Any], keeps_attributes: bool
) -> Mapping[str, Any]:
    if given == old.attributes:
        return old.attributes
    written = without_private(old.attributes)
    # Tools fill in False, 0 or "" for an attribute that a shape did not have.
    stated = {name: value for name, value in given.items() if value or name in old.attributes}
    kept = dict(old.attributes)
    if keeps_attributes:  # a switch that is off is left out of most files
        kept = {name: value for name, value in kept.items() if name in stated or value != 1}
    # VOC has one word for crowds and regions to ignore, and so has COCO.
    if kept.get("iscrowd") and not old.ignored:
        stated.pop("ignore", None)
    if kept.get("ignore") and not old.crowd:
        stated.pop("iscrowd", None)
    return kept | {name: value for name, value in stated.items() if value != written.get(name)}


def _is_alike(one: Shape, other: Shape) -> bool:
    """In all that a file of labels can change."""
    return (
        one.label == other.label
        and one.kind is other.kind
        and one.parts == other.parts
        and one.original == other.original
        and one.attributes == other.attributes
        and one.draft == other.draft
    )


def _may_change(ours: Shape, old: Shape) -> bool:
    return _is_alike(ours, old) and not ours.locked


def _may_correct(old: Shape, given: Shape) -> bool:
    """A detector's guess corrects nothing that a person has confirmed."""
    return old.draft or not given.draft


def _is_reshaped(old: Shape, given: Shape, overlap: float) -> bool:
    least = MOVED_OVERLAP if old.label == given.label else RELABELLED_OVERLAP
    return overlap >= least and _may_correct(old, given)


def _change_of_label(old: Shape, new: Shape) -> str:
    return old.label if old.label == new.label else f"{old.label} to {new.label}"


def _confirms(ours: Shape, theirs: Shape, overlap: float) -> bool:
    if theirs.draft or not ours.draft or theirs.crowd or theirs.ignored:
        return False
    return overlap >= (DRAFT_OVERLAP if ours.label == theirs.label else RELABELLED_OVERLAP)


def _size_key(shape: Shape) -> tuple[object, ...]:
    """What stays the same when a shape is dragged far away."""
    return shape.label, shape.draft, *boxes.sides(shape.box).round(1).tolist()
