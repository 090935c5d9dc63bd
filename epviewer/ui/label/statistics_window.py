"""The window with the counts and the sizes of a project, by label and by split."""

from collections.abc import Callable, Collection, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from epviewer.priors.table_labels import table_label_names
from epviewer.records.photo_summary import PhotoSummary
from epviewer.records.splits import TEST, TRAIN, VAL, split_role
from epviewer.services.label_statistics import (
    MAX_MEDIUM_SIZE,
    MAX_SMALL_SIZE,
    GroupKey,
    ShapeStatistics,
    StatisticsQuery,
)
from epviewer.ui import style
from epviewer.workspace.project.photo_index import STATE_FILTERS
from epviewer.workspace.session import Session

Buttons = QDialogButtonBox.StandardButton

ALL = "All"
NO_SPLIT = "no split"
SHAPE_COLUMNS = {  # with their tool tips
    "Label": "Double-click a label to see its crops",
    "Photos": "Photos with such a shape",
    "Shapes": "Without drafts",
    "Drafts": "From the slider's score on",
    "Boxes": "Shapes that are only a box",
    "Small": f"A size under {MAX_SMALL_SIZE} pixels",
    "Medium": f"A size from {MAX_SMALL_SIZE} to {MAX_MEDIUM_SIZE} pixels",
    "Large": f"A size from {MAX_MEDIUM_SIZE} pixels",
    "Size 5%": "A twentieth are smaller",
    "Median": "A size is the square root of the area, in pixels",
    "95%": "A twentieth are larger",
}
MAX_SPLIT_ROWS = 6  # that show without scrolling
WINDOW_SIZE = 960, 660
NAME_WIDTH = 160  # pixels


class StatisticsWindow(QDialog):
    """The project as it was when the window was opened."""

    def __init__(self, parent: QWidget, session: Session, show_crops: Callable[[str], None]):
        super().__init__(parent)
        self._editor = session.editor
        self._show_crops = show_crops
        self.setWindowTitle("Statistics")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.photos = self._photos_table()
        self.shapes = _create_table(list(SHAPE_COLUMNS))
        for column, tool_tip in enumerate(SHAPE_COLUMNS.values()):
            self.shapes.headerItem().setToolTip(column, tool_tip)
        self.shapes.itemDoubleClicked.connect(self._on_double_clicked)
        self.note = style.plain_label("Measuring the shapes…", faint=True)
        buttons = QDialogButtonBox(Buttons.Close)
        buttons.rejected.connect(self.reject)
        copy_button = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        copy_button.setToolTip("Both tables, for a spreadsheet")
        copy_button.clicked.connect(lambda: QApplication.clipboard().setText(self.as_text()))

        layout = QVBoxLayout(self)
        for widget in (self.photos, self.shapes, self.note, buttons):
            layout.addWidget(widget)
        self.resize(*WINDOW_SIZE)
        reader = session.statistics_reader
        self.finished.connect(lambda _: reader.stop())
        reader.read(StatisticsQuery(self._editor.draft_threshold), self._show_shapes)

    def as_text(self) -> str:
        """Both tables, with tabs between their cells, and each split's row under its label."""
        lines = []
        for table in (self.photos, self.shapes):
            rows = table.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
            for item in (table.headerItem(), *rows):
                name, *numbers = map(item.text, range(table.columnCount()))
                if parent := item.parent():
                    name = f"{parent.text(0)}, {name}"
                lines.append("\t".join([name, *(text.replace(",", "") for text in numbers)]))
            lines.append("")
        return "\n".join(lines)

    def _photos_table(self) -> QTreeWidget:
        photo_index = self._editor.photo_index
        table_names = table_label_names(self._editor.labels)
        tests: dict[str, Callable[[PhotoSummary], bool]] = {
            "Photos": lambda _: True,
            "Done": STATE_FILTERS["Done"],
            "Unlabelled": STATE_FILTERS["Unlabelled"],
            "With drafts": STATE_FILTERS["With drafts"],
            "With a table": lambda summary: not table_names.isdisjoint(summary.shape_counts),
            "Homography": lambda summary: summary.plane_state.has_homography,
            "Doubtful one": STATE_FILTERS["Doubtful homography"],
        }
        by_split: dict[str, list[PhotoSummary]] = {}
        for summary in map(photo_index.summary, photo_index.names):
            by_split.setdefault(summary.split, []).append(summary)
        counts = {
            split: [sum(map(test, by_split[split])) for test in tests.values()]
            for split in _in_order(by_split)
        }
        table = _create_table(["Split", *tests])
        _add_row(table, ALL, [sum(column) for column in zip(*counts.values(), strict=True)], True)
        for split, row in counts.items():
            _add_row(table, split or NO_SPLIT, row)
        row_count = min(len(counts) + 1, MAX_SPLIT_ROWS)
        rows_height = row_count * table.sizeHintForRow(0) + 2 * table.frameWidth()
        table.setFixedHeight(table.header().sizeHint().height() + rows_height)
        return table

    def _show_shapes(self, statistics: Mapping[GroupKey, ShapeStatistics]) -> None:
        splits = _in_order({split for _, split in statistics if split is not None})
        for label in (None, *self._editor.labels):
            name = label.name if label else None
            item = _add_row(self.shapes, name or ALL, _numbers(statistics.get((name, None))), True)
            if label:
                item.setIcon(0, style.swatch_icon(label.colour))
                item.setData(0, Qt.ItemDataRole.UserRole, name)
            if (name, None) in statistics and splits != [""]:
                for split in splits:  # also with none, which is worth seeing
                    _add_row(item, split or NO_SPLIT, _numbers(statistics.get((name, split))))
        self.shapes.expandAll()
        self.note.setText("A size is the square root of the area, in pixels.")

    def _on_double_clicked(self, item: QTreeWidgetItem) -> None:
        if label := (item.parent() or item).data(0, Qt.ItemDataRole.UserRole):
            self.close()
            self._show_crops(label)


def _in_order(splits: Collection[str]) -> list[str]:
    """Training before validation before testing, then any others, and last the empty name."""
    roles = TRAIN, VAL, TEST, ""
    return sorted(splits, key=lambda split: (roles.index(split_role(split)), not split, split))


def _numbers(statistics: ShapeStatistics | None) -> list[float]:
    if statistics is None:
        return [0, 0, 0]
    return [
        statistics.photo_count,
        statistics.shape_count,
        statistics.draft_count,
        statistics.box_count,
        statistics.small_count,
        statistics.medium_count,
        statistics.large_count,
        *statistics.sizes,
    ]


def _create_table(titles: list[str]) -> QTreeWidget:
    table = QTreeWidget()
    table.setHeaderLabels(titles)
    table.setUniformRowHeights(True)
    table.setExpandsOnDoubleClick(False)
    header = table.header()
    header.setStretchLastSection(False)
    header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    header.setSectionResizeMode(0, QHeaderView.ResizeMode.Interactive)
    header.resizeSection(0, NAME_WIDTH)
    for column in range(1, len(titles)):
        table.headerItem().setTextAlignment(column, Qt.AlignmentFlag.AlignRight)
    return table


def _add_row(
    parent: QTreeWidget | QTreeWidgetItem,
    name: str,
    numbers: Sequence[float],
    is_total: bool = False,
) -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent, [name, *(f"{number:,.0f}" for number in numbers)])
    font = item.font(0)
    font.setBold(is_total)
    item.setFont(0, font)
    for column in range(1, item.columnCount()):
        item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return item
