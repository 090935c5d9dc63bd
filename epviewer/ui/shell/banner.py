"""The strip that says what went wrong, and offers the ways to go on."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QSizePolicy

from epviewer.store.edits import EditConflictError
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.util.text import format_count
from epviewer.workspace.session import PURSUIT_VIEWS, Session


class Banner(QFrame):
    """Shows the session's errors and unsaved edits. It is hidden while there are none."""

    def __init__(
        self, session: Session, save_copy: Callable[[], object], restore: Callable[[], object]
    ) -> None:
        super().__init__()
        self._session = session
        self.setStyleSheet(f"Banner {{ background: {style.ALERT} }} QLabel {{ color: black }}")
        self.message = style.plain_label()
        self.message.setWordWrap(True)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.retry_button = controls.button("", self._retry)
        self.save_copy_button = controls.button("Save elsewhere…", save_copy)
        self.restore_button = controls.button("Restore…", restore)
        self.discard_button = controls.button("", self._discard)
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
        edit_history = session.editor.edit_history
        lines = []
        write_error = None
        if edit_history and edit_history.unsaved_count and edit_history.write_error:
            write_error = edit_history.write_error
            edits = format_count(edit_history.unsaved_count, "edit")
            lines.append(f"{write_error}. {edits} not saved yet.")
        if session.runs.error and session.view in PURSUIT_VIEWS:
            lines.append(session.runs.error)
        if session.editor.error:
            lines.append(session.editor.error)
        self.message.setText("\n".join(lines))
        self._refresh_buttons(write_error)
        self.setVisible(bool(lines))

    def _refresh_buttons(self, write_error: Exception | None) -> None:
        is_conflict = isinstance(write_error, EditConflictError)
        self.retry_button.setText("Keep mine" if is_conflict else "Try again")
        if is_conflict:
            self.discard_button.setText("Keep theirs")
        elif write_error:
            self.discard_button.setText("Drop the oldest")
        else:
            self.discard_button.setText("Dismiss")
        self.restore_button.setVisible(self._session.editor.damaged_project is not None)
        self.retry_button.setVisible(write_error is not None)
        self.save_copy_button.setVisible(write_error is not None and not is_conflict)

    def _retry(self) -> None:
        self._session.editor.resolve_unsaved_edit(keep=True)

    def _discard(self) -> None:
        """Give up the oldest unsaved edit if there is one, and otherwise dismiss the errors."""
        editor = self._session.editor
        if editor.edit_history and editor.edit_history.unsaved_count:
            editor.resolve_unsaved_edit(keep=False)
        else:
            self._session.runs.error = None
            editor.show_error(None)
