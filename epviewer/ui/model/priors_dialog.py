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
NEW_CATEGORY = CategoryEntry(
    Category(
        name="",
        synonyms=(),
        length=0.15,
        width=0.15,
        height=0.05,
        size_spread=DEFAULT_SIZE_SPREAD,
        upright=False,
    ),
    children=(),
)
SIZE_DECIMALS = 6  # of a metre


class PriorsDialog(QDialog):
    """A row for each category. It passes the priors to `save`, and stays open if that fails."""

    def __init__(
        self, parent: QWidget, priors: PriorParameters, save: Callable[[PriorParameters], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Categories and master graph")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._priors = priors
        self._save = save
        self._entries: list[CategoryEntry] = []  # for each row, what it was filled from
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

        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Save | standard.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        row_buttons = (
            controls.button("Add a category", self.add_category),
            controls.button("Remove it", self._remove_current_row),
        )
        for button in row_buttons:
            button.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table)
        layout.addWidget(self.message)
        layout.addLayout(controls.hbox(*row_buttons, None, buttons))
        self.resize(1000, 360)

    def add_category(self, entry: CategoryEntry = NEW_CATEGORY) -> None:
        """Append a row, and make it the current one."""
        category = entry.category
        texts = {
            NAME: category.name,
            SYNONYMS: ", ".join(category.synonyms),
            LENGTH: format_centimetres(category.length),
            WIDTH: format_centimetres(category.width),
            HEIGHT: format_centimetres(category.height),
            CHILDREN: ", ".join(entry.children),
        }
        upright = QTableWidgetItem("")
        upright.setFlags(Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsEnabled)
        upright.setCheckState(
            Qt.CheckState.Checked if category.upright else Qt.CheckState.Unchecked
        )

        row = self.table.rowCount()
        self._entries.append(entry)
        self.table.insertRow(row)
        for column, text in texts.items():
            self.table.setItem(row, column, QTableWidgetItem(text))
        self.table.setItem(row, UPRIGHT, upright)
        self.table.setCurrentCell(row, NAME)

    def accept(self) -> None:
        self.setFocus()  # a cell that is being typed in is applied
        try:
            entries = [self._read_row(row) for row in range(len(self._entries))]
            self._save(apply_category_edits(self._priors, entries))
        except (UserError, ValueError) as error:
            self.message.setText(f"Not saved: {error}")
        else:
            super().accept()

    def _remove_current_row(self) -> None:
        row = self.table.currentRow()
        if row >= 0:
            self.table.removeRow(row)
            del self._entries[row]

    def _read_row(self, row: int) -> CategoryEntry:
        """What a row says now. Raises ValueError if its sizes make no sense."""
        items = [
            self.table.item(row, column) or QTableWidgetItem() for column in range(len(HEADINGS))
        ]
        texts = [" ".join(item.text().split()) for item in items]
        length, width = parse_length(texts[LENGTH]), parse_length(texts[WIDTH])
        if not (length and width):
            raise ValueError(f"{texts[NAME]} needs a length and a width")
        height: float = 0  # a flat object's, which `parse_length` would refuse
        if texts[HEIGHT] != "0":
            height = parse_length(texts[HEIGHT]) or 0
        original = self._entries[row]
        category = Category(
            name=texts[NAME],
            synonyms=_split_list(texts[SYNONYMS]),
            length=round(length, SIZE_DECIMALS),
            width=round(width, SIZE_DECIMALS),
            height=round(height, SIZE_DECIMALS),
            size_spread=original.category.size_spread,
            upright=items[UPRIGHT].checkState() is Qt.CheckState.Checked,
        )
        return CategoryEntry(category, _split_list(texts[CHILDREN]), original.previous_name)


def _split_list(text: str) -> tuple[str, ...]:
    names = [name.strip() for name in text.split(",")]
    return tuple(name for name in names if name)
