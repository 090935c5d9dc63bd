"""Tables from above: the user's beside samples of the graph (fig. 3.13), and a photo's links."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from epviewer.geometry import boxes, polygons, solids
from epviewer.geometry.arrays import Floats
from epviewer.priors.table_layout import TableLayout
from epviewer.records.labels import Category
from epviewer.ui import style
from epviewer.ui.painting import primitives
from epviewer.ui.painting.viewport import Viewport, to_qpolygon
from epviewer.workspace.model.model_report import TABLES_PER_ROW, ModelReport

MIN_LINK_PROBABILITY = 0.1
VISIBLE_AREA_COLOUR = "#3a3f48"
GAP = 10


def paint_tables(painter: QPainter, rect: QRectF, survey: ModelReport) -> None:
    column = primitives.ColumnPainter(painter, rect)
    categories = survey.priors.categories
    rows = {
        "Your tables": (survey.shown_tables, "The lighter part is what the photo shows"),
        "Samples of the graph learned from them": (survey.samples_after, ""),
        "Samples of the graph that learning starts from": (survey.samples_before, ""),
    }
    rows = {title: row for title, row in rows.items() if row[0]}
    primitives.draw_legend(
        painter,
        column.take_row(primitives.LINE_HEIGHT + 4),
        [primitives.category_legend(survey.priors.category_names)],
    )
    height = (
        min(column.remaining.height() / len(rows), rect.width() / TABLES_PER_ROW * 1.6)
        - primitives.LINE_HEIGHT
        - 4
    )
    widest = max(boxes.longest_side(_extent(t)) for tables, _ in rows.values() for t in tables)
    for title, (tables, aside) in rows.items():
        column.draw_heading(title, aside)
        row = column.take_row(height)
        width = rect.width() / TABLES_PER_ROW
        scale = (min(width, height) - GAP) / float(widest)
        for place, table in enumerate(tables):
            middle = QPointF(row.x() + (place + 0.5) * width, row.center().y())
            paint_table(painter, middle, scale, table, categories)


def _extent(table: TableLayout) -> Floats:
    if table.has_known_edges or not len(table.objects):
        return boxes.bounding_box(table.table_shape.outline)
    return np.add(boxes.bounding_box(table.objects[:, 1:3]), [-0.2, -0.2, 0.2, 0.2], dtype=float)


def paint_table(
    painter: QPainter,
    middle: QPointF,
    scale: float,
    table: TableLayout,
    categories: Sequence[Category],
    links: Floats | None = None,
) -> None:
    """`scale` is in pixels a metre. An object whose direction is not known is a dot."""

    def placed(points: Floats) -> Floats:
        return np.asarray(
            (points - boxes.centres(_extent(table))) * (scale, -scale) + middle.toTuple()
        )

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    outline = table.table_shape.outline if table.has_known_edges else boxes.corners(_extent(table))
    painter.setPen(primitives.cached_pen(style.MUTED, 1, not table.has_known_edges))
    painter.setBrush(QColor(style.PANEL))
    painter.drawPolygon(to_qpolygon(placed(outline)))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(VISIBLE_AREA_COLOUR))
    painter.drawPolygon(
        to_qpolygon(placed(polygons.clip_to_half_planes(outline, table.view_half_planes)))
    )
    for number, x, y, angle in table.objects[
        np.argsort(table.objects[:, 0], kind="stable")
    ].tolist():
        row = np.array([categories[int(number)].make_solid(x, y, np.nan_to_num(angle), 1).as_row])
        row[:, 2] = row[:, 3] if np.isnan(angle) else row[:, 2]
        colour = style.category_colour(int(number))
        painter.setPen(primitives.cached_pen(colour, 1))
        painter.setBrush(style.translucent(colour, 0.55))
        painter.drawPolygon(to_qpolygon(placed(solids.base_rims(row)[0])))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if links is not None:
        paint_links(painter, placed(table.objects[:, 1:3]), links)


def paint_photo_table(painter: QPainter, rect: QRectF, survey: ModelReport, photo: Path) -> None:
    """With its links."""
    column = primitives.ColumnPainter(painter, rect)
    table = survey.tables[photo]
    priors = survey.priors
    column.draw_heading("From parent to child", "the likelier, the bolder")
    primitives.draw_legend(
        painter,
        column.take_row(2 * primitives.LINE_HEIGHT),
        [primitives.category_legend(priors.category_names)],
    )
    scale = Viewport.fitting(_extent(table), column.remaining.size().toSize(), 0.94).scale
    paint_table(
        painter,
        column.remaining.center(),
        scale,
        table,
        priors.categories,
        survey.link_probabilities[photo],
    )


def paint_links(painter: QPainter, places: Floats, links: Floats) -> None:
    """From parent to child, each as opaque as it is likely (fig. 3.1)."""
    for child, parent in np.argwhere(links >= MIN_LINK_PROBABILITY).tolist():
        colour = style.translucent("white", min(float(links[child, parent]), 1))
        primitives.draw_arrow(painter, QPointF(*places[parent]), QPointF(*places[child]), colour)
