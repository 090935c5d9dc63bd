"""The Evaluate view: a project's curves, and its photos from the worst down."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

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

from epviewer.evaluation.tables import MEAN_CATEGORY, ResultRow, ResultTables
from epviewer.evaluation.trials import NO_PRIOR_RUN
from epviewer.pursuit.settings import METHOD_NAMES, PursuitMethod
from epviewer.ui import style
from epviewer.ui.evaluate.results_table import ResultsTableModel, create_results_table
from epviewer.ui.figures import charts
from epviewer.ui.widgets import controls
from epviewer.util.text import format_count, format_list
from epviewer.workspace.compare.panes import BuiltinSource
from epviewer.workspace.model.model_report import as_sentence
from epviewer.workspace.session import Session, ViewKind

if TYPE_CHECKING:
    from epviewer.ui.shell.action_registry import ActionRegistry

CHART_TITLES = {
    "Precision against recall": "precision_recall",
    "AP against questions and seconds": "progress",
    "AP with its 95% range": "intervals",
    "Entropy by step": "entropy",
    "Levels asked": "levels",
    "Reliability of the scores": "reliability",
    "The networks' confusions": "confusion",
}
MIN_PANEL_SIZE = (180, 165)
MIN_PANEL_SIZES = {"confusion": (380, 240)}  # pixels
RUN_COLUMNS = {"Run": "run", "Questions": "questions", "Seconds": "seconds"}
RUN_COLUMNS |= {"Box AP50 (95%)": "box", "Cell AP (95%)": "cell"}
PHOTO_COLUMNS = {"Photo": "photo", "Errors": "errors", "False": "false_alarms", "Missed": "misses"}
PHOTO_COLUMNS |= {"Changed": "disagreements"}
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
    def __init__(self, session: Session, commands: "ActionRegistry") -> None:
        super().__init__()
        self.setAccessibleName("evaluation")
        self._session = session
        self._evaluating = session.evaluation
        self._tables: ResultTables | None = None
        self._chart = next(iter(CHART_TITLES.values()))
        self.chart_widget: Any = None
        self._page: QScrollArea | None = None
        self._drawing: Generator[None, None, None] | None = None
        self._pace = QTimer(self, interval=1)
        self._pace.timeout.connect(self._draw_on)

        self.all_methods = controls.checkbox("Every method", self._set_every_method)
        self.all_methods.setToolTip(
            "Also random, coarse to fine, all, CNN only and the prior. About five times slower"
        )
        self.all_splits = controls.checkbox("Every split", self._set_every_split)
        self.all_splits.setToolTip(
            "Not only the held-out photos. Those that the model was fitted on are still left out"
        )
        self.notes_label = style.plain_label(faint=True)
        self.notes_label.setWordWrap(True)
        self.chart_combo = controls.ValueComboBox(self._choose_chart, least=24)
        self.status_label = style.plain_label(faint=True)
        self.status_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._sheets = QStackedWidget()
        self._sheets.addWidget(invitation := style.plain_label(PLACEHOLDER_TEXT, faint=True))
        invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        invitation.setWordWrap(True)
        self.runs_model = ResultsTableModel(RUN_COLUMNS)
        self.photos_model = ResultsTableModel(PHOTO_COLUMNS, list(VIEW_LINKS))
        self._run_table = create_results_table(self.runs_model, (76, 66, 172, 172))
        self.photo_table = create_results_table(
            self.photos_model, (62, 54, 62, 74, 46, 54, 66), self._follow
        )
        self.photo_table.setFixedWidth(560)
        self.photo_table.setSortingEnabled(True)
        self.photo_table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
        key = style.plain_label(COLUMNS_HINT, faint=True)
        key.setWordWrap(True)

        buttons = [
            commands.create_button(f"{verb} the evaluation", verb) for verb in ("Start", "Cancel")
        ]
        bar = controls.hbox(
            *buttons, self.all_methods, self.all_splits, self.chart_combo, self.status_label
        )
        bar.setStretch(bar.indexOf(self.status_label), 1)
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 3, 4, 0)
        grid.setSpacing(4)
        grid.addLayout(bar, 0, 0, 1, 2)
        grid.addWidget(self._sheets, 1, 0)
        grid.addWidget(self._run_table, 2, 0)
        grid.addLayout(side := QVBoxLayout(), 1, 1, 2, 1)
        side.addWidget(self.notes_label)
        side.addWidget(self.photo_table, 1)
        side.addWidget(key)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 1)
        self._show_tables(None)

    @property
    def is_drawn(self) -> bool:
        return self._drawing is None

    def refresh(self) -> None:
        standing = self._evaluating.status
        setup = self._evaluating.setup
        self.all_methods.setChecked(self._evaluating.all_methods)
        self.all_splits.setChecked(self._evaluating.all_splits)
        notes = standing.notes if standing else []
        self.notes_label.setText(" ".join(map(as_sentence, notes)))
        self.notes_label.setVisible(bool(notes))
        self.chart_combo.set_options(CHART_TITLES, self._chart)
        words = (
            standing
            and setup
            and f"{standing.done_count} of {format_count(standing.total_count, 'photo')}: {setup.title}"
        )
        if words and setup != self._session.playback.setup.with_method(PursuitMethod.EP):
            words += ". The settings have changed since"
        if words and standing and standing.unscored_categories:
            words += f". No photo has a {format_list(standing.unscored_categories, 'or')}, so that is not scored"
        self.status_label.setText(words or "")
        if (tables := standing.tables if standing else None) is not self._tables:
            self._show_tables(tables)

    def _show_tables(self, tables: ResultTables | None) -> None:
        self._tables = tables
        runs = dict[str, ResultRow]()
        for row in tables["summary"] if tables else ():
            if row["category"] == MEAN_CATEGORY:
                costs = {
                    key: f"{row[key]:.1f}" if row[key] else "" for key in ("questions", "seconds")
                }
                runs.setdefault(
                    row["run"], {"run": _spelt_out(row["run"]), "box": "", "cell": ""} | costs
                )
                runs[row["run"]][row["measure"]] = "{ap:.3f} ({low:.3f} to {high:.3f})".format(
                    **row
                )
        self.runs_model.set_rows(list(runs.values()))
        self._run_table.setFixedHeight(22 * min(max(len(runs), 2), 9) + 28)
        scroll = self.photo_table.verticalScrollBar().value()
        photos = tables["photos"] if tables else []
        self.photos_model.set_rows(
            [row | {"errors": row["misses"] + row["false_alarms"]} for row in photos]
        )
        self.photo_table.verticalScrollBar().setValue(scroll)
        self._redraw()

    def _redraw(self) -> None:
        if self._drawing:
            self._drawing.close()
        self._drawing = self._draw()
        self._pace.start()

    def _draw(self) -> Generator[None, None, None]:
        """Out of sight and a panel at a time, so that the window is never held up for long."""
        page = sheet = None
        if self._tables:
            self._sheets.addWidget(page := QScrollArea(widgetResizable=True))
            try:
                page.setFrameShape(QScrollArea.Shape.NoFrame)
                page.setWidget(sheet := charts.create_chart_widget())
                yield from charts.CHARTS[self._chart](sheet, self._tables)
                sheet.setMinimumSize(
                    charts.chart_size(sheet, MIN_PANEL_SIZES.get(self._chart, MIN_PANEL_SIZE))
                )
                page.resize(self._sheets.size())
                for panel in list(sheet.ci.items):  # most of the work is in a first painting
                    yield
                    sheet.grab(panel.geometry().toRect())
                yield
            except GeneratorExit:
                if shiboken6.isValid(page):  # or the window has gone
                    page.deleteLater()
                raise
        old = self._page
        self._page = page
        self.chart_widget = sheet
        self._sheets.setCurrentIndex(self._sheets.indexOf(page) if page else 0)
        if old and page:
            page.verticalScrollBar().setValue(old.verticalScrollBar().value())
        if old:
            old.deleteLater()

    def _draw_on(self) -> None:
        if self._drawing is None or next(self._drawing, self) is self:
            self._drawing = None
            self._pace.stop()

    def _choose_chart(self, name: str) -> None:
        self._chart = name
        self.chart_combo.set_options(CHART_TITLES, name)
        self._redraw()

    def _set_every_method(self, on: bool) -> None:
        self._evaluating.all_methods = on

    def _set_every_split(self, on: bool) -> None:
        self._evaluating.all_splits = on

    def _follow(self, row: ResultRow, heading: str) -> None:
        if heading in VIEW_LINKS:
            self._session.show_photo_in(row["photo"], VIEW_LINKS[heading])


def _spelt_out(run: str) -> str:
    """The charts know a run by its short name."""
    names = {str(method): name for method, name in METHOD_NAMES.items()}
    name = (
        BuiltinSource.NETWORKS_ONLY.value
        if run == NO_PRIOR_RUN
        else names.get(run.rstrip("0123456789").rstrip("-"))
    )
    return f"{run}: {name}" if name else run
