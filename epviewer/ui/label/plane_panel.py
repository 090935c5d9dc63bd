"""The homography's panel: the top view, the sizes, and how certain the result is."""

from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from epviewer.records.labels import PlaneAnnotation
from epviewer.ui import style
from epviewer.ui.label.top_view import RectifiedTopView
from epviewer.ui.widgets import controls
from epviewer.util.text import format_centimetres, parse_length
from epviewer.workspace.label import table_plane
from epviewer.workspace.session import Session


class PlaneSource(NamedTuple):
    """What a homography is worked out from."""

    from_plates: bool = False  # or else from four corners
    is_table: bool = False  # whether the corners are the table's own
    is_round: bool = False  # whether the table is


PLANE_SOURCES = {
    "The corners are the table's": PlaneSource(is_table=True),
    "A rectangle on an oblong table": PlaneSource(),
    "A rectangle on a round table": PlaneSource(is_round=True),
    "From the plates, on an oblong table": PlaneSource(from_plates=True),
    "From the plates, on a round table": PlaneSource(from_plates=True, is_round=True),
}
# The lengths that can be typed in: each one's field of PlaneAnnotation, and its label.
SIZE_FIELDS = {
    "length": "Corner 1 to 2",
    "width": "Corner 1 to 4",
    "plate_diameter": "A plate across",
    "span_length": "The ruler's line",
}


class PlanePanel(QWidget):
    """Edits what the photo's homography is worked out from, and shows the result."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        editor = session.editor
        self.top_view = RectifiedTopView(session)
        self.source = controls.combo_box(self._choose_source)
        self.source.addItems(list(PLANE_SOURCES))
        self.fields = {
            name: controls.TextField("unknown", partial(self._set_size, name))
            for name in SIZE_FIELDS
        }
        self.fields["plate_diameter"].setPlaceholderText("plates not used")
        self.fields["plate_diameter"].setToolTip(
            "The size of some of the plates. Others may be about 15, 20, 27 or 33 cm."
        )
        self.result = style.plain_label()
        self.warning = style.plain_label()
        self.warning.setStyleSheet(f"background: {style.ALERT}; color: black; padding: 4px")
        self.for_pursuit = controls.checkbox(
            "Use in pursuits", partial(table_plane.set_for_pursuit, editor)
        )
        self.clear_button = controls.button("Remove", partial(table_plane.clear_plane, editor))
        self._lay_out()

    def refresh(self) -> None:
        session = self._session
        stored_plane = session.editor.photo_labels.plane
        plane = stored_plane or PlaneAnnotation()
        source = self._source_of(plane)
        self.setEnabled(session.editor.is_editable)
        self.source.setCurrentIndex(list(PLANE_SOURCES.values()).index(source))

        for name, field in self.fields.items():
            field.set_stored_text(format_centimetres(getattr(plane, name)))
        for name in ("length", "width"):
            self.fields[name].setEnabled(not source.from_plates)
        has_ruler_line = bool(plane.span) or len(session.tools.ruler.endpoints) == 2
        self.fields["span_length"].setEnabled(has_ruler_line)

        self.result.setText(session.plane_estimator.summary)
        warning = session.tools.corners.error or session.plane_estimator.warning
        self.warning.setText(warning[0].upper() + warning[1:] if warning else "")
        self.warning.setVisible(warning is not None)
        self.for_pursuit.setChecked(plane.for_pursuit)
        for widget in (self.for_pursuit, self.clear_button):
            widget.setEnabled(stored_plane is not None)
        self.top_view.update()

    def _lay_out(self) -> None:
        sizes = QGridLayout()
        for row, (name, text) in enumerate(SIZE_FIELDS.items()):
            sizes.addWidget(style.plain_label(text), row, 0)
            sizes.addWidget(self.fields[name], row, 1)
            sizes.addWidget(style.plain_label("cm", faint=True), row, 2)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        column.addWidget(self.top_view, 1)
        column.addWidget(self.source)
        column.addLayout(sizes)
        for label in (self.result, self.warning):
            label.setWordWrap(True)
            column.addWidget(label)
        column.addLayout(controls.hbox(self.for_pursuit, None, self.clear_button))

    def _source_of(self, plane: PlaneAnnotation) -> PlaneSource:
        if self._session.tools.corners.is_plane_from_plates:
            return PlaneSource(from_plates=True, is_round=plane.round)
        if plane.is_table:
            return PlaneSource(is_table=True)
        return PlaneSource(is_round=plane.round)

    def _choose_source(self, index: int) -> None:
        editor = self._session.editor
        corners_tool = self._session.tools.corners
        source = list(PLANE_SOURCES.values())[index]
        title = "Choose what gives the plane"
        if source.from_plates:
            corners_tool.photo_awaiting_corners = None
            corners_tool.deactivate()
            table_plane.set_plane(
                editor,
                title,
                is_table=False,
                round=source.is_round,
                corners=(),
                length=None,
                width=None,
            )
        else:
            corners_tool.photo_awaiting_corners = editor.photo_name
            table_plane.set_plane(editor, title, is_table=source.is_table, round=source.is_round)
        editor.notify_changed()

    def _set_size(self, name: str, text: str) -> None:
        try:
            metres = parse_length(text)
        except ValueError as error:
            self._session.editor.show_status(str(error))
            return
        if name == "span_length":
            self._set_span_length(metres)
        else:
            table_plane.set_plane(self._session.editor, "Set a size", **{name: metres})

    def _set_span_length(self, metres: float | None) -> None:
        """Give the ruler's line a length, or else the stored line. With None that is removed."""
        editor = self._session.editor
        ruler = self._session.tools.ruler
        if metres and len(ruler.endpoints) == 2:
            ruler.set_length(metres)
            return
        plane = editor.photo_labels.plane
        span = plane.span if metres and plane else ()
        table_plane.set_plane(editor, "Set a known distance", span=span, span_length=metres)
