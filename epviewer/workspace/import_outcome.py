"""Putting into words what an import has done, or would do."""

import os
from collections import Counter

from epviewer.scene.folders import in_natural_order
from epviewer.scene.labels import Shape
from epviewer.scene.records import Baseline
from epviewer.scene.remarks import Remarks
from epviewer.scene.words import counted, listed
from epviewer.workspace.import_plan import ImportPlan, PhotoPlan
from epviewer.workspace.incoming import Incoming
from epviewer.workspace.merging import Effect
from epviewer.workspace.requests import Outcome

_NOT_FOUND = "not found; the labels are kept until the photo is there, or you import with --images"
_NOTES = {
    Effect.BOTH_CHANGED: "changed both here and in the file; yours stays, and theirs is a draft",
    Effect.CHANGED_THERE_ONLY: "deleted here but changed in the file, and now a draft",
    Effect.CHANGED_HERE_ONLY: "deleted in the file but changed or locked here, and kept",
    Effect.DIFFERS: "unlike in this export of an earlier epviewer; yours stays, theirs is a draft",
    Effect.ONLY_HERE: "not in this export of an earlier epviewer, and kept",
    Effect.STAYS_DELETED: "deleted here since, and not brought back",
}
_AS_DRAFTS = Effect.BOTH_CHANGED, Effect.CHANGED_THERE_ONLY, Effect.DIFFERS
_CONFLICTS = Effect.BOTH_CHANGED, Effect.CHANGED_THERE_ONLY, Effect.CHANGED_HERE_ONLY
_NO_CHANGE = Effect.KNOWN, Effect.STAYS_DELETED, Effect.ONLY_HERE


def outcome_of(
    plan: ImportPlan, incoming: Incoming, flaws: Remarks, moved: int, is_trial: bool
) -> Outcome:
    """`moved` photos of the project were found under other names."""
    remarks = plan.remarks
    by_path = {photo.entry.path: photo for photo in plan.photos.values()}
    photos = [by_path[path] for path in in_natural_order(by_path)]
    for place in plan.unpacked_photos:
        remarks.note("photo", "taken out of the source, to lie beside the project", str(place))
    unseen = [plan.project.file_of(one.entry.path) for one in photos if not one.entry.hash]
    absent = [file for file in unseen if not os.path.isfile(file)]
    for file in absent:
        remarks.note("photo", _NOT_FOUND, str(file))
    for photo in photos:
        for effect, words in _NOTES.items():
            for label in photo.effects.get(effect, Counter()).elements():
                remarks.note("shape", words, f"{photo.entry.path} ({label})")
    flaws.note("photo", "found at another place, where the labels have followed", count=moved)

    changes = [line for photo in photos if (line := _line_for(photo))]
    if plan.new_labels:
        changes.insert(0, f"new labels: {', '.join(label.name for label in plan.new_labels)}")
    in_words = incoming.staging.in_words
    return Outcome(
        summary=_summary(plan, incoming, is_trial),
        notes=[in_words(line) for line in remarks.notes + flaws.notes],
        problems=[in_words(line) for line in remarks.problems],
        absent=len(absent),
        moved=moved,
        resized=plan.resized,
        changes=changes,
        has_changes=any(not isinstance(change.record, Baseline) for change in plan.changes),
    )


def _summary(plan: ImportPlan, incoming: Incoming, is_trial: bool) -> str:
    totals = Counter[Effect]()
    for photo in plan.photos.values():
        totals.update({effect: labels.total() for effect, labels in photo.effects.items()})
    updates = totals[Effect.UPDATED] or totals[Effect.REMOVED] or totals[Effect.CONFIRMED]
    taken = [counted(totals[Effect.ADDED], "new shape" if updates else "shape")]
    if updates and not totals[Effect.ADDED]:
        taken = ["corrections"]
    if planes := sum(photo.has_new_plane for photo in plan.photos.values()):
        taken.append(counted(planes, "homography", "homographies"))
    verb = "would import" if is_trial else "imported"
    formats = listed([form.words for form in incoming.listing.formats])
    parts = [f"{verb} {listed(taken)} on {counted(len(plan.photos), 'photo')} from {formats}"]

    conflicts = sum(totals[effect] for effect in _CONFLICTS)
    drafts = sum(isinstance(new, Shape) and new.draft and not old for old, new in plan.changes)
    drafts -= sum(totals[effect] for effect in _AS_DRAFTS)
    problems = len(plan.remarks.problems)
    for count, words in (
        (drafts, f"{counted(drafts, 'is a draft', 'are drafts')}, having a detector's score"),
        (totals[Effect.UPDATED], f"{totals[Effect.UPDATED]:,} updated"),
        (totals[Effect.REMOVED], f"{totals[Effect.REMOVED]:,} removed"),
        (totals[Effect.CONFIRMED], f"{counted(totals[Effect.CONFIRMED], 'draft')} confirmed"),
        (conflicts, f"{conflicts:,} changed on both sides"),
        (totals[Effect.DIFFERS], f"{totals[Effect.DIFFERS]:,} to check against yours"),
        (totals[Effect.KNOWN], f"{counted(totals[Effect.KNOWN], 'was', 'were')} there already"),
        (problems, f"{counted(problems, 'entry', 'entries')} set aside"),
    ):
        if count:
            parts.append(words)
    return "; ".join(parts)


def _line_for(photo: PhotoPlan) -> str:
    """Such as "a.jpg: updated plate (2); removed fork (1)". Empty if nothing changes."""
    parts = []
    for effect in Effect:
        if effect in photo.effects and effect not in _NO_CHANGE:
            labels = sorted(photo.effects[effect].items())
            parts.append(f"{effect} {', '.join(f'{label} ({n})' for label, n in labels)}")
    if photo.has_new_plane:
        parts.append("gets a homography")
    if photo.entry.split != (photo.before.split if photo.before else ""):
        parts.append(f"joins the split {photo.entry.split}")
    if photo.entry.done and not (photo.before and photo.before.done):
        parts.append("becomes done")
    return f"{photo.entry.path}: {'; '.join(parts)}" if parts else ""
