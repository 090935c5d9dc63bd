"""Text, bars and boxes, painted on the dark background. The same calls serve a window and a file.

Positions and sizes are in the painter's pixels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintEngine, QPainter, QPen

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.ui import style
from epviewer.ui.painting.page_painter import PagePainter

ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ALIGN_CENTRE = Qt.AlignmentFlag.AlignCenter
SMALL_FONT = 11  # the fonts' sizes
NORMAL_FONT = 13
LINE_HEIGHT = 16  # of a row in the small font
CAPTION_HEIGHT = 14
CAPTION_PADDING = 6  # both sides together
VECTOR_PIXEL_RATIO = 2.0  # of the images in an SVG or a PDF
HALO = QColor(0, 0, 0, 110)  # a dark edge, which keeps a line visible on any photo

CROSS_ARM = 8
BARB_LENGTH = 9  # of an arrow
BARB_DEGREES = 25
LEGEND_SWATCH_WIDTH = 14  # with the gap after it
LEGEND_RAMP_WIDTH = 62
LEGEND_ENTRY_GAP = 7
LEGEND_GROUP_GAP = 14

# Rectangles that can be pointed at, each with the index of what it stands for.
Hotspots = list[tuple[QRectF, int]]


def cached_pen(
    colour: QColor | str, width: float, dashed: bool = False, dotted: bool = False
) -> QPen:
    """A pen whose width does not change with the zoom. It is shared, so do not modify it.

    In every view, what is `dashed` is unsure, and what is `dotted` is not there or not seen.
    """
    line = Qt.PenStyle.SolidLine
    if dashed:
        line = Qt.PenStyle.DashLine
    elif dotted:
        line = Qt.PenStyle.DotLine
    return _create_pen(colour if isinstance(colour, str) else colour.rgba(), width, line)


@lru_cache(1024)
def _create_pen(name_or_rgba: str | int, width: float, line: Qt.PenStyle) -> QPen:
    if isinstance(name_or_rgba, str):
        colour = QColor(name_or_rgba)
    else:
        colour = QColor.fromRgba(name_or_rgba)
    pen = QPen(colour, width, line)
    pen.setCosmetic(True)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    return pen


def is_vector(painter: QPainter) -> bool:
    """Whether the painter writes an SVG or a PDF, rather than pixels."""
    return painter.paintEngine().type() is not QPaintEngine.Type.Raster


def device_pixel_ratio(painter: QPainter) -> float:
    """How many pixels an image should have for each of the painter's."""
    if isinstance(painter, PagePainter):
        return painter.pixel_ratio
    return VECTOR_PIXEL_RATIO if is_vector(painter) else painter.device().devicePixelRatioF()


def to_qrect(box: Floats) -> QRectF:
    x0, y0, x1, y1 = box.tolist()
    return QRectF(x0, y0, x1 - x0, y1 - y0)


def set_font(painter: QPainter, size: int, bold: bool = False) -> None:
    font = painter.font()
    if font.pixelSize() != size or font.bold() != bold:
        font.setPixelSize(size)
        font.setBold(bold)
        painter.setFont(font)


def draw_text(
    painter: QPainter,
    rect: QRectF,
    text: str,
    colour: str = style.TEXT,
    align: Qt.AlignmentFlag = ALIGN_LEFT,
    size: int = SMALL_FONT,
    bold: bool = False,
) -> float:
    """Draw one line of text, shortened if it does not fit, and return its width."""
    set_font(painter, size, bold)
    painter.setPen(cached_pen(colour, 1))
    metrics = painter.fontMetrics()
    width = metrics.horizontalAdvance(text)
    if width > rect.width():
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(rect.width()))
    painter.drawText(rect, align | Qt.TextFlag.TextSingleLine, text)
    return min(width, rect.width())


def draw_caption(painter: QPainter, text: str, top_left: QPointF, colour: str) -> None:
    """Draw text in black or white, whichever reads better on a background of `colour`."""
    set_font(painter, SMALL_FONT)
    width = painter.fontMetrics().horizontalAdvance(text) + CAPTION_PADDING
    rect = QRectF(top_left.x(), top_left.y(), width, CAPTION_HEIGHT)
    painter.fillRect(rect, style.translucent(colour, 0.85))
    painter.setPen(QColor("black" if QColor(colour).lightness() > 95 else "white"))
    painter.drawText(rect, ALIGN_CENTRE, text)


