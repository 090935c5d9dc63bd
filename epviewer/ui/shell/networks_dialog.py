"""Choosing which networks answer, and what else they look for."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from epviewer.records.network_choice import DETR, OWL, NetworkChoice
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.util.errors import UserError
from epviewer.util.text import format_list
from epviewer.workspace.model.network_form import NetworkForm
from epviewer.workspace.session import Session

NETWORK_TITLES = {
    DETR: "DETR, which knows COCO's 80 classes",
    OWL: "OWL-ViT, which can look for any word",
}
HINT = (
    "The choice holds for pursuits, suggestions, evaluation and training, until the window closes. "
    "A function is Python code, so choose only one that you trust."
)


def open_networks_dialog(parent: QWidget, session: Session) -> None:
    with session.editor.catch_user_errors():
        NetworksDialog(parent, session.network_form(), session).open()


class TickList(QWidget):
    """Names to tick, over a field that adds one."""

    def __init__(
        self,
        is_ticked: Mapping[str, bool],
        titles: Mapping[str, str],
        placeholder: str,
        on_add: Callable[[], object],
    ) -> None:
        super().__init__()
        self._titles = titles
        self.list = QListWidget()
        # On a list's own background, the dark theme's empty box cannot be seen.
        self.list.viewport().setBackgroundRole(QPalette.ColorRole.Button)
        self.list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.field = QLineEdit(placeholderText=placeholder)
        self.items: dict[str, QListWidgetItem] = {}
        for name, ticked in is_ticked.items():
            self.set_ticked(name, ticked)
        self.row = controls.hbox(self.field)
        self.add_button("Add", on_add)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.list)
        column.addLayout(self.row)

    @property
    def ticked(self) -> list[str]:
        checked = Qt.CheckState.Checked
        return [name for name, item in self.items.items() if item.checkState() is checked]

    def set_ticked(self, name: str, ticked: bool = True) -> None:
        """A name that is not in the list is appended."""
        if name not in self.items:
            self.items[name] = QListWidgetItem(self._titles.get(name, name), self.list)
            self.items[name].setToolTip(name)
        self.items[name].setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)

    def add_button(self, title: str, on_clicked: Callable[[], object]) -> None:
        button = controls.button(title, on_clicked)
        button.setAutoDefault(False)
        self.row.addWidget(button)


class NetworksDialog(QDialog):
    """It gives the session its choice, and stays open with the reason if that cannot be made."""

    def __init__(self, parent: QWidget, form: NetworkForm, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Networks")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._form = form
        self._session = session
        self.networks = TickList(
            form.networks,
            NETWORK_TITLES,
            "owner/model on the hub, a folder, or module:function",
            self._add_typed_names,
        )
        self.networks.add_button("Folder…", self._add_folder)
        self.words = TickList(form.words, {}, "Another word, such as candle", self._add_typed_names)
        self.message = style.plain_label(HINT)
        self.message.setWordWrap(True)
        always_found = style.plain_label(f"Besides {format_list(form.category_names)}", faint=True)
        always_found.setWordWrap(True)

        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(style.heading_label("Networks that answer"))
        layout.addWidget(self.networks)
        layout.addSpacing(8)
        layout.addWidget(style.heading_label("Labels to look for"))
        layout.addWidget(always_found)
        layout.addWidget(self.words)
        layout.addWidget(self.message)
        layout.addWidget(buttons)
        self.resize(600, 500)

    def accept(self) -> None:
        """What is typed and not yet added counts too."""
        if not self._add_typed_names():
            return
        try:
            options = self._form.to_options(self.networks.ticked, self.words.ticked)
        except UserError as error:
            self._show_problem(error)
            return
        super().accept()
        self._session.choose_networks(options)

    def _add_typed_names(self) -> bool:
        """Move what is in the fields to the lists. Returns whether it could all be used."""
        for word in self.words.field.text().split(","):
            if word.strip():
                self.words.set_ticked(" ".join(word.split()))
        self.words.field.clear()
        if typed_network := self.networks.field.text().strip():
            try:
                self.networks.set_ticked(NetworkChoice.parse(typed_network).name)
            except UserError as error:
                self._show_problem(error)
                return False
        self.networks.field.clear()
        self.message.setText(HINT)
        self.message.setStyleSheet("")
        return True

    def _add_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A transformers detector's folder"):
            self.networks.field.setText(folder)
            self._add_typed_names()

    def _show_problem(self, error: UserError) -> None:
        self.message.setText(str(error))
        self.message.setStyleSheet(f"background: {style.ALERT}; color: black; padding: 4px")
