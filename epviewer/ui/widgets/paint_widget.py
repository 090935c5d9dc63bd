"""A widget that shows what a function paints."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu

from epviewer.ui import style
from epviewer.ui.figures import saving
from epviewer.ui.painting import primitives

PaintCallback = Callable[[QPainter, QRectF], primitives.Hotspots | None]


class PaintWidget(saving.ExportableWidget):
    hovered = Signal(object)  # a place in the widget, or None
    pressed = Signal(QPointF)
    dragged = Signal(QPointF)

    def __init__(
        self, name: str, paint: PaintCallback, margin: int = 8, themed: bool = False
    ) -> None:
        """Its ground is dark, unless it is `themed`."""
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._offer_menu)
        self.hotspots: primitives.Hotspots = []
        self._paint = paint
        self._margin = margin
        self._themed = themed

    @property
    def content_rect(self) -> QRectF:
        margin = self._margin
        return QRectF(self.rect()).adjusted(margin, margin / 2, -margin, -margin / 2)

    def hotspot_at(self, place: QPointF | None) -> int | None:
        return next(
            (n for rect, n in self.hotspots if place is not None and rect.contains(place)), None
        )

    def fill_context_menu(self, menu: QMenu) -> None:
        menu.addAction("Export this picture", lambda: saving.export_widget(self))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_on(painter)

    def paint_on(self, painter: QPainter) -> None:
        ground = style.themed(style.BACKGROUND) if self._themed else style.BACKGROUND
        painter.fillRect(self.rect(), QColor(ground))
        self.hotspots = self._paint(painter, self.content_rect) or []

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is Qt.MouseButton.LeftButton:
            self.pressed.emit(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        held = event.buttons() & Qt.MouseButton.LeftButton
        (self.dragged if held else self.hovered).emit(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def _offer_menu(self, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill_context_menu(menu)
        menu.popup(self.mapToGlobal(place))
