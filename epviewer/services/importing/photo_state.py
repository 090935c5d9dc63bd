"""What an import makes of a photo's progress, split and homography."""

from dataclasses import replace

from epviewer.records.project import CompleteLabel, LabelBaseline
from epviewer.records.splits import is_held_out, split_role, strictest_split
from epviewer.services.importing.context import ImportContext, PlacedPhoto
from epviewer.store.edits import RecordChange, additions_of


def merge_progress(
    context: ImportContext, placed: PlacedPhoto, baseline: LabelBaseline | None
) -> bool:
    """Mark the photo as done and its labels as complete. Returns whether the file is done."""
    plan = placed.plan
    is_done = placed.photo.done
    labels = context.labels.complete_labels(placed.incoming)
    if baseline and baseline.is_from_our_export and not _was_finished_there(placed, baseline):
        # A trip through another tool finishes nothing.
        is_done = baseline.done
        if is_done and plan.entry.done:
            labels &= context.labels.new_labels.keys()
        else:
            labels = set()
    elif baseline and baseline.done and not plan.entry.done:
        labels = set()  # it has been reopened here
    else:
        plan.entry = replace(plan.entry, done=plan.entry.done or is_done)
    added = sorted(labels - plan.complete_labels)
    context.add_changes(additions_of(CompleteLabel(plan.entry.path, label) for label in added))
    plan.complete_labels.update(added)
    return is_done


def _was_finished_there(placed: PlacedPhoto, baseline: LabelBaseline) -> bool:
    """Whether epviewer's own field in the file says that it is done, and the baseline is not."""
    return bool(placed.incoming.parsed.extension.done) and not baseline.done


def merge_split(
    context: ImportContext, placed: PlacedPhoto, baseline: LabelBaseline | None
) -> None:
    """Take the source's split. Where the two disagree, what either side holds out stays so."""
    plan = placed.plan
    ours = plan.entry.split
    theirs = placed.photo.split
    if not theirs or (split_role(ours) or ours) == (split_role(theirs) or theirs):
        return
    if not ours and baseline and baseline.is_from_our_export and not is_held_out(theirs):
        return  # an export has to put a photo with no split somewhere
    if not ours or is_held_out(theirs):
        plan.entry = replace(plan.entry, split=strictest_split([ours, theirs]))
    if ours:
        message = f"in {ours} here and in {theirs} there, now in {plan.entry.split}"
        context.messages.add_note("photo", message, plan.entry.path)


def merge_plane(context: ImportContext, placed: PlacedPhoto) -> None:
    """Take the source's homography, unless the photo has one. Only a drafted one gives way."""
    plan = placed.plan
    if not placed.photo.plane:
        return
    theirs = replace(placed.photo.plane, photo=plan.entry.path)
    if not plan.plane:
        plan.plane = theirs
        plan.has_new_plane = True
        context.add_changes(additions_of([theirs]))
    elif plan.plane.draft and not theirs.draft:
        context.add_changes([RecordChange(plan.plane, theirs)])
        plan.plane = theirs
        plan.has_new_plane = True
    elif plan.plane != theirs and not theirs.draft:
        message = "with another homography in the project, which stays"
        context.messages.add_note("photo", message, plan.entry.path)
