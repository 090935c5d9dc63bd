"""The homography's panel: the top view, the sizes, and how sure the result is."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from epviewer.records.labels import PlaneAnnotation
from epviewer.ui import style
from epviewer.ui.label.top_view import RectifiedTopView
from epviewer.ui.widgets import controls
from epviewer.util.text import format_centimetres, parse_length
from epviewer.workspace.label import table_plane
from epviewer.workspace.session import Session

SIZE_FIELDS = {
    "length": "Corner 1 to 2",
    "width": "Corner 1 to 4",
    "plate_diameter": "A plate across",
    "span_length": "The ruler's line",
}
RECTANGLE_CHOICES = {
    "The corners are the table's": (True, False),
    "A rectangle on an oblong table": (False, False),
    "A rectangle on a round table": (False, True),
}
PLATE_CHOICES = "From the plates, on an oblong table", "From the plates, on a round table"


class PlanePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        editor = session.editor
        self.top_view = RectifiedTopView(session)
        self.source = controls.combo_box(self._choose)
        self.source.addItems([*RECTANGLE_CHOICES, *PLATE_CHOICES])
        self.fields = {
            n: controls.TextField("unknown", partial(self._typed, n)) for n in SIZE_FIELDS
        }
        self.fields["plate_diameter"].setPlaceholderText("plates not used")
        self.result = style.plain_label()
        self.warning = style.plain_label()
        self.warning.setStyleSheet(f"background: {style.ALERT}; color: black; padding: 4px")
        self.for_pursuit = controls.checkbox(
            "Use in pursuits", partial(table_plane.set_for_pursuit, editor)
        )
        self.clear_button = controls.button("Remove", partial(table_plane.clear_plane, editor))

        sizes = QGridLayout()
        for row, (name, words) in enumerate(SIZE_FIELDS.items()):
            sizes.addWidget(style.plain_label(words), row, 0)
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

    def refresh(self) -> None:
        session = self._session
        stored = self._session.editor.photo_labels.plane
        plane = stored or PlaneAnnotation()
        self.setEnabled(session.editor.is_editable)
        from_plates = session.tools.corners.is_plane_from_plates
        rectangle = list(RECTANGLE_CHOICES.values()).index(
            (plane.is_table, plane.round and not plane.is_table)
        )
        self.source.setCurrentIndex(
            len(RECTANGLE_CHOICES) + plane.round if from_plates else rectangle
        )
        for name, field in self.fields.items():
            field.set_stored_text(format_centimetres(getattr(plane, name)))
        for name in ("length", "width"):
            self.fields[name].setEnabled(not from_plates)
        self.fields["span_length"].setEnabled(
            bool(plane.span) or len(session.tools.ruler.endpoints) == 2
        )
        self.result.setText(session.plane_estimator.summary)
        doubt = session.tools.corners.error or session.plane_estimator.warning
        self.warning.setText(doubt[0].upper() + doubt[1:] if doubt else "")
        self.warning.setVisible(doubt is not None)
        self.for_pursuit.setChecked(plane.for_pursuit)
        for widget in (self.for_pursuit, self.clear_button):
            widget.setEnabled(stored is not None)
        self.top_view.update()

    def _choose(self, index: int) -> None:
        editor = self._session.editor
        title = "Choose what gives the plane"
        self._session.tools.corners.photo_awaiting_corners = (
            editor.photo_name if index < len(RECTANGLE_CHOICES) else None
        )
        if index < len(RECTANGLE_CHOICES):
            is_table, is_round = list(RECTANGLE_CHOICES.values())[index]
            table_plane.set_plane(editor, title, is_table=is_table, round=is_round)
        else:
            self._session.tools.corners.deactivate()
            nothing = {"corners": (), "length": None, "width": None, "is_table": False}
            is_round = index > len(RECTANGLE_CHOICES)
            table_plane.set_plane(editor, title, round=is_round, **nothing)
        editor.notify_changed()

    def _typed(self, name: str, text: str) -> None:
        editor = self._session.editor
        ruler = self._session.tools.ruler
        try:
            metres = parse_length(text)
        except ValueError as error:
            editor.show_status(str(error))
            return
        if name != "span_length":
            table_plane.set_plane(editor, "Set a size", **{name: metres})
        elif metres and len(ruler.endpoints) == 2:
            ruler.set_length(metres)
        else:
            span = editor.photo_labels.plane.span if metres and editor.photo_labels.plane else ()
            table_plane.set_plane(editor, "Set a known distance", span=span, span_length=metres)
