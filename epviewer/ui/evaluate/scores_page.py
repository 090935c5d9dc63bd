"""An evaluation's scores by category, one of its charts, and its photos from the worst down."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from epviewer.evaluation import report
from epviewer.evaluation.rows import ResultRow, ResultTables
from epviewer.evaluation.summary import reference_run
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.ui import style
from epviewer.ui.evaluate.chart_stack import ChartStack
from epviewer.ui.evaluate.results_table import (
    ResultsTableModel,
    ScoreSheetTable,
    create_results_table,
)
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.workspace.model.model_report import as_sentence
from epviewer.workspace.session import Session, ViewKind

CHART_TITLES = {
    "Precision against recall": "precision_recall",
    "The same, by budget of questions": "budgets",
    "AP against questions and seconds": "progress",
    "AP with its 95% range": "intervals",
    "Differences from ep": "differences",
    "Entropy by step": "entropy",
    "Levels asked": "levels",
    "Reliability of the scores": "reliability",
    "The networks' confusions": "confusion",
}
PHOTO_COLUMNS = {
    "Photo": "photo",
    "Errors": "errors",
    "Wrong": "false_alarms",
    "Not hit": "misses",
    "Changed": "disagreements",
}
PHOTO_TABLE_WIDTH = 560  # pixels
VIEW_LINKS = {view.value: view for view in (ViewKind.LABEL, ViewKind.PURSUE, ViewKind.COMPARE)}
COLUMNS_HINT = (
    f"ep by photo, from a score of {SCORE_THRESHOLD}. A badly placed box is wrong, and its object "
    "is not hit.\nChanged: what the scene model added, removed or moved."
)


class ScoresPage(QWidget):
    """The Evaluate view's first tab."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self._session = session
        self._tables: ResultTables | None = None  # those that are shown
        self._measure = "box"
        self._against: str | None = None  # the source that differences are from, if one is chosen
        self._chart_name = next(iter(CHART_TITLES.values()))
        self.sheet: report.ScoreSheet | None = None

        self.measure_combo = controls.ValueComboBox(self._choose_measure, "The measure", 18)
        self.against_combo = controls.ValueComboBox(
            self._choose_against, "The source from which the paired differences are taken", 22
        )
        self._sheet_title = style.plain_label(faint=True)
        self._sheet_title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._sheet_table = ScoreSheetTable()
        self.notes_label = style.plain_label()
        self.notes_label.setWordWrap(True)
        self.chart_combo = controls.ValueComboBox(self._choose_chart, min_letters=26)
        self.charts = ChartStack()

        self.photos_model = ResultsTableModel(PHOTO_COLUMNS, list(VIEW_LINKS))
        self.photo_table = create_results_table(
            self.photos_model, (62, 60, 62, 74, 46, 54, 66), self._follow_link
        )
        self.photo_table.setFixedWidth(PHOTO_TABLE_WIDTH)
        self.photo_table.setSortingEnabled(True)
        errors_column = self.photos_model.headings.index("Errors")
        self.photo_table.sortByColumn(errors_column, Qt.SortOrder.DescendingOrder)
        self._lay_out(buttons)

    def refresh(self) -> None:
        """Catch up with the session."""
        tables = self._session.evaluation.tables
        if tables is not self._tables:
            self._tables = tables
            self._show_sheet()
            self._show_photos()
        self._show_chart()

    def _lay_out(self, buttons: ActionButtons) -> None:
        bar = controls.hbox(
            self.measure_combo,
            self.against_combo,
            self._sheet_title,
            buttons.create_button("Export the scores as CSV", "Scores as CSV…"),
            buttons.create_button("Export the differences as CSV", "Differences as CSV…"),
        )
        bar.setStretch(bar.indexOf(self._sheet_title), 1)
        paper_button = buttons.create_button("Export precision-recall for a paper", "For a paper…")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        grid.addLayout(bar, 0, 0, 1, 2)
        grid.addWidget(self._sheet_table, 1, 0, 1, 2)
        grid.addWidget(self.notes_label, 2, 0, 1, 2)
        grid.addLayout(controls.hbox(self.chart_combo, paper_button, None), 3, 0)
        grid.addWidget(style.plain_label(COLUMNS_HINT, faint=True), 3, 1)
        grid.addWidget(self.charts, 4, 0)
        grid.addWidget(self.photo_table, 4, 1)
        grid.setRowStretch(4, 1)
        grid.setColumnStretch(0, 1)

    def _show_sheet(self) -> None:
        status = self._session.evaluation.status
        tables = self._tables
        if not (status and tables):
            self.sheet = None
            return
        measures = report.scored_measures(tables)
        measure = self._measure if self._measure in measures else measures[0]
        runs = report.scored_runs(tables, measure)
        against = self._against if self._against in runs else reference_run(measure)
        self.measure_combo.set_options(
            {report.MEASURE_TITLES[name]: name for name in measures}, measure
        )
        self.against_combo.set_options({f"against {run}": run for run in runs}, against)
        self.sheet = report.build_score_sheet(tables, measure, against)
        titles = {source.name: report.source_title(source) for source in status.sources}
        self._sheet_title.setText(self.sheet.title)
        self._sheet_table.show_sheet(self.sheet, titles)
        notes = [*self.sheet.notes, *map(as_sentence, status.notes)]
        self.notes_label.setText(" ".join(notes))
        self.notes_label.setVisible(bool(notes))

    def _show_photos(self) -> None:
        rows = self._tables["photos"] if self._tables else []
        scroll_position = self.photo_table.verticalScrollBar().value()
        self.photos_model.set_rows(
            [row | {"errors": row["misses"] + row["false_alarms"]} for row in rows]
        )
        self.photo_table.verticalScrollBar().setValue(scroll_position)

    def _show_chart(self) -> None:
        self.chart_combo.set_options(CHART_TITLES, self._chart_name)
        has_boxes = bool(self._tables and self._tables["summary"])
        self.charts.show_chart(self._chart_name, self._tables if has_boxes else None)

    def _choose_measure(self, measure: str) -> None:
        self._measure = measure
        self._show_sheet()

    def _choose_against(self, source: str) -> None:
        self._against = source
        self._show_sheet()

    def _choose_chart(self, name: str) -> None:
        self._chart_name = name
        self._show_chart()

    def _follow_link(self, row: ResultRow, heading: str) -> None:
        if heading in VIEW_LINKS:
            self._session.show_photo_in(row["photo"], VIEW_LINKS[heading])
