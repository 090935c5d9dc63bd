"""A widget that shows what a function paints."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu

from epviewer.ui import ink, saving, style

Paint = Callable[[QPainter, QRectF], ink.Spots | None]


class Drawing(saving.Painted):
    pointed = Signal(object)  # a place in the widget, or None
    pressed = Signal(QPointF)
    dragged = Signal(QPointF)

    def __init__(self, name: str, paint: Paint, margin: int = 8, themed: bool = False) -> None:
        """Its ground is dark, unless it is `themed`."""
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._offer_menu)
        self.spots: ink.Spots = []
        self._paint, self._margin, self._themed = paint, margin, themed

    @property
    def inside(self) -> QRectF:
        margin = self._margin
        return QRectF(self.rect()).adjusted(margin, margin / 2, -margin, -margin / 2)

    def spot_at(self, place: QPointF | None) -> int | None:
        return next(
            (n for rect, n in self.spots if place is not None and rect.contains(place)), None
        )

    def fill_menu(self, menu: QMenu) -> None:
        menu.addAction("Export this picture", lambda: saving.export_widget(self))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_on(painter)

    def paint_on(self, painter: QPainter) -> None:
        ground = style.themed(style.BACKGROUND) if self._themed else style.BACKGROUND
        painter.fillRect(self.rect(), QColor(ground))
        self.spots = self._paint(painter, self.inside) or []

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is Qt.MouseButton.LeftButton:
            self.pressed.emit(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        held = event.buttons() & Qt.MouseButton.LeftButton
        (self.dragged if held else self.pointed).emit(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def _offer_menu(self, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill_menu(menu)
        menu.popup(self.mapToGlobal(place))
