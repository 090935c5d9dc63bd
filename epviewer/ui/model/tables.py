"""Tables from above: the user's beside samples of the graph (fig. 3.13), and a photo's links."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import boxes, polygons, solids
from epviewer.geometry.arrays import Floats
from epviewer.priors.laid import LaidTable
from epviewer.scene.labels import Category
from epviewer.ui import ink, style
from epviewer.ui.viewport import Viewport, polygon
from epviewer.workspace.survey import SHOWN, Survey

LEAST_LINK = 0.1
SEEN, GAP = "#3a3f48", 10


def paint_tables(painter: QPainter, rect: QRectF, survey: Survey) -> None:
    column, categories = ink.Column(painter, rect), survey.priors.categories
    rows = {
        "Your tables": (survey.own, "The lighter part is what the photo shows"),
        "Samples of the graph learned from them": (survey.after, ""),
        "Samples of the graph that learning starts from": (survey.before, ""),
    }
    rows = {title: row for title, row in rows.items() if row[0]}
    ink.legend(painter, column.take(ink.LINE + 4), [ink.category_keys(survey.priors.names)])
    height = min(column.room.height() / len(rows), rect.width() / SHOWN * 1.6) - ink.LINE - 4
    widest = max(boxes.longest_side(_extent(t)) for tables, _ in rows.values() for t in tables)
    for title, (tables, aside) in rows.items():
        column.heading(title, aside)
        row, width = column.take(height), rect.width() / SHOWN
        scale = (min(width, height) - GAP) / float(widest)
        for place, table in enumerate(tables):
            middle = QPointF(row.x() + (place + 0.5) * width, row.center().y())
            paint_table(painter, middle, scale, table, categories)


def _extent(table: LaidTable) -> Floats:
    if table.edged or not len(table.objects):
        return boxes.around(table.top.outline)
    return np.add(boxes.around(table.objects[:, 1:3]), [-0.2, -0.2, 0.2, 0.2], dtype=float)


def paint_table(
    painter: QPainter,
    middle: QPointF,
    scale: float,
    table: LaidTable,
    categories: Sequence[Category],
    links: Floats | None = None,
) -> None:
    """`scale` is in pixels a metre. An object whose direction is not known is a dot."""

    def placed(points: Floats) -> Floats:
        return np.asarray(
            (points - boxes.centres(_extent(table))) * (scale, -scale) + middle.toTuple()
        )

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    outline = table.top.outline if table.edged else boxes.corners(_extent(table))
    painter.setPen(ink.pen(style.FAINT, 1, not table.edged))
    painter.setBrush(QColor(style.PANEL))
    painter.drawPolygon(polygon(placed(outline)))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(SEEN))
    painter.drawPolygon(polygon(placed(polygons.cut(outline, table.view))))
    for number, x, y, angle in table.objects[
        np.argsort(table.objects[:, 0], kind="stable")
    ].tolist():
        row = np.array([categories[int(number)].solid(x, y, np.nan_to_num(angle), 1).row])
        row[:, 2] = row[:, 3] if np.isnan(angle) else row[:, 2]
        colour = style.category_colour(int(number))
        painter.setPen(ink.pen(colour, 1))
        painter.setBrush(style.translucent(colour, 0.55))
        painter.drawPolygon(polygon(placed(solids.bases(row)[0])))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if links is not None:
        paint_links(painter, placed(table.objects[:, 1:3]), links)


def paint_one(painter: QPainter, rect: QRectF, survey: Survey, photo: Path) -> None:
    """With its links."""
    column, table, priors = ink.Column(painter, rect), survey.tables[photo], survey.priors
    column.heading("From parent to child", "the likelier, the bolder")
    ink.legend(painter, column.take(2 * ink.LINE), [ink.category_keys(priors.names)])
    scale = Viewport.around(_extent(table), column.room.size().toSize(), 0.94).scale
    paint_table(painter, column.room.center(), scale, table, priors.categories, survey.links[photo])


def paint_links(painter: QPainter, places: Floats, links: Floats) -> None:
    """From parent to child, each as opaque as it is likely (fig. 3.1)."""
    for child, parent in np.argwhere(links >= LEAST_LINK).tolist():
        colour = style.translucent("white", min(float(links[child, parent]), 1))
        ink.arrow(painter, QPointF(*places[parent]), QPointF(*places[child]), colour)
