"""The strip that says what went wrong, and offers the ways on."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QSizePolicy

from epviewer.store.edits import EditConflictError
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.util.text import format_count
from epviewer.workspace.session import PURSUIT_VIEWS, Session


class Banner(QFrame):
    def __init__(
        self, session: Session, save_copy: Callable[[], object], restore: Callable[[], object]
    ) -> None:
        super().__init__()
        self._session = session
        self.setStyleSheet(f"Banner {{ background: {style.ALERT} }} QLabel {{ color: black }}")
        self.message = style.plain_label()
        self.message.setWordWrap(True)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.retry_button = controls.button(
            "", lambda: session.editor.resolve_unsaved_edit(keep=True)
        )
        self.save_copy_button = controls.button("Save elsewhere…", save_copy)
        self.restore_button = controls.button("Restore…", restore)
        self.discard_button = controls.button("", self._drop)
        layout = controls.hbox(
            self.message,
            self.restore_button,
            self.retry_button,
            self.save_copy_button,
            self.discard_button,
        )
        layout.setContentsMargins(9, 4, 9, 4)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        session = self._session
        edit_history = self._session.editor.edit_history
        stuck = edit_history.write_error if edit_history and edit_history.unsaved_count else None
        errors = session.runs.error if session.view in PURSUIT_VIEWS else None, session.editor.error
        text = "\n".join(filter(None, errors)) or None
        conflict = isinstance(stuck, EditConflictError)
        if stuck and edit_history:
            waiting = f"{stuck}. {format_count(edit_history.unsaved_count, 'edit')} not saved yet."
            text = "\n".join(filter(None, (waiting, text)))
        self.message.setText(text or "")
        self.retry_button.setText("Keep mine" if conflict else "Try again")
        self.discard_button.setText(
            "Keep theirs" if conflict else "Drop the oldest" if stuck else "Dismiss"
        )
        self.restore_button.setVisible(session.editor.damaged_project is not None)
        self.retry_button.setVisible(stuck is not None)
        self.save_copy_button.setVisible(stuck is not None and not conflict)
        self.setVisible(text is not None)

    def _drop(self) -> None:
        editor = self._session.editor
        if editor.edit_history and editor.edit_history.unsaved_count:
            editor.resolve_unsaved_edit(keep=False)
        else:
            self._session.runs.error = None
            editor.show_error(None)
