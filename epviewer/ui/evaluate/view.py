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

from epviewer.evaluation.tables import MEAN, Row, Tables
from epviewer.evaluation.trials import UNAIDED
from epviewer.pursuit.settings import METHOD_NAMES, Method
from epviewer.scene.words import counted, listed
from epviewer.ui import charts, style, widgets
from epviewer.ui.evaluate.rows import Rows, table_of
from epviewer.workspace.desk import Desk, View
from epviewer.workspace.panes import Fixed
from epviewer.workspace.survey import as_sentence

if TYPE_CHECKING:
    from epviewer.ui.commands import Commands

TITLES = {
    "Precision against recall": "precision_recall",
    "AP against questions and seconds": "progress",
    "AP with its 95% range": "intervals",
    "Entropy by step": "entropy",
    "Levels asked": "levels",
    "Reliability of the scores": "reliability",
    "The networks' confusions": "confusion",
}
LEAST_PANEL, LEAST_PANELS = (180, 165), {"confusion": (380, 240)}  # pixels
RUNS = {"Run": "run", "Questions": "questions", "Seconds": "seconds"}
RUNS |= {"Box AP50 (95%)": "box", "Cell AP (95%)": "cell"}
PHOTOS = {"Photo": "photo", "Errors": "errors", "False": "false_alarms", "Missed": "misses"}
PHOTOS |= {"Changed": "disagreements"}
LINKS = {view.value: view for view in (View.LABEL, View.PURSUE, View.COMPARE)}
INVITATION = (
    "Evaluate scores the detector on the photos whose labels are finished, among those that the "
    "Label view lists: the held-out ones if there are any, and never those that the model was "
    "fitted on.\nIt runs in the background, and the results grow photo by photo."
)
KEY = (
    "Errors are false alarms and misses. "
    "Changed counts the detections that the scene model added, removed or moved."
)


class EvaluateView(QWidget):
    def __init__(self, desk: Desk, commands: "Commands") -> None:
        super().__init__()
        self.setAccessibleName("evaluation")
        self._desk, self._evaluating = desk, desk.evaluating
        self._tables: Tables | None = None
        self._chart = next(iter(TITLES.values()))
        self.sheet: Any = None
        self._page: QScrollArea | None = None
        self._drawing: Generator[None, None, None] | None = None
        self._pace = QTimer(self, interval=1)
        self._pace.timeout.connect(self._draw_on)

        self.every_method = widgets.switch("Every method", self._set_every_method)
        self.every_method.setToolTip(
            "Also random, coarse to fine, all, CNN only and the prior. About five times slower"
        )
        self.every_split = widgets.switch("Every split", self._set_every_split)
        self.every_split.setToolTip(
            "Not only the held-out photos. Those that the model was fitted on are still left out"
        )
        self.left_out = style.plain_label(faint=True)
        self.left_out.setWordWrap(True)
        self.chart = widgets.Options(self._choose_chart, least=24)
        self.standing = style.plain_label(faint=True)
        self.standing.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._sheets = QStackedWidget()
        self._sheets.addWidget(invitation := style.plain_label(INVITATION, faint=True))
        invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        invitation.setWordWrap(True)
        self.runs, self.photos = Rows(RUNS), Rows(PHOTOS, list(LINKS))
        self._run_table = table_of(self.runs, (76, 66, 172, 172))
        self.photo_table = table_of(self.photos, (62, 54, 62, 74, 46, 54, 66), self._follow)
        self.photo_table.setFixedWidth(560)
        self.photo_table.setSortingEnabled(True)
        self.photo_table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
        key = style.plain_label(KEY, faint=True)
        key.setWordWrap(True)

        buttons = [commands.button(f"{verb} the evaluation", verb) for verb in ("Start", "Cancel")]
        bar = widgets.row(*buttons, self.every_method, self.every_split, self.chart, self.standing)
        bar.setStretch(bar.indexOf(self.standing), 1)
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 3, 4, 0)
        grid.setSpacing(4)
        grid.addLayout(bar, 0, 0, 1, 2)
        grid.addWidget(self._sheets, 1, 0)
        grid.addWidget(self._run_table, 2, 0)
        grid.addLayout(side := QVBoxLayout(), 1, 1, 2, 1)
        side.addWidget(self.left_out)
        side.addWidget(self.photo_table, 1)
        side.addWidget(key)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 1)
        self._show_tables(None)

    @property
    def drawn(self) -> bool:
        return self._drawing is None

    def refresh(self) -> None:
        standing, setup = self._evaluating.standing, self._evaluating.setup
        self.every_method.setChecked(self._evaluating.every_method)
        self.every_split.setChecked(self._evaluating.every_split)
        notes = standing.notes if standing else []
        self.left_out.setText(" ".join(map(as_sentence, notes)))
        self.left_out.setVisible(bool(notes))
        self.chart.offer(TITLES, self._chart)
        words = (
            standing
            and setup
            and f"{standing.done} of {counted(standing.total, 'photo')}: {setup.title}"
        )
        if words and setup != self._desk.playback.setup.with_method(Method.EP):
            words += ". The settings have changed since"
        if words and standing and standing.unscored:
            words += f". No photo has a {listed(standing.unscored, 'or')}, so that is not scored"
        self.standing.setText(words or "")
        if (tables := standing.tables if standing else None) is not self._tables:
            self._show_tables(tables)

    def _show_tables(self, tables: Tables | None) -> None:
        self._tables, runs = tables, dict[str, Row]()
        for row in tables["summary"] if tables else ():
            if row["category"] == MEAN:
                costs = {
                    key: f"{row[key]:.1f}" if row[key] else "" for key in ("questions", "seconds")
                }
                runs.setdefault(
                    row["run"], {"run": _spelt_out(row["run"]), "box": "", "cell": ""} | costs
                )
                runs[row["run"]][row["measure"]] = "{ap:.3f} ({low:.3f} to {high:.3f})".format(
                    **row
                )
        self.runs.show_rows(list(runs.values()))
        self._run_table.setFixedHeight(22 * min(max(len(runs), 2), 9) + 28)
        scroll = self.photo_table.verticalScrollBar().value()
        photos = tables["photos"] if tables else []
        self.photos.show_rows(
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
                page.setWidget(sheet := charts.blank_sheet())
                yield from charts.CHARTS[self._chart](sheet, self._tables)
                sheet.setMinimumSize(
                    charts.size_of(sheet, LEAST_PANELS.get(self._chart, LEAST_PANEL))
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
        old, self._page, self.sheet = self._page, page, sheet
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
        self.chart.offer(TITLES, name)
        self._redraw()

    def _set_every_method(self, on: bool) -> None:
        self._evaluating.every_method = on

    def _set_every_split(self, on: bool) -> None:
        self._evaluating.every_split = on

    def _follow(self, row: Row, heading: str) -> None:
        if heading in LINKS:
            self._desk.look_into(row["photo"], LINKS[heading])


def _spelt_out(run: str) -> str:
    """The charts know a run by its short name."""
    names = {str(method): name for method, name in METHOD_NAMES.items()}
    name = (
        Fixed.UNAIDED.value if run == UNAIDED else names.get(run.rstrip("0123456789").rstrip("-"))
    )
    return f"{run}: {name}" if name else run
