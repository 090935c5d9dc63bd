"""The strip that says what the user should know of the networks in use."""

from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QFrame, QSizePolicy

from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.workspace.session import Session


class NoteStrip(QFrame):
    """Shows a line for each note, until it is dismissed. Unlike the banner's, none is an error."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._networks = session.networks
        self.setAutoFillBackground(True)
        self.setBackgroundRole(QPalette.ColorRole.Button)
        self.message = style.plain_label()
        self.message.setWordWrap(True)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.dismiss_button = controls.button("Dismiss", self._dismiss)
        layout = controls.hbox(self.message, self.dismiss_button)
        layout.setContentsMargins(9, 4, 9, 4)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        lines = [f"Note: {note}" for note in self._networks.unread_notes]
        self.message.setText("\n".join(lines))
        self.setVisible(bool(lines))

    def _dismiss(self) -> None:
        self._networks.dismiss_notes()
        self.refresh()
