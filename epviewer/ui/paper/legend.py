"""A figure's legend, which takes as many lines as it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from epviewer.ui.painting import primitives
from epviewer.ui.painting.primitives import LINE_HEIGHT, LegendEntry

BAND_WIDTH = 9  # page units, like the other sizes
BAND_HEIGHT = 9
LINE_SAMPLE_WIDTH = 16
TEXT_GAP = 4
SOLID_LINE_WIDTH = 8
BROKEN_LINE_WIDTH = 2.4
CHIP_COLOUR = "#33363c"


@dataclass(frozen=True)
class ColourScale:
    """The bands of a map, between the values at their two ends."""

    title: str
    colours: Sequence[QColor]
    max_value: float


@dataclass(frozen=True)
class LineSample:
    """A curve of a plot."""

    text: str
    pen: QPen


LegendItem = LegendEntry | ColourScale | LineSample


@dataclass(frozen=True)
class PlacedLegend:
    """Each item of a legend, with its rectangle."""

    items: Sequence[tuple[LegendItem, QRectF]]
    height: float

    def paint(self, painter: QPainter, text_colour: str) -> None:
        for item, rect in self.items:
            if isinstance(item, ColourScale):
                _paint_scale(painter, item, QRectF(rect), text_colour)
            elif isinstance(item, LineSample):
                _paint_line_sample(painter, item, rect, text_colour)
            else:
                _paint_entry(painter, item, rect, text_colour)


def lay_out_legend(
    groups: Sequence[Sequence[LegendItem]], width: float, metrics: QFontMetricsF
) -> PlacedLegend:
    """Place items from left to right. A group that does not fit on a line starts the next."""
    placed = []
    x = 0.0
    y = 0.0
    for whole_items in groups:
        group = [piece for item in whole_items for piece in _split_to_fit(item, width, metrics)]
        widths = [_item_width(item, metrics) + primitives.LEGEND_ENTRY_GAP for item in group]
        for index, item in enumerate(group):
            needed = sum(widths) if index == 0 else widths[index]
            if x > 0 and x + needed > width + primitives.LEGEND_ENTRY_GAP:
                x = 0
                y += LINE_HEIGHT
            placed.append((item, QRectF(x, y, widths[index], LINE_HEIGHT)))
            x += widths[index]
        x += primitives.LEGEND_GROUP_GAP if group else 0
    return PlacedLegend(items=placed, height=y + LINE_HEIGHT if placed else 0)


def _split_to_fit(item: LegendItem, width: float, metrics: QFontMetricsF) -> list[LegendItem]:
    """The item, or its words one by one if it is wider than the figure."""
    if _item_width(item, metrics) <= width:
        return [item]
    text = item.title if isinstance(item, ColourScale) else item.text
    words = [LegendEntry(word) for word in text.split()]
    if isinstance(item, ColourScale):
        return [*words, replace(item, title="")]
    return [replace(item, text=words[0].text), *words[1:]]


def _item_width(item: LegendItem, metrics: QFontMetricsF) -> float:
    if isinstance(item, ColourScale):
        text_width = metrics.horizontalAdvance(f"{item.title} 0{item.max_value:g}")
        return text_width + BAND_WIDTH * len(item.colours) + 2 * TEXT_GAP
    if isinstance(item, LineSample):
        return LINE_SAMPLE_WIDTH + TEXT_GAP + metrics.horizontalAdvance(item.text)
    swatch_width = LINE_SAMPLE_WIDTH + TEXT_GAP if item.colour else 0
    return swatch_width + metrics.horizontalAdvance(item.text)


def _paint_entry(painter: QPainter, entry: LegendEntry, rect: QRectF, text_colour: str) -> None:
    """A layer's line, on a dark chip: those that are made for photos would be lost on white."""
    if entry.colour:
        middle = rect.center().y()
        chip = QRectF(rect.x(), middle - BAND_HEIGHT / 2, LINE_SAMPLE_WIDTH, BAND_HEIGHT)
        painter.fillRect(chip, QColor(CHIP_COLOUR))
        width = BROKEN_LINE_WIDTH if entry.dashed or entry.dotted else SOLID_LINE_WIDTH
        pen = QPen(primitives.cached_pen(entry.colour, width, entry.dashed, entry.dotted))
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        painter.setPen(pen)
        painter.drawLine(QLineF(chip.left() + 1, middle, chip.right() - 1, middle))
        rect = rect.adjusted(LINE_SAMPLE_WIDTH + TEXT_GAP, 0, 0, 0)
    primitives.draw_text(painter, rect, entry.text, text_colour)


def _paint_scale(painter: QPainter, scale: ColourScale, rest: QRectF, text_colour: str) -> None:
    text_width = primitives.draw_text(painter, rest, f"{scale.title} 0", text_colour)
    corner = QPointF(rest.x() + text_width + TEXT_GAP, rest.center().y() - BAND_HEIGHT / 2)
    for index, colour in enumerate(scale.colours):
        band = QRectF(corner.x() + index * BAND_WIDTH, corner.y(), BAND_WIDTH, BAND_HEIGHT)
        painter.fillRect(band, colour)
    bar = QRectF(corner.x(), corner.y(), BAND_WIDTH * len(scale.colours), BAND_HEIGHT)
    painter.setPen(primitives.cached_pen(text_colour, 0.7))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(bar)
    rest.setLeft(bar.right() + TEXT_GAP)
    primitives.draw_text(painter, rest, f"{scale.max_value:g}", text_colour)


def _paint_line_sample(painter: QPainter, line: LineSample, rect: QRectF, text_colour: str) -> None:
    painter.setPen(line.pen)
    middle = rect.center().y()
    painter.drawLine(QLineF(rect.x(), middle, rect.x() + LINE_SAMPLE_WIDTH, middle))
    text_rect = rect.adjusted(LINE_SAMPLE_WIDTH + TEXT_GAP, 0, 0, 0)
    primitives.draw_text(painter, text_rect, line.text, text_colour)
