"""The Model view: training, and pictures of what the labels teach."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QFileDialog,
    QGridLayout,
    QMessageBox,
    QPlainTextEdit,
    QSizePolicy,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from epviewer.outputs.guard import REPLACED_FOLDER
from epviewer.training.stage import RECIPE_STAGES, TrainingStage
from epviewer.ui import style
from epviewer.ui.model import diagrams, table_painting
from epviewer.ui.model.priors_dialog import PriorsDialog
from epviewer.ui.painting import primitives
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import PhotoPainter, SharedZoom
from epviewer.ui.widgets.photo_view import PhotoView as PhotoStage
from epviewer.workspace.session import Session

if TYPE_CHECKING:
    from epviewer.ui.shell.action_registry import ActionRegistry

TABS = (
    "Tables",
    "Master graph",
    "This photo's links",
    "Learning",
    "CatNet's outputs",
    "ScaleNet's outputs",
)
TABLES, GRAPH, LINKS, LEARNING, CATEGORIES, SCALES = range(len(TABS))
STAGE_NAMES = {
    TrainingStage.GRAPH: "The graph",
    TrainingStage.FIELDS: "The fields (MRFs)",
    TrainingStage.HEADS: "The networks' heads",
    TrainingStage.DATA_MODELS: "The data models",
    TrainingStage.CALIBRATION: "The calibration",
}
LEARNING_MESSAGE = (
    "Learning from this project's labels how its tables are laid. This changes no model."
)
RUNNING_NETWORKS_MESSAGE = (
    "Asking the networks of the dissertation's recipe about this project's photos."
)
PANEL_WIDTH = 300


class ModelView(QWidget):
    def __init__(self, session: Session, commands: "ActionRegistry") -> None:
        super().__init__()
        self.setAccessibleName("model")
        self._session = session
        self._modelling = session.model_manager
        self._drawn = object()
        self._modelling.confirm_replace = self._may_replace
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title in TABS:
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self._turn)
        self.diagram = PaintWidget("picture", self._paint, 12)
        self.photo_view = PhotoStage("links", SharedZoom())
        self.stage_checkboxes = {
            s: controls.checkbox(n, partial(self._modelling.set_stage_enabled, s))
            for s, n in STAGE_NAMES.items()
        }
        self.active_model_label = style.plain_label(faint=True)
        self.output_label = style.plain_label(faint=True)
        for label in (self.active_model_label, self.output_label):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFocusPolicy(Qt.FocusPolicy.NoFocus)

        (panel := QWidget()).setFixedWidth(PANEL_WIDTH)
        column = QVBoxLayout(panel)
        column.addWidget(style.heading_label("The model in use"))
        column.addWidget(self.active_model_label)
        uses = {"Use a model folder": "Use another", "Use the shipped model": "Use the shipped one"}
        column.addLayout(
            controls.hbox(*(commands.create_button(*pair) for pair in uses.items()), None)
        )
        column.addSpacing(8)
        column.addWidget(style.heading_label("Train from this project"))
        column.addWidget(
            commands.create_button("Edit the categories", "Categories and master graph")
        )
        for switch in self.stage_checkboxes.values():
            column.addWidget(switch)
        column.addWidget(self.output_label)
        trains = {
            "Train": "Train",
            "Cancel the training": "Cancel",
            "Choose where to train": "Elsewhere",
        }
        column.addLayout(
            controls.hbox(*(commands.create_button(*pair) for pair in trains.items()), None)
        )
        column.addWidget(self.notes, 1)
        self._grid = grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(panel, 0, 0, 2, 1)
        grid.addWidget(self.tabs, 0, 1, 1, 2)
        grid.addWidget(self.photo_view, 1, 1)
        grid.addWidget(self.diagram, 1, 2)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(2, 2)

    def refresh(self) -> None:
        modelling = self._modelling
        picture = self._session.editor.loaded_photo
        recipe = self._session.playback.setup.recipe
        folder = modelling.active_folder(recipe)
        out = modelling.output_folder(recipe)
        survey = modelling.model_report
        self.active_model_label.setText(folder.name if folder else f"The shipped {recipe} model")
        self.output_label.setText(f"Into {out.name}")
        for stage, switch in self.stage_checkboxes.items():
            switch.setVisible(stage in RECIPE_STAGES[recipe])
            switch.setChecked(stage not in modelling.skipped_stages)
        notes = "\n\n".join(
            dict.fromkeys([*modelling.training_notes, *(survey.notes if survey else ())])
        )
        if notes != self.notes.toPlainText():
            self.notes.setPlainText(notes)
        if self.tabs.currentIndex() in (CATEGORIES, SCALES):
            modelling.request_network_outputs(self._session.playback.setup)
        with_photo = self.tabs.currentIndex() == LINKS
        self.photo_view.setVisible(with_photo)
        self._grid.setColumnStretch(1, 3 * with_photo)
        self.photo_view.show_photo(picture, self._paint_links, survey)
        drawn = survey, modelling.network_outputs, picture, bool(modelling.jobs.pending)
        if drawn != self._drawn:
            self._drawn = drawn
            self.diagram.update()

    def edit_priors(self) -> None:
        setup = self._session.playback.setup
        with self._session.editor.catch_user_errors():
            save = partial(self._modelling.set_priors, setup=setup)
            PriorsDialog(self, self._modelling.priors(setup.recipe), save).open()

    def choose_output_folder(self) -> None:
        if folder := self._folder("Train into a folder"):
            self._modelling.set_output_folder(self._session.playback.setup.recipe, folder)

    def choose_model(self) -> None:
        if folder := self._folder("Use a model folder"):
            self._modelling.use_model(folder, self._session.playback.setup.recipe)

    def _may_replace(self, reason: str) -> bool:
        question = f"{reason}.\n\nReplace it? What is there now will be kept in {REPLACED_FOLDER}."
        buttons = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self, "Replace", question, buttons.Yes | buttons.Cancel, buttons.Cancel
        )
        return answer == buttons.Yes

    def _folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self, title, self._session.editor.project.folder)
        return Path(name) if name else None

    def _turn(self, _: int) -> None:
        self.diagram.update()
        self.refresh()

    def _paint_links(self, easel: PhotoPainter) -> None:
        survey = self._modelling.model_report
        picture = self._session.editor.loaded_photo
        if survey and picture and (table := survey.tables.get(picture.photo.path)):
            assert table.pixel_centres is not None
            table_painting.paint_links(
                easel.painter,
                easel.viewport.to_screen(table.pixel_centres),
                survey.link_probabilities[picture.photo.path],
            )

    def _paint(self, painter: QPainter, rect: QRectF) -> None:
        tab = self.tabs.currentIndex()
        modelling = self._modelling
        survey = modelling.model_report
        picture = self._session.editor.loaded_photo
        of_outputs = tab in (CATEGORIES, SCALES)
        if of_outputs and modelling.network_outputs:
            diagrams.paint_network_outputs(painter, rect, modelling.network_outputs, tab == SCALES)
        elif of_outputs or not survey:
            words = RUNNING_NETWORKS_MESSAGE if of_outputs else LEARNING_MESSAGE
            _paint_excuse(painter, rect, words if modelling.jobs.pending else "")
        elif tab == TABLES:
            table_painting.paint_tables(painter, rect, survey)
        elif tab == GRAPH:
            diagrams.paint_master_graph(painter, rect, survey)
        elif tab == LEARNING and survey.tables:
            diagrams.paint_learning(painter, rect, survey)
        elif tab == LINKS and picture and picture.photo.path in survey.tables:
            table_painting.paint_photo_table(painter, rect, survey, picture.photo.path)
        else:
            which = "This photo is not one" if tab == LINKS else "No photo is one"
            needs = "That takes complete labels, and a homography with a scale."
            _paint_excuse(painter, rect, f"{which} that the graph learns from. {needs}")


def _paint_excuse(painter: QPainter, rect: QRectF, words: str) -> None:
    primitives.ColumnPainter(painter, rect.adjusted(0, 20, 0, 0)).draw_paragraph(
        words, colour=style.MUTED
    )
