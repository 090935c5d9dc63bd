"""One of the evaluation's charts, drawn bit by bit behind the one that is shown."""

from collections.abc import Generator
from contextlib import suppress
from importlib import import_module
from typing import Any

import shiboken6
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QWidget

from epviewer.evaluation.rows import ResultTables
from epviewer.util.garbage_collection import gc_paused

MIN_PANEL_SIZE = (180, 150)  # pixels, of one panel of a chart
# For the charts that need more.
MIN_PANEL_SIZES = {"confusion": (380, 240), "intervals": (250, 200), "differences": (250, 200)}
# Importing pyqtgraph takes a quarter of a second, so the view is painted first.
IMPORT_DELAY_MILLISECONDS = 100


def _import_charts() -> None:
    with gc_paused():
        import_module("epviewer.ui.figures.charts")


class ChartStack(QStackedWidget):
    """Shows a chart, or nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.chart_widget: Any = None
        self._tables: ResultTables | None = None
        self._chart_name = ""
        self._chart_page: QScrollArea | None = None  # which holds the chart widget
        self._drawing: Generator[None, None, None] | None = None  # of the next page
        self._drawing_timer = QTimer(self, interval=1)
        self._drawing_timer.timeout.connect(self._continue_drawing)
        self.addWidget(QWidget())
        QTimer.singleShot(IMPORT_DELAY_MILLISECONDS, self, _import_charts)

    @property
    def is_drawn(self) -> bool:
        """Whether the chart that is shown is the latest, with none being drawn behind it."""
        return self._drawing is None

    def show_chart(self, name: str, tables: ResultTables | None) -> None:
        if name != self._chart_name:
            self._show_page(None, None)  # or the old chart would stand under the new one's name
        if name != self._chart_name or tables is not self._tables:
            self._chart_name = name
            self._tables = tables
            self._start_drawing()

    def _start_drawing(self) -> None:
        if self._drawing:
            self._drawing.close()
        self._drawing = self._draw_chart()
        self._drawing_timer.start()

    def _continue_drawing(self) -> None:
        if self._drawing:
            with suppress(StopIteration):
                next(self._drawing)
                return
        self._drawing = None
        self._drawing_timer.stop()

    def _draw_chart(self) -> Generator[None, None, None]:
        """Draw the chart out of sight, and then show it.

        It yields after each panel, so that the window is never held up for long.
        """
        if not self._tables:
            self._show_page(None, None)
            return
        from epviewer.ui.figures import charts

        page = QScrollArea(widgetResizable=True)
        self.addWidget(page)
        try:
            page.setFrameShape(QScrollArea.Shape.NoFrame)
            chart_widget = charts.create_chart_widget()
            page.setWidget(chart_widget)
            yield from charts.CHARTS[self._chart_name](chart_widget, self._tables)
            min_panel_size = MIN_PANEL_SIZES.get(self._chart_name, MIN_PANEL_SIZE)
            chart_widget.setMinimumSize(charts.chart_size(chart_widget, min_panel_size))
            page.resize(self.size())
            for panel in list(chart_widget.ci.items):  # most of the work is in a first painting
                yield
                chart_widget.grab(panel.geometry().toRect())
            yield
        except GeneratorExit:
            if shiboken6.isValid(page):  # or the window has gone
                page.deleteLater()
            raise
        self._show_page(page, chart_widget)

    def _show_page(self, page: QScrollArea | None, chart_widget: Any) -> None:
        """Put a page in the old one's place, scrolled as far. None shows an empty one."""
        old_page = self._chart_page
        self._chart_page = page
        self.chart_widget = chart_widget
        self.setCurrentIndex(self.indexOf(page) if page else 0)
        if old_page and page:
            page.verticalScrollBar().setValue(old_page.verticalScrollBar().value())
        if old_page:
            old_page.deleteLater()
