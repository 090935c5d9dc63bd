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

from epviewer.scene.overwriting import REPLACED
from epviewer.training.stage import STAGES, Stage
from epviewer.ui import ink, style, widgets
from epviewer.ui.drawing import Drawing
from epviewer.ui.model import diagrams, tables
from epviewer.ui.model.editor import Editor
from epviewer.ui.stage import Easel, Lens
from epviewer.ui.stage import Stage as PhotoStage
from epviewer.workspace.desk import Desk

if TYPE_CHECKING:
    from epviewer.ui.commands import Commands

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
    Stage.GRAPH: "The graph",
    Stage.FIELDS: "The fields (MRFs)",
    Stage.HEADS: "The networks' heads",
    Stage.DATA_MODELS: "The data models",
    Stage.CALIBRATION: "The calibration",
}
LEARNING_NOW = "Learning from this project's labels how its tables are laid. This changes no model."
ASKING = "Asking the networks of the dissertation's recipe about this project's photos."
PANEL_WIDTH = 300


class ModelView(QWidget):
    def __init__(self, desk: Desk, commands: "Commands") -> None:
        super().__init__()
        self.setAccessibleName("model")
        self._desk, self._modelling, self._drawn = desk, desk.modelling, object()
        self._modelling.may_replace = self._may_replace
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title in TABS:
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self._turn)
        self.picture, self.stage = Drawing("picture", self._paint, 12), PhotoStage("links", Lens())
        self.stages = {
            s: widgets.switch(n, partial(self._modelling.set_stage, s))
            for s, n in STAGE_NAMES.items()
        }
        self.in_use, self.out = style.plain_label(faint=True), style.plain_label(faint=True)
        for label in (self.in_use, self.out):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFocusPolicy(Qt.FocusPolicy.NoFocus)

        (panel := QWidget()).setFixedWidth(PANEL_WIDTH)
        column = QVBoxLayout(panel)
        column.addWidget(style.heading("The model in use"))
        column.addWidget(self.in_use)
        uses = {"Use a model folder": "Use another", "Use the shipped model": "Use the shipped one"}
        column.addLayout(widgets.row(*(commands.button(*pair) for pair in uses.items()), None))
        column.addSpacing(8)
        column.addWidget(style.heading("Train from this project"))
        column.addWidget(commands.button("Edit the categories", "Categories and master graph"))
        for switch in self.stages.values():
            column.addWidget(switch)
        column.addWidget(self.out)
        trains = {
            "Train": "Train",
            "Cancel the training": "Cancel",
            "Choose where to train": "Elsewhere",
        }
        column.addLayout(widgets.row(*(commands.button(*pair) for pair in trains.items()), None))
        column.addWidget(self.notes, 1)
        self._grid = grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(panel, 0, 0, 2, 1)
        grid.addWidget(self.tabs, 0, 1, 1, 2)
        grid.addWidget(self.stage, 1, 1)
        grid.addWidget(self.picture, 1, 2)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(2, 2)

    def refresh(self) -> None:
        modelling, picture = self._modelling, self._desk.bench.picture
        recipe = self._desk.playback.setup.recipe
        folder, out, survey = modelling.in_use(recipe), modelling.out(recipe), modelling.survey
        self.in_use.setText(folder.name if folder else f"The shipped {recipe} model")
        self.out.setText(f"Into {out.name}")
        for stage, switch in self.stages.items():
            switch.setVisible(stage in STAGES[recipe])
            switch.setChecked(stage not in modelling.skipped)
        notes = "\n\n".join(dict.fromkeys([*modelling.notes, *(survey.notes if survey else ())]))
        if notes != self.notes.toPlainText():
            self.notes.setPlainText(notes)
        if self.tabs.currentIndex() in (CATEGORIES, SCALES):
            modelling.ask_networks(self._desk.playback.setup)
        with_photo = self.tabs.currentIndex() == LINKS
        self.stage.setVisible(with_photo)
        self._grid.setColumnStretch(1, 3 * with_photo)
        self.stage.show_picture(picture, self._paint_links, survey)
        drawn = survey, modelling.outputs, picture, bool(modelling.jobs.pending)
        if drawn != self._drawn:
            self._drawn = drawn
            self.picture.update()

    def edit(self) -> None:
        setup = self._desk.playback.setup
        with self._desk.bench.guarded():
            save = partial(self._modelling.set_priors, setup=setup)
            Editor(self, self._modelling.priors(setup.recipe), save).open()

    def choose_out(self) -> None:
        if folder := self._folder("Train into a folder"):
            self._modelling.set_out(self._desk.playback.setup.recipe, folder)

    def choose_model(self) -> None:
        if folder := self._folder("Use a model folder"):
            self._modelling.use(folder, self._desk.playback.setup.recipe)

    def _may_replace(self, reason: str) -> bool:
        question = f"{reason}.\n\nReplace it? What is there now will be kept in {REPLACED}."
        buttons = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self, "Replace", question, buttons.Yes | buttons.Cancel, buttons.Cancel
        )
        return answer == buttons.Yes

    def _folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self, title, self._desk.bench.project.folder)
        return Path(name) if name else None

    def _turn(self, _: int) -> None:
        self.picture.update()
        self.refresh()

    def _paint_links(self, easel: Easel) -> None:
        survey, picture = self._modelling.survey, self._desk.bench.picture
        if survey and picture and (table := survey.tables.get(picture.photo.path)):
            assert table.shown_at is not None
            tables.paint_links(
                easel.painter,
                easel.view.to_screen(table.shown_at),
                survey.links[picture.photo.path],
            )

    def _paint(self, painter: QPainter, rect: QRectF) -> None:
        tab, modelling = self.tabs.currentIndex(), self._modelling
        survey, picture = modelling.survey, self._desk.bench.picture
        of_outputs = tab in (CATEGORIES, SCALES)
        if of_outputs and modelling.outputs:
            diagrams.paint_outputs(painter, rect, modelling.outputs, tab == SCALES)
        elif of_outputs or not survey:
            words = ASKING if of_outputs else LEARNING_NOW
            _paint_excuse(painter, rect, words if modelling.jobs.pending else "")
        elif tab == TABLES:
            tables.paint_tables(painter, rect, survey)
        elif tab == GRAPH:
            diagrams.paint_master_graph(painter, rect, survey)
        elif tab == LEARNING and survey.tables:
            diagrams.paint_learning(painter, rect, survey)
        elif tab == LINKS and picture and picture.photo.path in survey.tables:
            tables.paint_one(painter, rect, survey, picture.photo.path)
        else:
            which = "This photo is not one" if tab == LINKS else "No photo is one"
            needs = "That takes complete labels, and a homography with a scale."
            _paint_excuse(painter, rect, f"{which} that the graph learns from. {needs}")


def _paint_excuse(painter: QPainter, rect: QRectF, words: str) -> None:
    ink.Column(painter, rect.adjusted(0, 20, 0, 0)).paragraph(words, colour=style.FAINT)
