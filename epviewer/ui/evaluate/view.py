"""The Evaluate view: a project's curves, and its photos from the worst down."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import shiboken6
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QGridLayout,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from epviewer.evaluation.sources import NO_PRIOR_RUN
from epviewer.evaluation.summary import MEAN_CATEGORY
from epviewer.evaluation.tables import ResultRow, ResultTables
from epviewer.pursuit.settings import METHOD_NAMES, PursuitMethod
from epviewer.ui import style
from epviewer.ui.evaluate.results_table import ROW_HEIGHT, ResultsTableModel, create_results_table
from epviewer.ui.figures import charts
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.util.text import format_count, format_list
from epviewer.workspace.compare.panes import BuiltinSource
from epviewer.workspace.model.model_report import as_sentence
from epviewer.workspace.session import Session, ViewKind

CHART_TITLES = {
    "Precision against recall": "precision_recall",
    "AP against questions and seconds": "progress",
    "AP with its 95% range": "intervals",
    "Entropy by step": "entropy",
    "Levels asked": "levels",
    "Reliability of the scores": "reliability",
    "The networks' confusions": "confusion",
}
MIN_PANEL_SIZE = (180, 165)  # pixels, of one panel of a chart
MIN_PANEL_SIZES = {"confusion": (380, 240)}  # for the charts that need more
MIN_RUN_ROWS = 2  # that the table of runs has room for
MAX_RUN_ROWS = 9
RUN_COLUMNS = {
    "Run": "run",
    "Questions": "questions",
    "Seconds": "seconds",
    "Box AP50 (95%)": "box",
    "Cell AP (95%)": "cell",
}
PHOTO_COLUMNS = {
    "Photo": "photo",
    "Errors": "errors",
    "False": "false_alarms",
    "Missed": "misses",
    "Changed": "disagreements",
}
VIEW_LINKS = {view.value: view for view in (ViewKind.LABEL, ViewKind.PURSUE, ViewKind.COMPARE)}
PLACEHOLDER_TEXT = (
    "Evaluate scores the detector on the photos whose labels are finished, among those that the "
    "Label view lists: the held-out ones if there are any, and never those that the model was "
    "fitted on.\nIt runs in the background, and the results grow photo by photo."
)
COLUMNS_HINT = (
    "Errors are false alarms and misses. "
    "Changed counts the detections that the scene model added, removed or moved."
)


class EvaluateView(QWidget):
    """Draws the session's evaluation: one of its charts, a table of runs and one of photos."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self.setAccessibleName("evaluation")
        self._session = session
        self._evaluation = session.evaluation
        self._tables: ResultTables | None = None  # those that are shown
        self._chart_name = next(iter(CHART_TITLES.values()))
        self.chart_widget: Any = None
        self._chart_page: QScrollArea | None = None  # which holds the chart widget
        self._drawing: Generator[None, None, None] | None = None  # of the next page
        self._drawing_timer = QTimer(self, interval=1)
        self._drawing_timer.timeout.connect(self._continue_drawing)

        self.all_methods = controls.checkbox("Every method", self._set_all_methods)
        self.all_methods.setToolTip(
            "Also random, coarse to fine, all, CNN only and the prior. About five times slower"
        )
        self.all_splits = controls.checkbox("Every split", self._set_all_splits)
        self.all_splits.setToolTip(
            "Not only the held-out photos. Those that the model was fitted on are still left out"
        )
        self.notes_label = style.plain_label(faint=True)
        self.notes_label.setWordWrap(True)
        self.chart_combo = controls.ValueComboBox(self._choose_chart, min_letters=24)
        self.status_label = style.plain_label(faint=True)
        self.status_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

        placeholder = style.plain_label(PLACEHOLDER_TEXT, faint=True)
        placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        placeholder.setWordWrap(True)
        self._pages = QStackedWidget()
        self._pages.addWidget(placeholder)

        self.runs_model = ResultsTableModel(RUN_COLUMNS)
        self.photos_model = ResultsTableModel(PHOTO_COLUMNS, list(VIEW_LINKS))
        self._run_table = create_results_table(self.runs_model, (76, 66, 172, 172))
        self.photo_table = create_results_table(
            self.photos_model, (62, 54, 62, 74, 46, 54, 66), self._follow_link
        )
        self.photo_table.setFixedWidth(560)
        self.photo_table.setSortingEnabled(True)
        errors_column = self.photos_model.headings.index("Errors")
        self.photo_table.sortByColumn(errors_column, Qt.SortOrder.DescendingOrder)
        self._lay_out(buttons)
        self._show_tables(None)

    @property
    def is_drawn(self) -> bool:
        """Whether the chart that is shown is the latest, with none being drawn behind it."""
        return self._drawing is None

    def refresh(self) -> None:
        """Catch up with the session."""
        status = self._evaluation.status
        self.all_methods.setChecked(self._evaluation.all_methods)
        self.all_splits.setChecked(self._evaluation.all_splits)
        notes = status.notes if status else []
        self.notes_label.setText(" ".join(map(as_sentence, notes)))
        self.notes_label.setVisible(bool(notes))
        self.chart_combo.set_options(CHART_TITLES, self._chart_name)
        self.status_label.setText(self._status_text())
        tables = status.tables if status else None
        if tables is not self._tables:
            self._show_tables(tables)

    def _lay_out(self, buttons: ActionButtons) -> None:
        bar = controls.hbox(
            buttons.create_button("Start the evaluation", "Start"),
            buttons.create_button("Cancel the evaluation", "Cancel"),
            self.all_methods,
            self.all_splits,
            self.chart_combo,
            self.status_label,
        )
        bar.setStretch(bar.indexOf(self.status_label), 1)
        hint = style.plain_label(COLUMNS_HINT, faint=True)
        hint.setWordWrap(True)
        right_column = QVBoxLayout()
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 3, 4, 0)
        grid.setSpacing(4)
        grid.addLayout(bar, 0, 0, 1, 2)
        grid.addWidget(self._pages, 1, 0)
        grid.addWidget(self._run_table, 2, 0)
        grid.addLayout(right_column, 1, 1, 2, 1)
        right_column.addWidget(self.notes_label)
        right_column.addWidget(self.photo_table, 1)
        right_column.addWidget(hint)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 1)

    def _status_text(self) -> str:
        status = self._evaluation.status
        setup = self._evaluation.setup
        if not (status and setup):
            return ""
        text = f"{status.done_count} of {format_count(status.total_count, 'photo')}: {setup.title}"
        if setup != self._session.playback.setup.with_method(PursuitMethod.EP):
            text += ". The settings have changed since"
        if status.unscored_categories:
            unscored = format_list(status.unscored_categories, "or")
            text += f". No photo has a {unscored}, so that is not scored"
        return text

    def _show_tables(self, tables: ResultTables | None) -> None:
        self._tables = tables
        run_rows = _run_rows(tables["summary"]) if tables else []
        self.runs_model.set_rows(run_rows)
        visible_rows = min(max(len(run_rows), MIN_RUN_ROWS), MAX_RUN_ROWS)
        self._run_table.setFixedHeight(ROW_HEIGHT * visible_rows + 28)  # with the header

        photo_rows = tables["photos"] if tables else []
        scroll_position = self.photo_table.verticalScrollBar().value()
        self.photos_model.set_rows(
            [row | {"errors": row["misses"] + row["false_alarms"]} for row in photo_rows]
        )
        self.photo_table.verticalScrollBar().setValue(scroll_position)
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
        page = QScrollArea(widgetResizable=True)
        self._pages.addWidget(page)
        try:
            page.setFrameShape(QScrollArea.Shape.NoFrame)
            chart_widget = charts.create_chart_widget()
            page.setWidget(chart_widget)
            yield from charts.CHARTS[self._chart_name](chart_widget, self._tables)
            min_panel_size = MIN_PANEL_SIZES.get(self._chart_name, MIN_PANEL_SIZE)
            chart_widget.setMinimumSize(charts.chart_size(chart_widget, min_panel_size))
            page.resize(self._pages.size())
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
        """Put a page in the old one's place, scrolled as far. None shows the placeholder."""
        old_page = self._chart_page
        self._chart_page = page
        self.chart_widget = chart_widget
        self._pages.setCurrentIndex(self._pages.indexOf(page) if page else 0)
        if old_page and page:
            page.verticalScrollBar().setValue(old_page.verticalScrollBar().value())
        if old_page:
            old_page.deleteLater()

    def _choose_chart(self, name: str) -> None:
        self._chart_name = name
        self.chart_combo.set_options(CHART_TITLES, name)
        self._start_drawing()

    def _set_all_methods(self, checked: bool) -> None:
        self._evaluation.all_methods = checked

    def _set_all_splits(self, checked: bool) -> None:
        self._evaluation.all_splits = checked

    def _follow_link(self, row: ResultRow, heading: str) -> None:
        if heading in VIEW_LINKS:
            self._session.show_photo_in(row["photo"], VIEW_LINKS[heading])


def _run_rows(summary: Sequence[ResultRow]) -> list[ResultRow]:
    """A row of RUN_COLUMNS for each run, from the summary's means over the categories."""
    rows: dict[str, ResultRow] = {}
    for result in summary:
        if result["category"] != MEAN_CATEGORY:
            continue
        run = result["run"]
        if run not in rows:
            rows[run] = {"run": _run_title(run), "box": "", "cell": ""}
            for cost in ("questions", "seconds"):
                rows[run][cost] = f"{result[cost]:.1f}" if result[cost] else ""
        rows[run][result["measure"]] = "{ap:.3f} ({low:.3f} to {high:.3f})".format(**result)
    return list(rows.values())


def _run_title(run: str) -> str:
    """A run's short name, by which the charts know it, and what that stands for."""
    if run == NO_PRIOR_RUN:
        return f"{run}: {BuiltinSource.NETWORKS_ONLY.value}"
    method_names = {str(method): name for method, name in METHOD_NAMES.items()}
    without_number = run.rstrip("0123456789").rstrip("-")
    name = method_names.get(without_number)
    return f"{run}: {name}" if name else run
