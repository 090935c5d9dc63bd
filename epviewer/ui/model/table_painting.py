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
GAP = 10  # pixels between tables
MAX_ROW_ASPECT = 1.6  # a row's height, over the width that each of its tables has
OBJECT_MARGIN = 0.2  # metres shown round the objects of a table whose edges are not known


def paint_tables(painter: QPainter, rect: QRectF, model_report: ModelReport) -> None:
    """Paint a row of the user's tables and rows of sampled ones, all at one scale."""
    all_rows = [
        ("Your tables", "The lighter part is what the photo shows", model_report.shown_tables),
        ("Samples of the graph learned from them", "", model_report.samples_after),
        ("Samples of the graph that learning starts from", "", model_report.samples_before),
    ]
    rows = [(title, note, tables) for title, note, tables in all_rows if tables]
    priors = model_report.priors
    heading_height = primitives.LINE_HEIGHT + 4
    column = primitives.ColumnPainter(painter, rect)
    legend = primitives.category_legend(priors.category_names)
    primitives.draw_legend(painter, column.take_row(heading_height), [legend])

    width = rect.width() / TABLES_PER_ROW
    height = min(column.remaining.height() / len(rows), width * MAX_ROW_ASPECT) - heading_height
    longest = max(boxes.longest_side(_extent(table)) for _, _, tables in rows for table in tables)
    scale = (min(width, height) - GAP) / float(longest)
    for title, note, tables in rows:
        column.draw_heading(title, note)
        row = column.take_row(height)
        for index, table in enumerate(tables):
            centre = QPointF(row.x() + (index + 0.5) * width, row.center().y())
            paint_table(painter, centre, scale, table, priors.categories)


def paint_photo_table(
    painter: QPainter, rect: QRectF, model_report: ModelReport, photo: Path
) -> None:
    """Paint the table of one photo, with the likely links between its objects."""
    table = model_report.tables[photo]
    priors = model_report.priors
    column = primitives.ColumnPainter(painter, rect)
    column.draw_heading("From parent to child", "the likelier, the bolder")
    legend = primitives.category_legend(priors.category_names)
    primitives.draw_legend(painter, column.take_row(2 * primitives.LINE_HEIGHT), [legend])
    area = column.remaining
    scale = Viewport.fitting(_extent(table), area.size().toSize(), 0.94).scale
    links = model_report.link_probabilities[photo]
    paint_table(painter, area.center(), scale, table, priors.categories, links)


def paint_table(
    painter: QPainter,
    centre: QPointF,
    scale: float,
    table: TableLayout,
    categories: Sequence[Category],
    links: Floats | None = None,
) -> None:
    """Paint a table and its objects from above, at `scale` pixels a metre.

    `links` is as for `paint_links`. The outline is dashed if the table's edges are not known.
    """
    extent = _extent(table)

    def to_screen(points: Floats) -> Floats:
        return np.asarray((points - boxes.centres(extent)) * (scale, -scale) + centre.toTuple())

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    outline = table.table_shape.outline if table.has_known_edges else boxes.corners(extent)
    painter.setPen(primitives.cached_pen(style.MUTED, 1, dashed=not table.has_known_edges))
    painter.setBrush(QColor(style.PANEL))
    painter.drawPolygon(to_qpolygon(to_screen(outline)))

    visible_part = polygons.clip_to_half_planes(outline, table.view_half_planes)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(VISIBLE_AREA_COLOUR))
    painter.drawPolygon(to_qpolygon(to_screen(visible_part)))

    by_category = table.objects[np.argsort(table.objects[:, 0], kind="stable")]
    for category, x, y, angle in by_category.tolist():
        colour = style.category_colour(int(category))
        footprint = _footprint(categories[int(category)], x, y, angle)
        painter.setPen(primitives.cached_pen(colour, 1))
        painter.setBrush(style.translucent(colour, 0.55))
        painter.drawPolygon(to_qpolygon(to_screen(footprint)))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if links is not None:
        paint_links(painter, to_screen(table.objects[:, 1:3]), links)


def paint_links(painter: QPainter, positions: Floats, links: Floats) -> None:
    """Paint an arrow from each parent to its child, as opaque as it is likely (fig. 3.1).

    `positions` (objects, 2) are on the screen. `links[child, parent]` is a probability.
    """
    for child, parent in np.argwhere(links >= MIN_LINK_PROBABILITY).tolist():
        colour = style.translucent("white", min(float(links[child, parent]), 1))
        tail, head = QPointF(*positions[parent]), QPointF(*positions[child])
        primitives.draw_arrow(painter, tail, head, colour)


def _extent(table: TableLayout) -> Floats:
    """The box to show of a table, in metres."""
    if table.has_known_edges or len(table.objects) == 0:
        return boxes.bounding_box(table.table_shape.outline)
    margins = OBJECT_MARGIN * np.array([-1, -1, 1, 1])
    return np.asarray(boxes.bounding_box(table.objects[:, 1:3]) + margins)


def _footprint(category: Category, x: float, y: float, angle: float) -> Floats:
    """The base (points, 2) of an object of typical size. With an angle of NaN it is a dot."""
    solid = np.array([category.make_solid(x, y, np.nan_to_num(angle), 1).as_row])
    if np.isnan(angle):
        solid[:, 2] = solid[:, 3]  # as long as it is wide
    return np.asarray(solids.base_rims(solid)[0])
