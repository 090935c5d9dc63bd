"""The slider that sets the score from which drafts show, and what drafting is at."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.workspace.session import Session

SLIDER_STEPS = 100
# The list's counts take a while in a large project, so they wait until the slider rests.
RECOUNT_MILLISECONDS = 400


class DraftControls(QWidget):
    """Two lines in the Label view's panel, which never change their size."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.slider = controls.slider(0, SLIDER_STEPS, self._on_slider_moved)
        self.slider.setAccessibleName("score from which drafts show")
        self.slider.setToolTip("Drafts that score less are out of sight, and are never accepted")
        self.threshold_label = style.plain_label()
        self.state_label = style.plain_label()
        self.state_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._recount_timer = QTimer(self, interval=RECOUNT_MILLISECONDS, singleShot=True)
        self._recount_timer.timeout.connect(self._recount)

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addLayout(controls.hbox(self.threshold_label, self.slider))
        column.addWidget(self.state_label)

    def refresh(self) -> None:
        threshold = self._session.editor.draft_threshold
        controls.set_slider_value(self.slider, round(SLIDER_STEPS * threshold))
        self.threshold_label.setText(f"Drafts from {threshold:.2f}")
        self.state_label.setText(_state_text(self._session))

    def _on_slider_moved(self, position: int) -> None:
        self._session.editor.set_draft_threshold(position / SLIDER_STEPS, recount=False)
        self._recount_timer.start()

    def _recount(self) -> None:
        editor = self._session.editor
        if self.slider.isSliderDown():
            self._recount_timer.start()
        else:
            editor.set_draft_threshold(editor.draft_threshold)


def _state_text(session: Session) -> str:
    editor = session.editor
    drafter = session.drafter
    if drafter.is_preparing:
        return "Getting the networks ready…"  # the status line has room for the details
    if editor.photo_name and drafter.current_photo == editor.photo_name:
        return "Drafting this photo…"
    drafts = session.suggester.drafts
    if drafts or editor.faint_drafts:
        doubtful_count = len(session.suggester.doubtful_ids & {draft.id for draft in drafts})
        return f"{len(drafts)} shown, {doubtful_count} doubtful, {len(editor.faint_drafts)} fainter"
    if drafter.is_drafting_ahead:
        return "Drafting the next photos…" if drafter.current_photo else "No drafts here"
    return "G drafts this, Shift+G ahead"
