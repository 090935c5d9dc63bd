"""A widget that shows what a function paints."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu

from epviewer.ui import style
from epviewer.ui.figures.saving import ExportableWidget
from epviewer.ui.painting import primitives

# It paints inside the rectangle, and may return the parts that can be pointed at.
PaintCallback = Callable[[QPainter, QRectF], primitives.Hotspots | None]


class PaintWidget(ExportableWidget):
    """Shows what a callback paints, reports the pointer, and offers to export itself."""

    hovered = Signal(object)  # a position in the widget, or None when the pointer leaves
    pressed = Signal(QPointF)
    dragged = Signal(QPointF)

    def __init__(
        self, name: str, paint: PaintCallback, margin: int = 8, themed: bool = False
    ) -> None:
        """`name` goes into an exported file's name. The background is dark, unless `themed`."""
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_context_menu)
        self.hotspots: primitives.Hotspots = []  # from the latest painting
        self._paint = paint
        self._margin = margin
        self._themed = themed

    @property
    def content_rect(self) -> QRectF:
        """Where the callback paints: the margin is left at the sides, and half above and below."""
        margin = self._margin
        return QRectF(self.rect()).adjusted(margin, margin / 2, -margin, -margin / 2)

    def hotspot_at(self, position: QPointF | None) -> int | None:
        """The index that the first hotspot under `position` stands for, if there is one."""
        if position is None:
            return None
        return next((index for rect, index in self.hotspots if rect.contains(position)), None)

    def fill_context_menu(self, menu: QMenu) -> None:
        menu.addAction("Export this picture", self.request_export)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_on(painter)

    def paint_on(self, painter: QPainter) -> None:
        background = style.themed(style.BACKGROUND) if self._themed else style.BACKGROUND
        painter.fillRect(self.rect(), QColor(background))
        self.hotspots = self._paint(painter, self.content_rect) or []

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.window().setFocus()
        if event.button() is Qt.MouseButton.LeftButton:
            self.pressed.emit(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.dragged.emit(event.position())
        else:
            self.hovered.emit(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def _show_context_menu(self, position: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill_context_menu(menu)
        menu.popup(self.mapToGlobal(position))
