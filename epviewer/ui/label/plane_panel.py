"""The homography's panel: the top view, the sizes, and how sure the result is."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from epviewer.scene.labels import Plane
from epviewer.scene.words import in_centimetres, metres_in
from epviewer.ui import style, widgets
from epviewer.ui.label.top_view import TopView
from epviewer.workspace import measuring
from epviewer.workspace.desk import Desk

SIZES = {
    "length": "Corner 1 to 2",
    "width": "Corner 1 to 4",
    "plate_diameter": "A plate across",
    "span_length": "The ruler's line",
}
RECTANGLES = {
    "The corners are the table's": (True, False),
    "A rectangle on an oblong table": (False, False),
    "A rectangle on a round table": (False, True),
}
WITHOUT_CORNERS = "From the plates, on an oblong table", "From the plates, on a round table"


class PlanePanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, bench = desk, desk.bench
        self.top_view = TopView(desk)
        self.source = widgets.choice(self._choose)
        self.source.addItems([*RECTANGLES, *WITHOUT_CORNERS])
        self.fields = {n: widgets.Field("unknown", partial(self._typed, n)) for n in SIZES}
        self.fields["plate_diameter"].setPlaceholderText("plates not used")
        self.result, self.doubt = style.plain_label(), style.plain_label()
        self.doubt.setStyleSheet(f"background: {style.ALERT}; color: black; padding: 4px")
        self.for_pursuit = widgets.switch(
            "Use in pursuits", partial(measuring.set_for_pursuit, bench)
        )
        self.clear = widgets.button("Remove", partial(measuring.clear_plane, bench))

        sizes = QGridLayout()
        for row, (name, words) in enumerate(SIZES.items()):
            sizes.addWidget(style.plain_label(words), row, 0)
            sizes.addWidget(self.fields[name], row, 1)
            sizes.addWidget(style.plain_label("cm", faint=True), row, 2)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        column.addWidget(self.top_view, 1)
        column.addWidget(self.source)
        column.addLayout(sizes)
        for label in (self.result, self.doubt):
            label.setWordWrap(True)
            column.addWidget(label)
        column.addLayout(widgets.row(self.for_pursuit, None, self.clear))

    def refresh(self) -> None:
        desk, stored = self._desk, self._desk.bench.sheet.plane
        plane = stored or Plane()
        self.setEnabled(desk.bench.editable)
        from_plates = desk.tools.corners.from_plates
        rectangle = list(RECTANGLES.values()).index(
            (plane.is_table, plane.round and not plane.is_table)
        )
        self.source.setCurrentIndex(len(RECTANGLES) + plane.round if from_plates else rectangle)
        for name, field in self.fields.items():
            field.show_text(in_centimetres(getattr(plane, name)))
        for name in ("length", "width"):
            self.fields[name].setEnabled(not from_plates)
        self.fields["span_length"].setEnabled(bool(plane.span) or len(desk.tools.ruler.ends) == 2)
        self.result.setText(desk.measuring.summary)
        doubt = desk.tools.corners.fault or desk.measuring.doubt
        self.doubt.setText(doubt[0].upper() + doubt[1:] if doubt else "")
        self.doubt.setVisible(doubt is not None)
        self.for_pursuit.setChecked(plane.for_pursuit)
        for widget in (self.for_pursuit, self.clear):
            widget.setEnabled(stored is not None)
        self.top_view.update()

    def _choose(self, index: int) -> None:
        bench, title = self._desk.bench, "Choose what gives the plane"
        self._desk.tools.corners.awaited_in = bench.name if index < len(RECTANGLES) else None
        if index < len(RECTANGLES):
            is_table, is_round = list(RECTANGLES.values())[index]
            measuring.set_plane(bench, title, is_table=is_table, round=is_round)
        else:
            self._desk.tools.corners.leave()
            nothing = {"corners": (), "length": None, "width": None, "is_table": False}
            is_round = index > len(RECTANGLES)
            measuring.set_plane(bench, title, round=is_round, **nothing)
        bench.changed()

    def _typed(self, name: str, text: str) -> None:
        bench, ruler = self._desk.bench, self._desk.tools.ruler
        try:
            metres = metres_in(text)
        except ValueError as error:
            bench.say(str(error))
            return
        if name != "span_length":
            measuring.set_plane(bench, "Set a size", **{name: metres})
        elif metres and len(ruler.ends) == 2:
            ruler.set_length(metres)
        else:
            span = bench.sheet.plane.span if metres and bench.sheet.plane else ()
            measuring.set_plane(bench, "Set a known distance", span=span, span_length=metres)
