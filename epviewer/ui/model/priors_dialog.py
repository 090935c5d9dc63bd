"""The categories with their sizes, and the master graph, as a table to edit."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from epviewer.priors.editing import (
    DEFAULT_SIZE_SPREAD,
    CategoryEntry,
    apply_category_edits,
    category_entries,
)
from epviewer.priors.parameters import PriorParameters
from epviewer.records.labels import Category
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.util.errors import UserError
from epviewer.util.text import format_centimetres, parse_length

HEADINGS = "Name", "Synonyms", "Length, cm", "Width, cm", "Height, cm", "Upright", "Laid beside it"
NAME, SYNONYMS, LENGTH, WIDTH, HEIGHT, UPRIGHT, CHILDREN = range(len(HEADINGS))
HINT = (
    "Sizes are typical ones; a round object's length and width are equal. Lists go by commas. "
    "How many there are of each, and where they lie, is learned from your labels."
)
NEW_CATEGORY = CategoryEntry(Category("", (), 0.15, 0.15, 0.05, DEFAULT_SIZE_SPREAD, False), ())


class PriorsDialog(QDialog):
    def __init__(
        self, parent: QWidget, priors: PriorParameters, save: Callable[[PriorParameters], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Categories and master graph")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._priors = priors
        self._save = save
        self._entries = list[CategoryEntry]()
        self.table = QTableWidget(0, len(HEADINGS))
        self.table.setHorizontalHeaderLabels(HEADINGS)
        self.table.verticalHeader().hide()
        for column in (SYNONYMS, CHILDREN):
            self.table.horizontalHeader().setSectionResizeMode(
                column, QHeaderView.ResizeMode.Stretch
            )
        for entry in category_entries(priors):
            self.add_category(entry)
        self.message = style.plain_label(HINT)
        self.message.setWordWrap(True)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Save | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        changes = (
            controls.button("Add a category", self.add_category),
            controls.button("Remove it", self._remove),
        )
        for button in changes:
            button.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table)
        layout.addWidget(self.message)
        layout.addLayout(controls.hbox(*changes, None, buttons))
        self.resize(1000, 360)

    def add_category(self, entry: CategoryEntry = NEW_CATEGORY) -> None:
        category = entry.category
        row = self.table.rowCount()
        sizes = map(format_centimetres, (category.length, category.width, category.height))
        texts = category.name, ", ".join(category.synonyms), *sizes, "", ", ".join(entry.children)
        self._entries.append(entry)
        self.table.insertRow(row)
        for column, text in enumerate(texts):
            self.table.setItem(row, column, item := QTableWidgetItem(text))
            if column == UPRIGHT:
                item.setFlags(Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsEnabled)
                item.setCheckState(
                    Qt.CheckState.Checked if category.upright else Qt.CheckState.Unchecked
                )
        self.table.setCurrentCell(row, NAME)

    def accept(self) -> None:
        self.setFocus()  # a cell that is being typed in is applied
        try:
            self._save(
                apply_category_edits(
                    self._priors, [self._entry(row) for row in range(len(self._entries))]
                )
            )
        except (UserError, ValueError) as error:
            self.message.setText(f"Not saved: {error}")
        else:
            super().accept()

    def _remove(self) -> None:
        if (row := self.table.currentRow()) >= 0:
            self.table.removeRow(row)
            del self._entries[row]

    def _entry(self, row: int) -> CategoryEntry:
        items = [
            self.table.item(row, column) or QTableWidgetItem() for column in range(len(HEADINGS))
        ]
        texts = [" ".join(item.text().split()) for item in items]
        old = self._entries[row]
        synonyms, children = (
            tuple(filter(None, map(str.strip, texts[c].split(",")))) for c in (SYNONYMS, CHILDREN)
        )
        length, width = parse_length(texts[LENGTH]), parse_length(texts[WIDTH])
        if not (length and width):
            raise ValueError(f"{texts[NAME]} needs a length and a width")
        height = 0 if texts[HEIGHT] == "0" else parse_length(texts[HEIGHT]) or 0
        sizes = round(length, 6), round(width, 6), round(height, 6), old.category.size_spread
        upright = items[UPRIGHT].checkState() is Qt.CheckState.Checked
        return CategoryEntry(
            Category(texts[NAME], synonyms, *sizes, upright), children, old.previous_name
        )
