"""The Evaluate view: what to score, and then the scores or the gallery of errors."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QMenu,
    QPushButton,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from epviewer.ui import style
from epviewer.ui.evaluate.errors_page import ErrorsPage
from epviewer.ui.evaluate.scores_page import ScoresPage
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.ui.widgets.result_file_dialog import ask_for_result_file
from epviewer.util.text import format_count, format_list
from epviewer.workspace.evaluate.evaluation import evaluated_setup
from epviewer.workspace.evaluate.pages import EvaluationPage
from epviewer.workspace.session import Session

PLACEHOLDER_TEXT = (
    "Evaluate scores the detector on the photos whose labels are finished, among those that the "
    "Label view lists: the held-out ones if there are any, and never those that the model was "
    "fitted on.\nIt is compared with each network alone, with any other detectors that you add "
    "and, if you have trained it, with the shipped model.\nPress R to start. It runs in the "
    "background, and the results grow photo by photo."
)
WAITING_TEXT = "The first results appear when one photo is scored. You can go on working meanwhile."
ADD_FILE_TITLE = "Add another detector's results…"


class EvaluateView(QWidget):
    """Draws the session's evaluation."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self.setAccessibleName("evaluation")
        self._session = session
        self._evaluation = session.evaluation

        self.all_methods = controls.checkbox("Every method", self._set_all_methods)
        self.all_methods.setToolTip(
            "Also random, coarse to fine, all, CNN only and the prior. About five times slower"
        )
        self.all_splits = controls.checkbox("Every split", self._set_all_splits)
        self.all_splits.setToolTip(
            "Not only the held-out photos. Those that the model was fitted on are still left out"
        )
        self.outlines = controls.checkbox("Outlines and tops", self._set_scores_outlines)
        self.outlines.setToolTip("The segmenter runs only on the photos whose labels have any")
        self.files_menu = QMenu(self)
        self.files_menu.aboutToShow.connect(self._fill_files_menu)
        self.files_button = QPushButton()
        self.files_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.files_button.setMenu(self.files_menu)
        self.status_label = style.plain_label(faint=True)
        self.status_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

        self.tabs = QTabBar(drawBase=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for page in EvaluationPage:
            self.tabs.addTab(page.value)
        self.tabs.currentChanged.connect(
            lambda index: self._evaluation.show_page(list(EvaluationPage)[index])
        )
        self._placeholder = style.plain_label(PLACEHOLDER_TEXT, faint=True)
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._placeholder.setWordWrap(True)
        self.scores = ScoresPage(session, buttons)
        self.errors = ErrorsPage(session, buttons)
        self._pages = QStackedWidget()
        self._lay_out(buttons)

    def refresh(self) -> None:
        """Catch up with the session."""
        evaluation = self._evaluation
        self.all_methods.setChecked(evaluation.all_methods)
        self.all_splits.setChecked(evaluation.all_splits)
        self.outlines.setChecked(evaluation.scores_outlines)
        self.files_button.setText(
            f"Other detectors ({len(self._session.comparison.result_files.all)})"
        )
        self.status_label.setText(self._status_text())
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(list(EvaluationPage).index(evaluation.page))
        self._placeholder.setText(WAITING_TEXT if evaluation.jobs.pending else PLACEHOLDER_TEXT)
        page = self.errors if evaluation.page is EvaluationPage.ERRORS else self.scores
        self._pages.setCurrentWidget(page if evaluation.tables else self._placeholder)
        page.refresh()

    def _lay_out(self, buttons: ActionButtons) -> None:
        bar = controls.hbox(
            self.tabs,
            buttons.create_button("Start the evaluation", "Start"),
            buttons.create_button("Cancel the evaluation", "Cancel"),
            self.all_methods,
            self.all_splits,
            self.outlines,
            self.files_button,
            self.status_label,
        )
        bar.setStretch(bar.indexOf(self.status_label), 1)
        for page in (self._placeholder, self.scores, self.errors):
            self._pages.addWidget(page)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 3, 4, 0)
        column.setSpacing(4)
        column.addLayout(bar)
        column.addWidget(self._pages, 1)

    def _status_text(self) -> str:
        evaluation = self._evaluation
        status = evaluation.status
        setup = evaluation.setup
        if not (status and setup):
            return ""
        title = replace(setup, settings=replace(setup.settings, boxes_only=False)).title
        text = f"{status.done_count} of {format_count(status.total_count, 'photo')}: {title}"
        if folder := self._session.model_manager.active_folder(setup.recipe):
            text += f", with {folder.name}"
        if evaluation.result_files != self._session.comparison.result_files.all:
            text += ". The other detectors have changed since: start again"
        elif setup != evaluated_setup(self._session.playback.setup):
            text += ". The settings have changed since"
        if status.unscored_categories:
            unscored = format_list(status.unscored_categories, "or")
            text += f". No photo has a {unscored}, so that is not scored"
        return text

    def _fill_files_menu(self) -> None:
        result_files = self._session.comparison.result_files
        self.files_menu.clear()
        self.files_menu.addAction(ADD_FILE_TITLE, lambda: ask_for_result_file(self, self._session))
        for file in result_files.all:
            title = f"Remove {file.path.name}".replace("&", "&&")
            self.files_menu.addAction(title, partial(result_files.remove, file))

    def _set_all_methods(self, checked: bool) -> None:
        self._evaluation.all_methods = checked

    def _set_all_splits(self, checked: bool) -> None:
        self._evaluation.all_splits = checked

    def _set_scores_outlines(self, checked: bool) -> None:
        self._evaluation.scores_outlines = checked
