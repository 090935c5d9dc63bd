"""The strip that says what went wrong, and offers the ways on."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QSizePolicy

from epviewer.scene.words import counted
from epviewer.store.edits import Conflict
from epviewer.ui import style, widgets
from epviewer.workspace.desk import PURSUING, Desk


class Banner(QFrame):
    def __init__(
        self, desk: Desk, save_copy: Callable[[], object], restore: Callable[[], object]
    ) -> None:
        super().__init__()
        self._desk = desk
        self.setStyleSheet(f"Banner {{ background: {style.ALERT} }} QLabel {{ color: black }}")
        self.message = style.plain_label()
        self.message.setWordWrap(True)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.keep = widgets.button("", lambda: desk.bench.settle(keep=True))
        self.copy = widgets.button("Save elsewhere…", save_copy)
        self.restore = widgets.button("Restore…", restore)
        self.drop = widgets.button("", self._drop)
        layout = widgets.row(self.message, self.restore, self.keep, self.copy, self.drop)
        layout.setContentsMargins(9, 4, 9, 4)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        desk, ledger = self._desk, self._desk.bench.ledger
        stuck = ledger.error if ledger and ledger.unsaved else None
        errors = desk.runs.error if desk.view in PURSUING else None, desk.bench.error
        text = "\n".join(filter(None, errors)) or None
        conflict = isinstance(stuck, Conflict)
        if stuck and ledger:
            waiting = f"{stuck}. {counted(ledger.unsaved, 'edit')} not saved yet."
            text = "\n".join(filter(None, (waiting, text)))
        self.message.setText(text or "")
        self.keep.setText("Keep mine" if conflict else "Try again")
        self.drop.setText("Keep theirs" if conflict else "Drop the oldest" if stuck else "Dismiss")
        self.restore.setVisible(desk.bench.damaged_project is not None)
        self.keep.setVisible(stuck is not None)
        self.copy.setVisible(stuck is not None and not conflict)
        self.setVisible(text is not None)

    def _drop(self) -> None:
        bench = self._desk.bench
        if bench.ledger and bench.ledger.unsaved:
            bench.settle(keep=False)
        else:
            self._desk.runs.error = None
            bench.fail(None)
