"""Putting into words what an import has done, or would do."""

import os
from collections import Counter
from collections.abc import Iterator

from epviewer.photos.listing import sort_naturally
from epviewer.records.labels import Shape
from epviewer.records.project import LabelBaseline
from epviewer.services.importing.context import PhotoImportPlan
from epviewer.services.importing.plan import ImportPlan
from epviewer.services.importing.reading import IncomingLabels
from epviewer.services.importing.shape_merging import MergeEffect
from epviewer.services.requests import TransferOutcome
from epviewer.util.messages import Messages
from epviewer.util.text import format_count, format_list

_NOT_FOUND = "not found; the labels are kept until the photo is there, or you import with --images"
_NOTES = {
    MergeEffect.OUTLINE_REPLACED: "whose box was changed in the file, and has replaced its outline",
    MergeEffect.BOTH_CHANGED: (
        "changed both here and in the file; yours stays, and theirs is a draft"
    ),
    MergeEffect.CHANGED_THERE_ONLY: "deleted here but changed in the file, and now a draft",
    MergeEffect.CHANGED_HERE_ONLY: "deleted in the file but changed or locked here, and kept",
    MergeEffect.DIFFERS: (
        "unlike in this export of an earlier epviewer; yours stays, theirs is a draft"
    ),
    MergeEffect.ONLY_HERE: "not in this export of an earlier epviewer, and kept",
    MergeEffect.STAYS_DELETED: "deleted here since, and not brought back",
}
_AS_DRAFTS = MergeEffect.BOTH_CHANGED, MergeEffect.CHANGED_THERE_ONLY, MergeEffect.DIFFERS
_CONFLICTS = MergeEffect.BOTH_CHANGED, MergeEffect.CHANGED_THERE_ONLY, MergeEffect.CHANGED_HERE_ONLY
_CORRECTIONS = MergeEffect.UPDATED, MergeEffect.REMOVED, MergeEffect.CONFIRMED
_NO_CHANGE = MergeEffect.ALREADY_PRESENT, MergeEffect.STAYS_DELETED, MergeEffect.ONLY_HERE


def summarise_import(
    plan: ImportPlan,
    incoming: IncomingLabels,
    odd_shapes: Messages,
    moved_count: int,
    dry_run: bool,
) -> TransferOutcome:
    """All that the user is told. `moved_count` photos were found under other names."""
    messages = plan.messages
    by_path = {photo.entry.path: photo for photo in plan.photos}
    photos = [by_path[path] for path in sort_naturally(by_path)]
    for file in plan.unpacked_photos:
        messages.add_note("photo", "taken out of the source, to lie beside the project", str(file))
    unseen = [photo.entry.path for photo in photos if not photo.entry.hash]
    missing = [file for file in map(plan.project.absolute_path, unseen) if not os.path.isfile(file)]
    for file in missing:
        messages.add_note("photo", _NOT_FOUND, str(file))
    for photo in photos:
        for effect, note in _NOTES.items():
            for label in photo.effects.get(effect, Counter()).elements():
                messages.add_note("shape", note, f"{photo.entry.path} ({label})")
    moved = Messages()
    moved.add_note(
        "photo", "found at another place, where the labels have followed", count=moved_count
    )

    change_lines = []
    if plan.new_labels:
        change_lines.append(f"new labels: {', '.join(label.name for label in plan.new_labels)}")
    for photo in photos:
        if line := _describe_changes(photo):
            change_lines.append(line)
    rewrite_paths = incoming.unpacker.rewrite_paths
    return TransferOutcome(
        summary=_summary(plan, incoming, dry_run),
        notes=[rewrite_paths(line) for line in messages.notes + odd_shapes.notes + moved.notes],
        problems=[rewrite_paths(line) for line in messages.problems],
        missing_count=len(missing),
        moved_count=moved_count,
        resized_count=plan.resized_count,
        change_lines=change_lines,
        has_changes=any(not isinstance(change.record, LabelBaseline) for change in plan.changes),
    )


def _summary(plan: ImportPlan, incoming: IncomingLabels, dry_run: bool) -> str:
    """Such as "imported 3 new shapes on 2 photos from COCO JSON; 1 updated"."""
    totals = Counter[MergeEffect]()
    for photo in plan.photos:
        totals.update({effect: labels.total() for effect, labels in photo.effects.items()})

    if not any(totals[effect] for effect in _CORRECTIONS):
        imported = [format_count(totals[MergeEffect.ADDED], "shape")]
    elif totals[MergeEffect.ADDED]:
        imported = [format_count(totals[MergeEffect.ADDED], "new shape")]
    else:
        imported = ["corrections"]
    if plane_count := sum(photo.has_new_plane for photo in plan.photos):
        imported.append(format_count(plane_count, "homography", "homographies"))

    verb = "would import" if dry_run else "imported"
    photos = format_count(len(plan.photos), "photo")
    formats = format_list([label_format.display_name for label_format in incoming.listing.formats])
    headline = f"{verb} {format_list(imported)} on {photos} from {formats}"
    return "; ".join([headline, *_summary_details(plan, totals)])


def _summary_details(plan: ImportPlan, totals: Counter[MergeEffect]) -> Iterator[str]:
    new_drafts = sum(
        isinstance(after, Shape) and after.draft and not before for before, after in plan.changes
    )
    if scored := new_drafts - sum(totals[effect] for effect in _AS_DRAFTS):
        yield f"{format_count(scored, 'is a draft', 'are drafts')}, having a detector's score"
    if updated := totals[MergeEffect.UPDATED]:
        yield f"{updated:,} updated"
    if removed := totals[MergeEffect.REMOVED]:
        yield f"{removed:,} removed"
    if confirmed := totals[MergeEffect.CONFIRMED]:
        yield f"{format_count(confirmed, 'draft')} confirmed"
    if conflicts := sum(totals[effect] for effect in _CONFLICTS):
        yield f"{conflicts:,} changed on both sides"
    if differing := totals[MergeEffect.DIFFERS]:
        yield f"{differing:,} to check against yours"
    if present := totals[MergeEffect.ALREADY_PRESENT]:
        yield f"{format_count(present, 'was', 'were')} there already"
    if problems := len(plan.messages.problems):
        yield f"{format_count(problems, 'entry', 'entries')} set aside"


def _describe_changes(photo: PhotoImportPlan) -> str:
    """Such as "a.jpg: updated plate (2); removed fork (1)". Empty if nothing changes."""
    parts = []
    for effect in MergeEffect:
        if effect in photo.effects and effect not in _NO_CHANGE:
            labels = sorted(photo.effects[effect].items())
            counts = ", ".join(f"{label} ({count})" for label, count in labels)
            parts.append(f"{effect} {counts}")
    if photo.has_new_plane:
        parts.append("gets a homography")
    if photo.entry.split != (photo.old_entry.split if photo.old_entry else ""):
        parts.append(f"joins the split {photo.entry.split}")
    if photo.entry.done and not (photo.old_entry and photo.old_entry.done):
        parts.append("becomes done")
    return f"{photo.entry.path}: {'; '.join(parts)}" if parts else ""
