"""The homography's panel: the top view, the sizes, and how certain the result is."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QFrame, QScrollArea, QVBoxLayout, QWidget

from epviewer.geometry.plane.evidence import DINNER_PLATE
from epviewer.priors.labelled_evidence import DEFAULT_PLATE_DIAMETERS, typed_plate_diameter
from epviewer.priors.table_report import describe_fit
from epviewer.records.labels import PlaneAnnotation
from epviewer.records.plane_fit import PlaneState
from epviewer.ui import style
from epviewer.ui.label.top_view import RectifiedTopView
from epviewer.ui.widgets import controls
from epviewer.util.text import format_centimetres, parse_length
from epviewer.workspace.label import table_plane
from epviewer.workspace.session import Session

# The lengths that can be typed in: each one's field of PlaneAnnotation, and its label.
SIZE_FIELDS = {
    "length": "Corner 1 to 2",
    "width": "Corner 1 to 4",
    "diameter": "Table across",
    "plate_diameter": "A plate across",
    "span_length": "The ruler's line",
}
WIDTH_WITHOUT_CORNERS = "Edge to edge"
USUAL_PLATES = "usual"  # in place of a size: the plates are taken to have the usual ones
STATE_TITLES = {
    PlaneState.NONE: "No homography",
    PlaneState.UNCHECKED: "Working it out",
    PlaneState.DOUBTFUL: "Doubtful homography",
    PlaneState.RELIABLE: "Reliable homography",
}
MIN_FIELD_WIDTH = 50  # pixels


class PlanePanel(QScrollArea):
    """Edits what the photo's homography is worked out from, and shows the result.

    It scrolls, so that no message makes it any larger than the panel whose place it takes.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        editor = session.editor
        self.top_view = RectifiedTopView(session)
        self.state = style.plain_label()
        self.state.setStyleSheet("font-weight: bold")
        self.result = style.plain_label()
        self.warning = style.plain_label()
        self.warning.setStyleSheet(f"background: {style.ALERT}; color: black; padding: 4px")
        self.fields = {
            name: controls.TextField("cm", partial(self._set_size, name)) for name in SIZE_FIELDS
        }
        self.fields["plate_diameter"].setPlaceholderText("not used")
        self.fields["plate_diameter"].setToolTip(
            f"The size of some of the plates. The {USUAL_PLATES} ones are about 15, 20, 27 and "
            "33 cm. Clear the field to leave the plates out."
        )
        self._captions = {name: style.plain_label(text) for name, text in SIZE_FIELDS.items()}
        self._sizes = QFormLayout()
        self.is_table = controls.checkbox(
            "The corners are the table's", session.tools.corners.set_is_table
        )
        self.is_table.setToolTip("Untick it for a place mat, a napkin or a book")
        self.is_round = controls.checkbox("The table is round", self._set_round)
        self.for_pursuit = controls.checkbox(
            "Use in pursuits", partial(table_plane.set_for_pursuit, editor)
        )
        self.work_out_button = controls.button(
            "Work it out from the labels", partial(table_plane.work_out_plane, editor)
        )
        self.clear_button = controls.button("Remove", partial(table_plane.clear_plane, editor))
        self._lay_out()

    def refresh(self) -> None:
        editor = self._session.editor
        stored_plane = editor.photo_labels.plane
        plane = stored_plane or PlaneAnnotation()
        self.setEnabled(editor.is_editable)
        self._refresh_result(plane)
        self._refresh_marks(plane)
        self.work_out_button.setText(
            "Accept the table" if plane.draft else "Work it out from the labels"
        )
        self.work_out_button.setVisible(stored_plane is None or plane.draft)
        self.for_pursuit.setChecked(plane.for_pursuit)
        self.for_pursuit.setEnabled(stored_plane is not None and not plane.draft)
        self.clear_button.setEnabled(stored_plane is not None)
        self.top_view.update()

    def _refresh_result(self, plane: PlaneAnnotation) -> None:
        session = self._session
        estimator = session.plane_estimator
        state = session.editor.photo_index.summary(session.editor.photo_name or "").plane_state
        self.state.setText(STATE_TITLES[state] + (" (a draft)" if plane.draft else ""))
        self.result.setText(describe_fit(estimator.tabletop) if estimator.tabletop else "")
        self.result.setVisible(estimator.tabletop is not None)
        warning = session.tools.corners.error or (estimator.fit.warning if estimator.fit else None)
        self.warning.setText(warning[0].upper() + warning[1:] if warning else "")
        self.warning.setVisible(warning is not None)

    def _refresh_marks(self, plane: PlaneAnnotation) -> None:
        """Show only the sizes and the corrections that apply to what is marked."""
        tools = self._session.tools
        table = tools.corners.table
        has_corners = table is not None and len(table.corners) > 0
        are_corners_marked = table is not None and len(table.marked_corners) > 0
        is_round = table is not None and table.is_round
        has_top = table is not None and table.top is not None
        fit = self._session.plane_estimator.fit
        seen = fit.plane.is_side_seen if fit and fit.plane else (False,)
        has_width = not is_round and (all(seen[:2]) or (len(seen) > 2 and all(seen[2:])))
        is_shown = {
            "length": has_corners,
            "width": has_corners or has_width or plane.width is not None,
            "diameter": is_round and has_top,
        }
        self._captions["width"].setText(
            SIZE_FIELDS["width"] if has_corners else WIDTH_WITHOUT_CORNERS
        )
        for name, field in self.fields.items():
            field.set_stored_text(format_centimetres(getattr(plane, name)))
            self._sizes.setRowVisible(field, is_shown.get(name, True) and not plane.copied)
        if plane.plate_diameter in DEFAULT_PLATE_DIAMETERS:
            self.fields["plate_diameter"].set_stored_text(USUAL_PLATES)
        self.fields["span_length"].setEnabled(bool(plane.span) or len(tools.ruler.endpoints) == 2)

        self.is_table.setChecked(plane.is_table)
        self.is_table.setVisible(are_corners_marked and not plane.copied)
        self.is_round.setChecked(is_round)
        self.is_round.setVisible(has_top and not (are_corners_marked and plane.is_table))

    def _lay_out(self) -> None:
        for name, field in self.fields.items():
            field.setMinimumWidth(MIN_FIELD_WIDTH)
            self._sizes.addRow(self._captions[name], field)
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(6, 6, 6, 6)
        column.addWidget(self.top_view, 1)
        for label in (self.state, self.result, self.warning):
            label.setWordWrap(True)
            column.addWidget(label)
        column.addWidget(self.work_out_button)
        column.addLayout(self._sizes)
        column.addWidget(self.is_table)
        column.addWidget(self.is_round)
        column.addLayout(controls.hbox(self.for_pursuit, None, self.clear_button))
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _set_round(self, is_round: bool) -> None:
        editor = self._session.editor
        table_plane.set_plane(editor, "Set the table's form", round=is_round, diameter=None)

    def _set_size(self, name: str, text: str) -> None:
        parse = _parse_plate_diameter if name == "plate_diameter" else parse_length
        try:
            metres = parse(text)
        except ValueError as error:
            self._session.editor.show_status(str(error))
            return
        if name == "span_length":
            self._set_span_length(metres)
        elif name in ("length", "width"):
            self._session.tools.corners.set_size(name, metres)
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


def _parse_plate_diameter(text: str) -> float | None:
    """As `parse_length`, for the field that also takes the word for the usual sizes."""
    if text.strip().lower() == USUAL_PLATES:
        return DINNER_PLATE
    metres = parse_length(text)
    return metres and typed_plate_diameter(metres)
