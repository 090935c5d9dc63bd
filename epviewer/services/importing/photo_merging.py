"""Choosing how a photo's imported shapes are merged, and what the source may remove."""

from collections import Counter
from dataclasses import replace

from epviewer.formats.common.edge_cutting import is_outside
from epviewer.formats.common.label_formats import LabelFormat
from epviewer.records.labels import Shape
from epviewer.services.baselines import format_can_hold
from epviewer.services.importing.baseline_matching import BaselineCandidate
from epviewer.services.importing.context import ImportContext, PlacedPhoto
from epviewer.services.importing.shape_merging import (
    MergeBase,
    MergeEffect,
    ShapeMergeResult,
    merge_old_export,
    merge_shapes,
)


def merge_photo_shapes(
    context: ImportContext,
    placed: PlacedPhoto,
    ancestor: BaselineCandidate | None,
    is_only_file: bool,
) -> ShapeMergeResult:
    """Merge the source's shapes into the photo's plan, against the baseline they descend from."""
    plan = placed.plan
    shapes = placed.shapes
    if not is_only_file:  # an earlier file may have added some
        shapes = [
            replace(shape, position=position)
            for position, shape in enumerate(shapes, plan.next_position)
        ]
    merged = _merge(context, placed, shapes, ancestor)
    context.add_changes(merged.changes)
    plan.shapes += [change.after for change in merged.changes if isinstance(change.after, Shape)]
    for effect, counts in merged.effects.items():
        plan.effects.setdefault(effect, Counter()).update(counts)
    return merged


def _merge(
    context: ImportContext,
    placed: PlacedPhoto,
    theirs: list[Shape],
    ancestor: BaselineCandidate | None,
) -> ShapeMergeResult:
    ours = placed.plan.shapes
    entry = placed.plan.entry
    if ancestor:
        return merge_shapes(ours, theirs, _merge_base(context, placed, ancestor), entry.frame)
    listed_photo = placed.incoming.parsed
    is_labelled = any(not shape.draft for shape in ours)
    if is_labelled and listed_photo.is_epviewer_export and not listed_photo.extension.baseline:
        return merge_old_export(ours, theirs, entry.frame)
    merged = merge_shapes(ours, theirs, None, entry.frame)
    if is_labelled and listed_photo.is_exhaustive and MergeEffect.ADDED in merged.effects:
        message = "whose labels are no later version of an export, so they only add to yours"
        context.messages.add_note("photo", message, entry.path)
    return merged


def _merge_base(
    context: ImportContext, placed: PlacedPhoto, ancestor: BaselineCandidate
) -> MergeBase:
    listed_photo = placed.incoming.parsed
    names_baseline = bool(listed_photo.extension.baseline)
    lists_everything = listed_photo.is_exhaustive and not listed_photo.skipped_labels
    # With no id, a file that lists its classes may be a selection of them.
    is_selection = context.listing.declares_categories and not names_baseline
    looked_for = None
    if listed_photo.complete_labels is not None:
        name_by_category = context.labels.name_by_category
        looked_for = {name_by_category.get(category) for category in listed_photo.complete_labels}

    def may_remove(shape: Shape) -> bool:
        if not lists_everything:
            return False
        if is_selection and shape.label not in context.labels.listed_names:
            return False
        is_coco = LabelFormat.COCO in context.listing.formats
        if is_coco and not names_baseline and is_outside(shape, ancestor.baseline.frame):
            return False  # it was only in epviewer's own field, which another tool has dropped
        if looked_for is not None and shape.label not in looked_for:
            return False
        return all(
            format_can_hold(label_format, shape, ancestor.baseline.frame)
            for label_format in context.listing.formats
        )

    return MergeBase(ancestor.shapes, may_remove, keeps_attributes=names_baseline)
