"""Saving a widget as an image file."""

from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from epviewer.ui import style
from epviewer.ui.figures import image_files
from epviewer.ui.painting import primitives


@runtime_checkable
class WidgetExporter(Protocol):
    """A window that can ask the user where an image of one of its widgets goes, and save it."""

    def export_widget(self, widget: QWidget) -> None: ...


class ExportableWidget(QWidget):
    """A widget that can paint itself with any painter, and so goes into an SVG as vectors."""

    def paint_on(self, painter: QPainter) -> None:
        raise NotImplementedError

    def request_export(self) -> None:
        """Ask this widget's window to export it."""
        window = self.window()
        if isinstance(window, WidgetExporter):
            window.export_widget(self)


def save_widget(path: Path, widget: QWidget) -> None:
    """Save an image of `widget` and its children, in the format that the suffix names."""
    is_svg = image_files.IMAGE_FORMATS[path.suffix.lower()] == "SVG"
    paint = _paint_with_vectors if is_svg else _paint_as_shown
    image_files.save_image(path, widget.size(), partial(paint, widget), widget.devicePixelRatioF())


def _paint_as_shown(widget: QWidget, painter: QPainter) -> None:
    QWidget.render(widget, painter, QPoint())  # a graphics view has another method of that name


def _paint_with_vectors(widget: QWidget, painter: QPainter) -> None:
    """Paint the exportable parts as vectors, over a sharp image of the rest.

    Qt's own widgets do not survive SVG's clipping.
    """
    part_rects = {
        part: QRect(part.mapTo(widget, QPoint()), part.size()) for part in _exportable_parts(widget)
    }
    backdrop = image_files.render_to_image(
        widget.size(), partial(_paint_as_shown, widget), primitives.VECTOR_PIXEL_RATIO
    )
    with QPainter(backdrop) as backdrop_painter:
        for rect in part_rects.values():
            backdrop_painter.fillRect(rect, QColor(style.BACKGROUND))
    painter.drawImage(QRect(QPoint(), widget.size()), backdrop)
    for part, rect in part_rects.items():
        painter.save()
        painter.translate(rect.topLeft())
        painter.setClipRect(part.rect())
        painter.setFont(part.font())
        part.paint_on(painter)
        painter.restore()


def _exportable_parts(widget: QWidget) -> list[ExportableWidget]:
    parts = [child for child in widget.findChildren(ExportableWidget) if child.isVisibleTo(widget)]
    if isinstance(widget, ExportableWidget):
        parts.insert(0, widget)
    return parts
