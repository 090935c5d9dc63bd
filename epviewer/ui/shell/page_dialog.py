"""What the dialogs of figures for a paper share: the page's options, and a preview."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from epviewer.records import paper
from epviewer.records.paper import FigureError, PageOptions
from epviewer.ui import style
from epviewer.ui.paper.page_files import render_sheet
from epviewer.ui.paper.sheet import Sheet

PREVIEW_SIZE = QSize(680, 520)
PREVIEW_DELAY_MILLISECONDS = 150  # so that it is not drawn again for every digit that is typed
MILLIMETRES_PER_INCH = 25.4


class PageDialog(QDialog):
    """The page's options and the preview. A subclass adds what the figure is of, above them."""

    def __init__(self, parent: QWidget, page: PageOptions) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure for a paper")
        self.form = QFormLayout()
        self._preview_timer = QTimer(self, singleShot=True, interval=PREVIEW_DELAY_MILLISECONDS)
        self._preview_timer.timeout.connect(self.refresh_preview)

        self.width_box = self._number_box(paper.WIDTH_RANGE, page.width, " mm")
        self.font_size_box = self._number_box(paper.FONT_SIZE_RANGE, page.font_size, " pt")
        self.dpi_box = QSpinBox(minimum=paper.DPI_RANGE[0], maximum=paper.DPI_RANGE[1])
        self.dpi_box.setValue(page.dpi)
        self.columns_box = QSpinBox(maximum=paper.COLUMNS_RANGE[1])
        self.columns_box.setSpecialValueText("automatic")
        self.columns_box.valueChanged.connect(self.schedule_preview)
        self.title_field = QLineEdit(placeholderText="none")
        self.title_field.textChanged.connect(self.schedule_preview)
        self.legend_box = self.checkbox("Legend", page.has_legend)
        self.dark_box = self.checkbox("Dark ground, for slides", page.is_dark)

        self.preview = style.plain_label()
        self.preview.setFixedSize(PREVIEW_SIZE)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setWordWrap(True)
        self.size_label = style.plain_label(faint=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.export_button = buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._lay_out(buttons)
        self.schedule_preview()

    @property
    def page(self) -> PageOptions:
        return PageOptions(
            width=self.width_box.value(),
            font_size=self.font_size_box.value(),
            dpi=self.dpi_box.value(),
            columns=self.columns_box.value() or None,
            has_legend=self.legend_box.isChecked(),
            is_dark=self.dark_box.isChecked(),
            title=self.title_field.text(),
        )

    def sheet_maker(self) -> Callable[[], Sheet]:
        """A function that lays out the figure as it is chosen now, on any thread."""
        raise NotImplementedError

    def checkbox(self, title: str, is_checked: bool) -> QCheckBox:
        """A checkbox that bears on the preview."""
        box = QCheckBox(title)
        box.setChecked(is_checked)
        box.toggled.connect(self.schedule_preview)
        return box

    def schedule_preview(self) -> None:
        self._preview_timer.start()

    def refresh_preview(self) -> bool:
        """Draw the figure, or say why that cannot be done. Returns whether it can."""
        self._preview_timer.stop()
        try:
            sheet = self.sheet_maker()()
        except FigureError as error:
            self.preview.setText(str(error)[:1].upper() + str(error)[1:])
            self.size_label.clear()
            self.export_button.setEnabled(False)
            return False
        width, height = sheet.millimetres
        pixels_per_millimetre = min(PREVIEW_SIZE.width() / width, PREVIEW_SIZE.height() / height)
        ratio = self.devicePixelRatioF()
        image = render_sheet(sheet, pixels_per_millimetre * MILLIMETRES_PER_INCH * ratio)
        image.setDevicePixelRatio(ratio)
        self.preview.setPixmap(QPixmap.fromImage(image))
        self.size_label.setText(f"{width:g} \N{MULTIPLICATION SIGN} {height:.0f} mm")
        self.export_button.setEnabled(True)
        return True

    def accept(self) -> None:
        if self.refresh_preview():  # Enter may come before the preview
            super().accept()

    def _number_box(self, limits: tuple[int, int], value: float, unit: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(decimals=1, minimum=limits[0], maximum=limits[1], suffix=unit)
        box.setValue(value)
        box.valueChanged.connect(self.schedule_preview)
        return box

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        self.form.addRow("Width", self.width_box)
        self.form.addRow("Text size", self.font_size_box)
        self.form.addRow("Columns", self.columns_box)
        self.form.addRow("Title", self.title_field)
        self.form.addRow("A PNG's dpi", self.dpi_box)
        self.form.addRow("", self.legend_box)
        self.form.addRow("", self.dark_box)
        body = QHBoxLayout()
        body.addLayout(self.form)
        body.addWidget(self.preview)
        foot = QHBoxLayout()
        foot.addWidget(self.size_label, 1)
        foot.addWidget(buttons)
        column = QVBoxLayout(self)
        column.addLayout(body)
        column.addLayout(foot)
