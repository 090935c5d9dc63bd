"""Marking a photo as done, which settles all of its drafts in the same step.

What has no shape in a done photo counts as background. So the user is asked about any draft that
they may have meant to keep, and about a photo on which they have done nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from epviewer.records.labels import Shape
from epviewer.records.project import RejectedDraft
from epviewer.store.edits import removals_of
from epviewer.util.text import format_count
from epviewer.workspace.label import label_edits
from epviewer.workspace.label.drafts import LIKELY_SCORE, accepting_changes, count_likely
from epviewer.workspace.label.shape_edits import is_in_sight
from epviewer.workspace.project.editor import ProjectEditor


@dataclass(frozen=True)
class FinishingPlan:
    """What marking the current photo as done will do to its drafts, and what to ask first."""

    photo: str | None
    accepted: tuple[Shape, ...]
    undecided: tuple[Shape, ...]  # for the user to accept or reject, all together
    rejected: tuple[Shape, ...]
    is_untouched: bool  # nothing is labelled on it, and no draft was turned down

    @property
    def dropped_likely_count(self) -> int:
        """Of the rejected drafts, those that only a high threshold has kept out of sight."""
        return count_likely(self.rejected)


def plan_finishing(editor: ProjectEditor, accepts_shown: bool) -> FinishingPlan:
    """With `accepts_shown`, the user has said that what they see is right, and is all there is."""
    accepted = []
    undecided: list[Shape] = []
    rejected: list[Shape] = []
    for draft in (shape for shape in editor.all_shapes if shape.draft):
        if draft.is_faint(editor.draft_threshold):
            if accepts_shown or draft.is_faint(LIKELY_SCORE):
                rejected.append(draft)
            else:
                undecided.append(draft)
        elif accepts_shown and is_in_sight(editor, draft):
            accepted.append(draft)
        else:
            undecided.append(draft)
    return FinishingPlan(
        photo=editor.photo_name,
        accepted=tuple(accepted),
        undecided=tuple(undecided),
        rejected=tuple(rejected),
        is_untouched=not undecided and _is_untouched(editor),
    )


def mark_done(editor: ProjectEditor, plan: FinishingPlan, accepts_undecided: bool = False) -> bool:
    """Carry out a plan as one step, and return whether it still applied.

    Drafts may have arrived while the user was being asked, and those they have not seen.
    """
    drafts = {shape.id: shape for shape in editor.all_shapes if shape.draft}
    planned = (*plan.accepted, *plan.undecided, *plan.rejected)
    if editor.photo_name != plan.photo or drafts != {draft.id: draft for draft in planned}:
        editor.show_status("Not done yet: its drafts have changed meanwhile")
        return False
    accepted: Sequence[Shape] = plan.accepted
    rejected: Sequence[Shape] = plan.rejected
    if accepts_undecided:
        accepted = plan.accepted + plan.undecided
    else:
        rejected = plan.rejected + plan.undecided
    title = "Mark as done"
    if accepted:
        title = f"Accept {format_count(len(accepted), 'draft')}, and mark as done"
    changes = [*accepting_changes(accepted), *removals_of(rejected)]
    editor.commit(title, [*changes, *label_edits.done_changes(editor, done=True)])
    entry = editor.photo_labels.entry
    return bool(entry and entry.done)


def _is_untouched(editor: ProjectEditor) -> bool:
    stored = editor.photo_labels
    if stored.shapes or stored.complete or (stored.entry and stored.entry.done):
        return False
    return not editor.project.records(RejectedDraft, photo=editor.photo_name)
