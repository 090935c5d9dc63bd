"""Putting into words what an import has done, or would do."""

import os
from collections import Counter

from epviewer.photos.listing import sort_naturally
from epviewer.records.labels import Shape
from epviewer.records.project import LabelBaseline
from epviewer.services.importing.plan import ImportPlan, PhotoImportPlan
from epviewer.services.importing.reading import IncomingLabels
from epviewer.services.importing.shape_merging import MergeEffect
from epviewer.services.requests import TransferOutcome
from epviewer.util.messages import Messages
from epviewer.util.text import format_count, format_list

_NOT_FOUND = "not found; the labels are kept until the photo is there, or you import with --images"
_NOTES = {
    MergeEffect.BOTH_CHANGED: "changed both here and in the file; yours stays, and theirs is a draft",
    MergeEffect.CHANGED_THERE_ONLY: "deleted here but changed in the file, and now a draft",
    MergeEffect.CHANGED_HERE_ONLY: "deleted in the file but changed or locked here, and kept",
    MergeEffect.DIFFERS: "unlike in this export of an earlier epviewer; yours stays, theirs is a draft",
    MergeEffect.ONLY_HERE: "not in this export of an earlier epviewer, and kept",
    MergeEffect.STAYS_DELETED: "deleted here since, and not brought back",
}
_AS_DRAFTS = MergeEffect.BOTH_CHANGED, MergeEffect.CHANGED_THERE_ONLY, MergeEffect.DIFFERS
_CONFLICTS = MergeEffect.BOTH_CHANGED, MergeEffect.CHANGED_THERE_ONLY, MergeEffect.CHANGED_HERE_ONLY
_NO_CHANGE = MergeEffect.ALREADY_PRESENT, MergeEffect.STAYS_DELETED, MergeEffect.ONLY_HERE


def summarise_import(
    plan: ImportPlan, incoming: IncomingLabels, flaws: Messages, moved: int, is_trial: bool
) -> TransferOutcome:
    """`moved` photos of the project were found under other names."""
    remarks = plan.messages
    by_path = {photo.entry.path: photo for photo in plan.photos.values()}
    photos = [by_path[path] for path in sort_naturally(by_path)]
    for place in plan.unpacked_photos:
        remarks.add_note("photo", "taken out of the source, to lie beside the project", str(place))
    unseen = [plan.project.absolute_path(one.entry.path) for one in photos if not one.entry.hash]
    absent = [file for file in unseen if not os.path.isfile(file)]
    for file in absent:
        remarks.add_note("photo", _NOT_FOUND, str(file))
    for photo in photos:
        for effect, words in _NOTES.items():
            for label in photo.effects.get(effect, Counter()).elements():
                remarks.add_note("shape", words, f"{photo.entry.path} ({label})")
    flaws.add_note("photo", "found at another place, where the labels have followed", count=moved)

    changes = [line for photo in photos if (line := _line_for(photo))]
    if plan.new_labels:
        changes.insert(0, f"new labels: {', '.join(label.name for label in plan.new_labels)}")
    in_words = incoming.unpacker.rewrite_paths
    return TransferOutcome(
        summary=_summary(plan, incoming, is_trial),
        notes=[in_words(line) for line in remarks.notes + flaws.notes],
        problems=[in_words(line) for line in remarks.problems],
        missing_count=len(absent),
        moved_count=moved,
        resized_count=plan.resized_count,
        change_lines=changes,
        has_changes=any(not isinstance(change.record, LabelBaseline) for change in plan.changes),
    )


def _summary(plan: ImportPlan, incoming: IncomingLabels, is_trial: bool) -> str:
    totals = Counter[MergeEffect]()
    for photo in plan.photos.values():
        totals.update({effect: labels.total() for effect, labels in photo.effects.items()})
    updates = (
        totals[MergeEffect.UPDATED] or totals[MergeEffect.REMOVED] or totals[MergeEffect.CONFIRMED]
    )
    taken = [format_count(totals[MergeEffect.ADDED], "new shape" if updates else "shape")]
    if updates and not totals[MergeEffect.ADDED]:
        taken = ["corrections"]
    if planes := sum(photo.has_new_plane for photo in plan.photos.values()):
        taken.append(format_count(planes, "homography", "homographies"))
    verb = "would import" if is_trial else "imported"
    formats = format_list([form.display_name for form in incoming.listing.formats])
    parts = [
        f"{verb} {format_list(taken)} on {format_count(len(plan.photos), 'photo')} from {formats}"
    ]

    conflicts = sum(totals[effect] for effect in _CONFLICTS)
    drafts = sum(isinstance(new, Shape) and new.draft and not old for old, new in plan.changes)
    drafts -= sum(totals[effect] for effect in _AS_DRAFTS)
    problems = len(plan.messages.problems)
    for count, words in (
        (drafts, f"{format_count(drafts, 'is a draft', 'are drafts')}, having a detector's score"),
        (totals[MergeEffect.UPDATED], f"{totals[MergeEffect.UPDATED]:,} updated"),
        (totals[MergeEffect.REMOVED], f"{totals[MergeEffect.REMOVED]:,} removed"),
        (
            totals[MergeEffect.CONFIRMED],
            f"{format_count(totals[MergeEffect.CONFIRMED], 'draft')} confirmed",
        ),
        (conflicts, f"{conflicts:,} changed on both sides"),
        (totals[MergeEffect.DIFFERS], f"{totals[MergeEffect.DIFFERS]:,} to check against yours"),
        (
            totals[MergeEffect.ALREADY_PRESENT],
            f"{format_count(totals[MergeEffect.ALREADY_PRESENT], 'was', 'were')} there already",
        ),
        (problems, f"{format_count(problems, 'entry', 'entries')} set aside"),
    ):
        if count:
            parts.append(words)
    return "; ".join(parts)


def _line_for(photo: PhotoImportPlan) -> str:
    """Such as "a.jpg: updated plate (2); removed fork (1)". Empty if nothing changes."""
    parts = []
    for effect in MergeEffect:
        if effect in photo.effects and effect not in _NO_CHANGE:
            labels = sorted(photo.effects[effect].items())
            parts.append(f"{effect} {', '.join(f'{label} ({n})' for label, n in labels)}")
    if photo.has_new_plane:
        parts.append("gets a homography")
    if photo.entry.split != (photo.old_entry.split if photo.old_entry else ""):
        parts.append(f"joins the split {photo.entry.split}")
    if photo.entry.done and not (photo.old_entry and photo.old_entry.done):
        parts.append("becomes done")
    return f"{photo.entry.path}: {'; '.join(parts)}" if parts else ""
