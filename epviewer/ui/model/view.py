"""The Model view: training, and pictures of what the labels teach."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGridLayout, QTabBar, QWidget

from epviewer.pursuit.recipe_spec import PATCH_HEADS_RECIPE
from epviewer.ui import style
from epviewer.ui.model import diagrams, table_painting
from epviewer.ui.model.training_panel import TrainingPanel
from epviewer.ui.painting import primitives
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.ui.widgets.paint_widget import PaintWidget
from epviewer.ui.widgets.photo_view import PhotoPainter, PhotoView, SharedZoom
from epviewer.workspace.model.model_report import ModelReport
from epviewer.workspace.session import Session

TABS = (
    "Graph in use",
    "Tables",
    "Graph from the labels",
    "This photo's links",
    "Learning",
    "CatNet's outputs",
    "ScaleNet's outputs",
)
GRAPH_IN_USE, TABLES, GRAPH, LINKS, LEARNING, CATEGORIES, SCALES = range(len(TABS))
NETWORK_TABS = (CATEGORIES, SCALES)
LEARNING_MESSAGE = (
    "Learning from this project's labels how its tables are laid. This changes no model."
)
RUNNING_NETWORKS_MESSAGE = (
    "Asking the networks of the dissertation's recipe about this project's photos."
)


class ModelView(QWidget):
    """Draws the session's model manager: a panel for training, and a diagram for each tab."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self.setAccessibleName("model")
        self._session = session
        self._model_manager = session.model_manager
        self._diagram_key: object = None  # all that the diagram was last painted from

        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title in TABS:
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.diagram = PaintWidget("picture", self._paint_diagram, 12)
        self.photo_view = PhotoView("links", SharedZoom())

        self.panel = TrainingPanel(session, buttons)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(0)
        self._grid.addWidget(self.panel, 0, 0, 2, 1)
        self._grid.addWidget(self.tabs, 0, 1, 1, 2)
        self._grid.addWidget(self.photo_view, 1, 1)
        self._grid.addWidget(self.diagram, 1, 2)
        self._grid.setRowStretch(1, 1)
        self._grid.setColumnStretch(2, 2)

    def refresh(self) -> None:
        """Catch up with the session."""
        self.panel.refresh()
        # They would download the networks of a recipe that the user has not chosen.
        has_patch_heads = self._session.playback.setup.recipe is PATCH_HEADS_RECIPE
        if not has_patch_heads and self.tabs.currentIndex() in NETWORK_TABS:
            self.tabs.setCurrentIndex(GRAPH_IN_USE)
        for tab in NETWORK_TABS:
            self.tabs.setTabVisible(tab, has_patch_heads)
        self._refresh_tab()

    def _refresh_tab(self) -> None:
        manager = self._model_manager
        model_report = manager.model_report
        loaded_photo = self._session.editor.loaded_photo
        tab = self.tabs.currentIndex()
        if tab in NETWORK_TABS:
            manager.request_network_outputs(self._session.playback.setup)
        self.photo_view.setVisible(tab == LINKS)
        self._grid.setColumnStretch(1, 3 if tab == LINKS else 0)
        self.photo_view.show_photo(loaded_photo, self._paint_links, model_report)
        key = (
            model_report,
            manager.priors_in_use,
            manager.network_outputs,
            loaded_photo,
            bool(manager.jobs.pending),
        )
        if key != self._diagram_key:
            self._diagram_key = key
            self.diagram.update()

    def _on_tab_changed(self, _: int) -> None:
        self.diagram.update()
        self.refresh()

    def _paint_links(self, photo_painter: PhotoPainter) -> None:
        model_report = self._model_manager.model_report
        loaded_photo = self._session.editor.loaded_photo
        if not (model_report and loaded_photo):
            return
        path = loaded_photo.photo.path
        if table := model_report.tables.get(path):
            assert table.pixel_centres is not None
            positions = photo_painter.viewport.to_screen(table.pixel_centres)
            links = model_report.link_probabilities[path]
            table_painting.paint_links(photo_painter.painter, positions, links)

    def _paint_diagram(self, painter: QPainter, rect: QRectF) -> None:
        tab = self.tabs.currentIndex()
        manager = self._model_manager
        if tab == GRAPH_IN_USE:
            self._paint_graph_in_use(painter, rect)
        elif tab in NETWORK_TABS and manager.network_outputs:
            diagrams.paint_network_outputs(painter, rect, manager.network_outputs, tab == SCALES)
        elif tab not in NETWORK_TABS and manager.model_report:
            self._paint_report(painter, rect, tab, manager.model_report)
        elif manager.jobs.pending:
            text = RUNNING_NETWORKS_MESSAGE if tab in NETWORK_TABS else LEARNING_MESSAGE
            _paint_placeholder(painter, rect, text)

    def _paint_graph_in_use(self, painter: QPainter, rect: QRectF) -> None:
        if priors := self._model_manager.priors_in_use:
            origin = self.panel.active_model_label.text()
            diagrams.paint_master_graph(painter, rect, priors.graph, priors.category_names, origin)

    def _paint_report(
        self, painter: QPainter, rect: QRectF, tab: int, model_report: ModelReport
    ) -> None:
        loaded_photo = self._session.editor.loaded_photo
        if tab == TABLES:
            table_painting.paint_tables(painter, rect, model_report)
        elif tab == GRAPH:
            origin = "as these labels would train it" if model_report.tables else "as set"
            graph = model_report.graph_history[-1]
            names = model_report.priors.category_names
            diagrams.paint_master_graph(painter, rect, graph, names, f"{origin}; not in use")
        elif tab == LEARNING and model_report.tables:
            diagrams.paint_learning(painter, rect, model_report)
        elif tab == LINKS and loaded_photo and loaded_photo.photo.path in model_report.tables:
            table_painting.paint_photo_table(painter, rect, model_report, loaded_photo.photo.path)
        else:
            subject = "This photo is not one" if tab == LINKS else "No photo is one"
            needs = "That takes complete labels, and a homography with a scale."
            _paint_placeholder(painter, rect, f"{subject} that the graph learns from. {needs}")


def _paint_placeholder(painter: QPainter, rect: QRectF, text: str) -> None:
    """Say why there is no diagram."""
    column = primitives.ColumnPainter(painter, rect.adjusted(0, 20, 0, 0))
    column.draw_paragraph(text, colour=style.MUTED)