def draw_box(
    painter: QPainter,
    rect: QRectF,
    colour: QColor | str,
    width: float = 2,
    dashed: bool = False,
    dotted: bool = False,
) -> None:
    """Draw the outline of a rectangle, with a halo."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    rect = rect.intersected(QRectF(-50, -50, 1e4, 1e4))  # far larger ones take long to dash
    for pen in (cached_pen(HALO, width + 2), cached_pen(colour, width, dashed, dotted)):
        painter.setPen(pen)
        painter.drawRect(rect)


def draw_cross(painter: QPainter, centre: QPointF) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for pen in (cached_pen(HALO, 4), cached_pen("white", 2)):
        painter.setPen(pen)
        for arm in (QPointF(CROSS_ARM, 0), QPointF(0, CROSS_ARM)):
            painter.drawLine(centre - arm, centre + arm)


def draw_arrow(painter: QPainter, start: QPointF, end: QPointF, colour: QColor) -> None:
    shaft = QLineF(end, start)
    barbs = [
        QLineF.fromPolar(BARB_LENGTH, shaft.angle() + degrees).translated(end)
        for degrees in (-BARB_DEGREES, BARB_DEGREES)
    ]
    halo = style.translucent("black", colour.alphaF() / 2)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for pen in (cached_pen(halo, 4), cached_pen(colour, 2)):
        painter.setPen(pen)
        painter.drawLines([shaft, *barbs])


def draw_rgba(painter: QPainter, rect: QRectF, colours: Pixels) -> None:
    """Stretch an image of shape (height, width, 4) over `rect`.

    The channels are red, green, blue and opacity, the colours already multiplied by the last.
    """
    colours = np.ascontiguousarray(colours)
    height, width, _ = colours.shape
    image = QImage(
        colours.data, width, height, 4 * width, QImage.Format.Format_RGBA8888_Premultiplied
    )
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(rect, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))


@dataclass(frozen=True)
class BarRow:
    """A horizontal bar, with its name on the left and its value on the right."""

    name: str
    fraction: float  # of the full length
    colour: str
    value_text: str
    previous_fraction: float | None = None  # drawn as a thin bar above it


class ColumnPainter:
    """Draws headings, text and bars below one another, from the top of a rectangle down."""

    def __init__(self, painter: QPainter, rect: QRectF, themed: bool = False) -> None:
        """If `themed`, it is on the theme's background, and adapts its colours to that."""
        self.painter = painter
        self.remaining = QRectF(rect)  # the part that is still empty
        self._themed = themed

    def sub_column(self, rect: QRectF) -> "ColumnPainter":
        """A column in another rectangle, with the same painter and colours."""
        return ColumnPainter(self.painter, rect, self._themed)

    def themed_colour(self, colour: str) -> str:
        return style.themed(colour) if self._themed else colour

    def take_row(self, height: float) -> QRectF:
        """Return the next `height` of the column, and go on below it."""
        row = QRectF(self.remaining.x(), self.remaining.y(), self.remaining.width(), height)
        self.remaining.setTop(row.bottom())
        return row

    def draw_heading(self, text: str, right_text: str = "") -> None:
        """Draw a bold line, with faint `right_text` in the space that it leaves."""
        row = self.take_row(LINE_HEIGHT + 4)
        colour = self.themed_colour(style.TEXT)
        width = draw_text(self.painter, row, text, colour, size=NORMAL_FONT, bold=True)
        rest = row.adjusted(width + 10, 0, 0, 0)
        draw_text(self.painter, rest, right_text, self.themed_colour(style.MUTED), ALIGN_RIGHT)

    def draw_note(self, text: str, right_text: str = "") -> None:
        """Draw a faint line, in the space that `right_text` leaves."""
        row = self.take_row(LINE_HEIGHT)
        faint = self.themed_colour(style.MUTED)
        if right_text:
            width = draw_text(self.painter, row, right_text, faint, ALIGN_RIGHT)
            row = row.adjusted(0, 0, -width, 0)
        draw_text(self.painter, row, text, faint)

    def draw_paragraph(
        self, text: str, lines: int = 1, colour: str = style.TEXT, size: int = NORMAL_FONT
    ) -> None:
        """Draw wrapped text. It takes at least `lines`, so that what follows does not jump."""
        set_font(self.painter, size)
        self.painter.setPen(QColor(self.themed_colour(colour)))
        text_rect = self.painter.drawText(self.remaining, Qt.TextFlag.TextWordWrap, text)
        min_height = lines * self.painter.fontMetrics().lineSpacing()
        self.take_row(max(text_rect.height(), min_height) + 3)

    def draw_bars(
        self,
        bars: Sequence[BarRow],
        name_width: float,
        value_width: float = 32,
        height: float = LINE_HEIGHT,
    ) -> list[QRectF]:
        """Draw each bar in a row of `height`, and return the rows."""
        text_colour = self.themed_colour(style.TEXT)
        faint = self.themed_colour(style.MUTED)
        rows = []
        for bar in bars:
            row = self.take_row(height)
            name_rect = QRectF(row.x(), row.y(), name_width - 5, height)
            draw_text(self.painter, name_rect, bar.name, text_colour, ALIGN_RIGHT)
            draw_text(self.painter, row, bar.value_text, faint, ALIGN_RIGHT)
            self._fill_bar(bar, track=row.adjusted(name_width, 3, -value_width, -3))
            rows.append(row)
        return rows

    def _fill_bar(self, bar: BarRow, track: QRectF) -> None:
        self.painter.fillRect(track, QColor(self.themed_colour(style.PANEL)))
        filled = QRectF(track)
        if bar.previous_fraction is not None:
            previous_width = bar.previous_fraction * track.width()
            previous = QRectF(track.x(), track.y(), previous_width, track.height() * 0.4)
            self.painter.fillRect(previous, QColor(self.themed_colour(style.MUTED)))
            filled.setTop(previous.bottom() + 1)
        filled.setWidth(min(bar.fraction, 1) * track.width())
        self.painter.fillRect(filled, QColor(bar.colour))


