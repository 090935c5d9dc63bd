"""The panel that chooses which errors the gallery shows."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QRadioButton, QVBoxLayout, QWidget

from epviewer.evaluation.errors import ANY_RANGE, MIN_THRESHOLD, ErrorKind
from epviewer.ui import style
from epviewer.ui.widgets import controls
from epviewer.workspace.evaluate.error_gallery import ErrorGallery

# A size is an object's longer side, as a share of the photo's.
SIZE_RANGES = {
    "Any size": ANY_RANGE,
    "Small: under 10% of the photo": (0.0, 0.1),
    "Medium: 10% to 25%": (0.1, 0.25),
    "Large: over 25%": (0.25, math.inf),
}
SCORE_RANGES = {
    "Any score": ANY_RANGE,
    "Score from 0.9": (0.9, math.inf),
    "Score from 0.7 to 0.9": (0.7, 0.9),
    "Score from 0.4 to 0.7": (0.4, 0.7),
    "Score from 0.1 to 0.4": (0.1, 0.4),
    "Score under 0.1": (0.0, 0.1),
}
KIND_TOOL_TIPS = {
    ErrorKind.MISSED: "A labelled object that no detection accounts for",
    ErrorKind.FALSE: "A detection where no such object is labelled",
    ErrorKind.DUPLICATE: "A second detection of an object, or of a part of it",
    ErrorKind.BADLY_PLACED: "The right category, but it overlaps the label by less than a half",
    ErrorKind.WRONG_CATEGORY: "In the place of an object of another category",
}


class ErrorFilterPanel(QWidget):
    """Shows the gallery's filter, and changes it."""

    def __init__(self, gallery: ErrorGallery) -> None:
        super().__init__()
        self._gallery = gallery
        self.source = controls.ValueComboBox(gallery.set_source, "Whose errors are shown")
        self.other_source = controls.ValueComboBox(self._choose_other_source)
        self.category = controls.ValueComboBox(self._setter("category"))
        self.size_range = controls.ValueComboBox(self._setter("size_range"))
        self.score_range = controls.ValueComboBox(self._setter("score_range"))
        self.doubtful = controls.checkbox(
            "Only doubtful labels", self._setter("only_doubtful_labels")
        )
        self.doubtful.setToolTip("Where all sources contradict the labels, or one object has two")
        self.threshold = controls.slider(
            round(100 * MIN_THRESHOLD),
            99,
            lambda percent: gallery.set_filter(threshold=percent / 100),
        )
        self._threshold_label = style.plain_label()

        self.kinds: dict[ErrorKind | None, QRadioButton] = {}
        kind_group = QButtonGroup(self)
        for kind in (None, *ErrorKind):
            button = QRadioButton()
            button.setToolTip(KIND_TOOL_TIPS[kind] if kind else "")
            button.clicked.connect(partial(self._choose_kind, kind))
            kind_group.addButton(button)
            self.kinds[kind] = button

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for widget in (
            self.source,
            self.other_source,
            *self.kinds.values(),
            self.category,
            self.size_range,
            self.score_range,
            self.doubtful,
            self._threshold_label,
            self.threshold,
        ):
            column.addWidget(widget)

    def refresh(self) -> None:
        gallery = self._gallery
        chosen = gallery.filter
        self.source.set_options(
            {f"Errors of {source}": source for source in gallery.sources}, gallery.source
        )
        self._show_other_sources()
        counts = gallery.selection.kind_counts
        for kind, button in self.kinds.items():
            count = counts.get(kind, 0) if kind else sum(counts.values())
            button.setText(f"{(kind or 'every kind').capitalize()} ({count:,})")
        self.kinds[chosen.kind].setChecked(True)
        categories = [("Any category", None), *((name, name) for name in gallery.categories)]
        self.category.set_options(categories, chosen.category)
        self.size_range.set_options(SIZE_RANGES, chosen.size_range)
        self.score_range.set_options(SCORE_RANGES, chosen.score_range)
        self.doubtful.setChecked(chosen.only_doubtful_labels)
        self._threshold_label.setText(f"Detections count from {chosen.threshold:.2f}")
        controls.set_slider_value(self.threshold, round(100 * chosen.threshold))

    def _show_other_sources(self) -> None:
        gallery = self._gallery
        others = [source for source in gallery.sources if source != gallery.source]
        options: dict[str, tuple[str, bool] | None] = {"whatever the others did": None}
        options |= {f"that {source} got right": (source, True) for source in others}
        options |= {f"that {source} got wrong too": (source, False) for source in others}
        other_source = gallery.filter.other_source
        current = (other_source, gallery.filter.other_is_right) if other_source else None
        self.other_source.set_options(options, current)

    def _setter(self, field: str) -> Callable[[object], None]:
        return lambda value: self._gallery.set_filter(**{field: value})

    def _choose_kind(self, kind: ErrorKind | None, _is_checked: bool = True) -> None:
        self._gallery.set_filter(kind=kind)

    def _choose_other_source(self, choice: tuple[str, bool] | None) -> None:
        source, is_right = choice or (None, True)
        self._gallery.set_filter(other_source=source, other_is_right=is_right)
