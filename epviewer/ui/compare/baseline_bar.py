"""Buttons that set a network against the scene model, and a note on what is left uncounted."""

from functools import partial
from html import escape

from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from epviewer.pursuit.settings import PursuitMethod
from epviewer.ui import style
from epviewer.ui.compare.pane import PANE_LETTERS
from epviewer.ui.widgets import controls
from epviewer.workspace.compare.comparison import Comparison
from epviewer.workspace.compare.networks_alone import NetworkSource
from epviewer.workspace.compare.panes import PaneSource, source_title
from epviewer.workspace.compare.wording import describe_unshared

BUTTONS_IN_ROW = 3


class BaselineBar(QWidget):
    """A button shows its source in the first pane, beside Entropy Pursuit."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__()
        self._comparison = comparison
        self.buttons: dict[PaneSource, QPushButton] = {}
        self.fairness_label = style.plain_label(faint=True)
        self.fairness_label.setWordWrap(True)
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 2, 0)
        column.setSpacing(3)
        column.addWidget(style.heading_label("CNN against the model"))
        column.addLayout(self._grid)
        column.addWidget(self.fairness_label)

    def refresh(self) -> None:
        comparison = self._comparison
        sources = comparison.baseline_sources
        if sources != list(self.buttons):
            self._create_buttons(sources)
        first, second, *_ = comparison.panes
        for source, button in self.buttons.items():
            button.setChecked(source == first.source and second.source is PursuitMethod.EP)
        lacking = list(zip(PANE_LETTERS, comparison.lacking_categories, strict=False))
        self.fairness_label.setText(describe_unshared(lacking))
        self.fairness_label.setVisible(bool(self.fairness_label.text()))

    def _create_buttons(self, sources: list[PaneSource]) -> None:
        for button in self.buttons.values():
            button.hide()
            button.deleteLater()
        self.buttons = {}
        for index, source in enumerate(sources):
            title = "Same questions"
            if isinstance(source, NetworkSource):
                title = f"{source.short_name} alone"
            on_clicked = partial(self._comparison.set_against_model, source)
            button = controls.button(title.replace("&", "&&"), on_clicked)
            button.setCheckable(True)
            button.setToolTip(escape(source_title(source)))
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._grid.addWidget(button, *divmod(index, BUTTONS_IN_ROW))
            self.buttons[source] = button
