"""Marking the current photo as done, after asking whatever has to be asked."""

from PySide6.QtWidgets import QMessageBox, QWidget

from epviewer.util.text import format_count, with_native_keys
from epviewer.workspace.label import finishing, label_edits
from epviewer.workspace.session import Session

_Button = QMessageBox.StandardButton


def finish_photo(parent: QWidget, session: Session, accepts_shown: bool = False) -> None:
    """Mark the photo as done, and go on to the next. See `finishing.plan_finishing`."""
    editor = session.editor
    plan = _mark_done(parent, session, accepts_shown)
    if plan is None:
        return
    parts = [f"{plan.photo} is done"]
    if plan.accepted:
        parts.append(f"accepted {format_count(len(plan.accepted), 'draft')}")
    if count := plan.dropped_likely_count:
        parts.append(f"dropped {format_count(count, 'likely draft')} that the slider hid")
    if editor.photo_index.totals.done_count == len(editor.photo_index.names):
        parts.append(with_native_keys("that was the last, and Ctrl+E exports the labels"))
    if accepts_shown and session.tools.current.is_plane_tool:
        session.tools.activate(session.tools.check)  # or the next click would place a corner
    editor.go_by_offset(1)
    editor.show_status("; ".join(parts))


def set_done(parent: QWidget, session: Session, done: bool) -> None:
    """Mark the photo as done or not, and stay on it."""
    if done:
        _mark_done(parent, session, accepts_shown=False)
    else:
        label_edits.set_done(session.editor, False)
    session.editor.notify_changed()  # the checkbox has changed, even if nothing else has


def _mark_done(
    parent: QWidget, session: Session, accepts_shown: bool
) -> finishing.FinishingPlan | None:
    """Returns the plan that was carried out, or None if the photo is not done."""
    editor = session.editor
    if not session.finish_shapes():
        return None
    with editor.catch_user_errors():
        plan = finishing.plan_finishing(editor, accepts_shown)
        if accepts_shown and plan.is_untouched and session.drafter.current_photo == plan.photo:
            editor.show_status("Not done yet: its drafts are on their way")
            return None
        if not _may_drop_likely_drafts(parent, session, plan):
            return None
        answer = _ask(parent, plan, accepts_shown)
        is_agreed = answer in (_Button.Yes, _Button.No, _Button.Ok)
        if is_agreed and finishing.mark_done(editor, plan, answer == _Button.Yes):
            return plan
    return None


def _may_drop_likely_drafts(
    parent: QWidget, session: Session, plan: finishing.FinishingPlan
) -> bool:
    """The user is asked once for each place of the slider, which may have been left there."""
    threshold = session.editor.draft_threshold
    if not plan.dropped_likely_count or threshold == session.suggester.agreed_threshold:
        return True
    question = (
        f"The slider hides {format_count(plan.dropped_likely_count, 'likely draft')}. "
        f"Reject whatever scores under {threshold:.2f}, in this photo and the next ones?\n\n"
        "Those objects then count as background."
    )
    buttons = _Button.Ok | _Button.Cancel
    answer = QMessageBox.question(parent, "Mark as done", question, buttons, _Button.Cancel)
    if answer == _Button.Ok:
        session.suggester.agreed_threshold = threshold
    return answer == _Button.Ok


def _ask(parent: QWidget, plan: finishing.FinishingPlan, accepts_shown: bool) -> int:
    if plan.undecided:
        state = "hidden" if accepts_shown else "open"
        question = (
            f"This photo has {format_count(len(plan.undecided), f'{state} draft')}. "
            "Accept them as labels?\n\nNo rejects them, and their objects count as background."
        )
        buttons = _Button.Yes | _Button.No | _Button.Cancel
        return QMessageBox.question(parent, "Mark as done", question, buttons, _Button.Yes)
    if plan.is_untouched:
        question = (
            "Nothing is labelled in this photo. Mark it as done?\n\n"
            "It is then exported as a photo that has none of the objects."
        )
        buttons = _Button.Ok | _Button.Cancel
        return QMessageBox.question(parent, "Mark as done", question, buttons, _Button.Ok)
    return _Button.Ok