@dataclass(frozen=True)
class LegendEntry:
    """A text in a legend, after a box of `colour`, or a colour ramp, or nothing."""

    text: str
    colour: str | None = None
    dashed: bool = False
    colour_ramp: Pixels | None = None  # colours, as for `draw_rgba`
    dotted: bool = False


def category_legend(names: Iterable[str]) -> list[LegendEntry]:
    return [LegendEntry(name, style.category_colour(index)) for index, name in enumerate(names)]


def draw_legend(painter: QPainter, rect: QRectF, groups: Sequence[Sequence[LegendEntry]]) -> None:
    """Draw entries from left to right. A group that does not fit on a line starts the next."""
    set_font(painter, SMALL_FONT)
    metrics = painter.fontMetrics()
    x = rect.x()
    y = rect.y()
    for group in groups:
        widths = [
            _swatch_width(entry) + metrics.horizontalAdvance(entry.text) + LEGEND_ENTRY_GAP
            for entry in group
        ]
        if x > rect.x() and x + sum(widths) > rect.right() + LEGEND_ENTRY_GAP:
            x = rect.x()
            y += LINE_HEIGHT
        for entry, width in zip(group, widths, strict=True):
            _draw_legend_entry(painter, entry, x, y, width)
            x += width
        x += LEGEND_GROUP_GAP


def _swatch_width(entry: LegendEntry) -> int:
    if entry.colour_ramp is not None:
        return LEGEND_RAMP_WIDTH
    return LEGEND_SWATCH_WIDTH if entry.colour else 0


def _draw_legend_entry(
    painter: QPainter, entry: LegendEntry, x: float, y: float, width: float
) -> None:
    swatch_width = _swatch_width(entry)
    swatch = QRectF(x + 1, y + 4, swatch_width - 5, 9)
    if entry.colour_ramp is not None:
        draw_rgba(painter, swatch, entry.colour_ramp)
    elif entry.colour:
        line_width = 1 if entry.dashed or entry.dotted else 2
        draw_box(painter, swatch, entry.colour, line_width, entry.dashed, entry.dotted)
    draw_text(painter, QRectF(x + swatch_width, y, width, LINE_HEIGHT), entry.text, style.MUTED)
